function finger() {
  // Runs in the frame of a game that was made for touch. The mouse acts as a finger: its presses and drags become touch
  // events, and it does not hover. On a screen that has touch, real fingers pass through as they are.
  const TAP_SLOP = 15;
  const KINDS = { pointerdown: 'touchstart', pointermove: 'touchmove', pointerup: 'touchend' };
  const on = (type, listener) => addEventListener(type, listener, true);
  let press = null;
  let isMouse = false;

  if (!navigator.maxTouchPoints) Object.defineProperty(Navigator.prototype, 'maxTouchPoints', { get: () => 5 });
  for (const owner of [window, Document.prototype, Element.prototype]) {
    for (const type of Object.values(KINDS).filter(each => !(`on${each}` in owner))) {
      const handlers = new WeakMap();
      Object.defineProperty(owner, `on${type}`, {
        get() { return handlers.get(this) ?? null; },
        set(handler) {
          if (!handlers.has(this)) this.addEventListener(type, event => handlers.get(this)?.call(this, event));
          handlers.set(this, handler);
        },
      });
    }
  }

  // Not every desktop browser can make a TouchEvent.
  function touchEvent(type, { clientX, clientY, pageX, pageY, screenX, screenY }) {
    const touch = { identifier: 0, target: press.target, clientX, clientY, pageX, pageY, screenX, screenY };
    const listOf = touches => Object.assign(touches, { item: index => touches[index] });
    const touches = listOf(type === 'touchend' ? [] : [touch]);
    const event = new UIEvent(type, { bubbles: true, cancelable: true, composed: true, view: window });
    return Object.assign(event, { touches, targetTouches: touches, changedTouches: listOf([touch]) });
  }

  for (const [pointerType, touchType] of Object.entries(KINDS)) {
    on(pointerType, event => {
      if (!event.isTrusted) return;
      isMouse = event.pointerType === 'mouse';
      if (!isMouse) return;
      event.stopImmediatePropagation();
      if (pointerType === 'pointerdown') press = { target: event.composedPath()[0], x: event.x, y: event.y, isTap: true };
      if (!press) return;
      const { clientX, clientY, screenX, screenY, buttons, pointerId } = event;
      const details = { clientX, clientY, screenX, screenY, bubbles: true, cancelable: true, composed: true };
      press.target.dispatchEvent(new PointerEvent(pointerType, { ...details, buttons, pointerId, pointerType: 'touch', isPrimary: true }));
      const goesOn = press.target.dispatchEvent(touchEvent(touchType, event));
      press.isTap &&= (goesOn || touchType === 'touchmove') && Math.hypot(event.x - press.x, event.y - press.y) < TAP_SLOP;
      if (pointerType !== 'pointerup') return;
      for (const type of press.isTap ? ['mousedown', 'mouseup', 'click'] : []) press.target.dispatchEvent(new MouseEvent(type, details));
      press = null;
    });
  }
  for (const type of ['mousedown', 'mousemove', 'mouseup', 'click', 'dragstart', 'selectstart']) {
    on(type, event => {
      if (!event.isTrusted || !isMouse) return;
      event.stopImmediatePropagation();
      if (type !== 'mousedown') event.preventDefault();
    });
  }
}
