// The search's touch: the events that a finger brings, in a browser's order.

function fingerEvents(finger, pointerKind, touchKind) {
  const { target, point: [clientX, clientY], id } = finger;
  const position = { clientX, clientY, screenX: clientX, screenY: clientY };
  const asTouch = each => {
    const [x, y] = each.point;
    const place = { clientX: x, clientY: y, screenX: x, screenY: y, pageX: x + scrollX, pageY: y + scrollY };
    return new Touch({ identifier: each.id, target: each.target, ...place });
  };
  if (!finger.isCancelled) {
    const details = { pointerId: id + 2, pointerType: 'touch', isPrimary: !id, buttons: +(pointerKind !== 'up') };
    send(target, PointerEvent, `pointer${pointerKind}`, { ...position, ...details });
  }
  const touches = world.fingers.map(asTouch);
  const targetTouches = touches.filter(each => each.target === target);
  return send(target, TouchEvent, `touch${touchKind}`, { touches, targetTouches, changedTouches: [asTouch(finger)] });
}

// Unless the page forbids it, a browser takes a moving finger for scrolling, and ends its pointer events.
function mayScroll(element) {
  return !element || (nativeStyleOf(element).touchAction !== 'none' && mayScroll(element.parentElement));
}

function clickOfTap([clientX, clientY]) {
  const target = elementAt([clientX, clientY]), details = { clientX, clientY, screenX: clientX, screenY: clientY };
  if (target.closest(':disabled')) return;
  for (const type of ['mousemove', 'mousedown', 'mouseup', 'click']) send(target, MouseEvent, type, { ...details, detail: 1 });
}

// Puts a finger down, moves it, or with no point lifts it. A finger is never changed in place, since it may be saved.
function touch(id, point) {
  const before = world.fingers.find(each => each.id === id);
  const others = world.fingers.filter(each => each !== before).map(each => ({ ...each, isTap: false }));
  if (!point) {
    if (!before) return;
    world.fingers = others;
    fingerEvents(before, 'up', 'end');
    const isTap = before.isTap && gesture?.isTap && now - before.since < LONG_PRESS_MS;
    gesture = null;
    if (isTap) clickOfTap(before.point);
    return;
  }
  const finger = before ? { ...before, point, isTap: false } : { id, point, target: elementAt(point), since: now };
  world.fingers = [...others, finger];
  const goesOn = before ? fingerEvents(finger, 'move', 'move') : fingerEvents(finger, 'down', 'start');
  finger.isHeld ||= !goesOn;
  if (!before) finger.isTap = goesOn && !others.length;
  if (before && !finger.isHeld && !finger.isCancelled && mayScroll(finger.target)) {
    finger.isCancelled = true;
    send(finger.target, PointerEvent, 'pointercancel', { pointerId: id + 2, pointerType: 'touch' });
  }
}
