// The search's input. Each action is the one of core/actions.py, with the events and frames that trusted input has.

const NAMED_KEYS = {
  ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Space: 32, Enter: 13, Shift: 16, Control: 17, Backspace: 8,
};
const PRESSED_BY_KEYS = 'button, input[type=button], input[type=submit], summary';
let framesRun = 0;
let events = 0;
let isUnseen = false;

// A module that a game imports in play arrives with a task of the browser's, which the search must then wait for.
let importing = 0;
window.__spikeImport = promise => {
  importing++;
  return promise.finally(() => { importing--; });
};

async function importsDone() {
  while (importing) await nextTask();
  await promiseJobs();
}

// Runs frames. Functions that only paint are left out of all but the last.
async function pass(frames) {
  framesRun += frames;
  if (importing) await importsDone();
  if (config.search.isExact) return void await step(frames, 0, true, true, []);
  if (browserState.mail.length) await deliverMail();
  skipped.set(skippable);
  for (let left = frames; left > 0; left--) {
    if (left === 1 && !isUnseen) skipped.fill(0);
    reseed(++frame);
    const until = timeOfFrame();
    if (timers.size) await runUntil(until);
    else now = until;
    runFrameCallbacks();
    if (config.search.usesPromises) await promiseJobs();
    if (importing) await importsDone();
    if (browserState.mail.length) await deliverMail();
  }
}

function keyFacts(name) {
  if (name in NAMED_KEYS) {
    const code = name === 'Shift' || name === 'Control' ? `${name}Left` : name;
    return { key: name === 'Space' ? ' ' : name, code, keyCode: NAMED_KEYS[name] };
  }
  const capital = name.toUpperCase();
  return { key: name, code: `${/\d/.test(name) ? 'Digit' : 'Key'}${capital}`, keyCode: capital.charCodeAt(0) };
}

function send(target, Kind, type, details) {
  events++;
  const bubbles = !/enter|leave/.test(type);
  return target.dispatchEvent(new Kind(type, { bubbles, cancelable: true, composed: true, view: window, ...details }));
}

// A browser takes the focus from an element that has been hidden.
function focused() {
  const element = document.activeElement ?? document.body;
  if (element === document.body) return element;
  if (element.checkVisibility({ visibilityProperty: true }) && !element.disabled) return element;
  element.blur();
  return document.body;
}

function moveFocus(element) {
  if (element && element !== document.body) element.focus({ preventScroll: true });
  else document.activeElement?.blur();
}

function key(name, isDown) {
  const facts = keyFacts(name);
  const target = focused();
  const details = { ...facts, which: facts.keyCode };
  world.held = isDown ? [...world.held, name] : world.held.filter(each => each !== name);
  let goesOn = send(target, KeyboardEvent, isDown ? 'keydown' : 'keyup', details);
  if (isDown && name === 'Space') world.swallowed = goesOn ? null : name;
  if (isDown && goesOn && (facts.key.length === 1 || name === 'Enter')) {
    const charCode = name === 'Enter' ? 13 : facts.key.charCodeAt(0);
    goesOn = send(target, KeyboardEvent, 'keypress', { ...facts, charCode, keyCode: charCode, which: charCode });
  }
  const presses = isDown ? name === 'Enter' : name === 'Space' && world.swallowed !== name;
  if (goesOn && presses && target.matches(PRESSED_BY_KEYS)) target.click();
}

function elementAt([x, y]) {
  events += 3;
  let element = document.elementFromPoint(x, y) ?? document.documentElement;
  for (let inner; (inner = element.shadowRoot?.elementFromPoint(x, y)) && inner !== element;) element = inner;
  return element;
}

Element.prototype.setPointerCapture = function () { world.captor = this; };
Element.prototype.releasePointerCapture = () => { world.captor = null; };

function mouse(target, kind, buttons, more = {}) {
  const [clientX, clientY] = world.pointer;
  const position = { clientX, clientY, screenX: clientX, screenY: clientY };
  const details = { ...position, buttons, pointerId: 1, pointerType: 'mouse', isPrimary: true, ...more };
  if (target.closest(':disabled')) return false;
  return send(target, PointerEvent, `pointer${kind}`, details) && send(target, MouseEvent, `mouse${kind}`, details);
}

function moveTo(point, buttons = 0) {
  const movement = { movementX: point[0] - world.pointer[0], movementY: point[1] - world.pointer[1] };
  world.pointer = point;
  const target = world.captor ?? elementAt(point);
  if (target !== world.hovered) {
    for (const kind of world.hovered ? ['out', 'leave'] : []) mouse(world.hovered, kind, buttons);
    for (const kind of ['over', 'enter']) mouse(target, kind, buttons);
    world.hovered = target;
  }
  mouse(target, 'move', buttons, movement);
}

async function press(point) {
  moveTo(point);
  await pass(1);
  const target = elementAt(point);
  const goesOn = mouse(target, 'down', 1, { detail: 1 });
  if (goesOn) moveFocus(target.closest('button, a[href], input, select, textarea, [tabindex]'));
  return target;
}

function release(pressed) {
  const target = world.captor ?? elementAt(world.pointer);
  const [clientX, clientY] = world.pointer;
  mouse(target, 'up', 0, { detail: 1 });
  world.captor = null;
  let clicked = pressed.isConnected ? target : null;
  while (clicked && !clicked.contains(pressed)) clicked = clicked.parentElement;
  if (clicked && !clicked.closest(':disabled')) send(clicked, MouseEvent, 'click', { clientX, clientY, detail: 1 });
}

async function drag([start, end]) {
  const pressed = await press(start);
  const source = pressed.closest('[draggable=true]');
  const dataTransfer = source && new DataTransfer();
  const dragEvent = (target, type) =>
    send(target, DragEvent, type, { dataTransfer, clientX: world.pointer[0], clientY: world.pointer[1] });
  const between = share => start.map((from, axis) => from + (end[axis] - from) * share);
  await pass(9);
  moveTo(between(1 / 6), 1);
  const isNative = source && dragEvent(source, 'dragstart');

  let isWelcome = false;
  for (const point of [...[2, 3, 4, 5].map(sixths => between(sixths / 6)), [end[0] + 1, end[1]], end]) {
    if (isNative) {
      world.pointer = point;
      dragEvent(elementAt(point), 'dragenter');
      isWelcome = !dragEvent(elementAt(point), 'dragover');
    } else {
      moveTo(point, 1);
    }
    await pass(1);
  }
  await pass(9);
  if (!isNative) return release(pressed);
  if (isWelcome) dragEvent(elementAt(end), 'drop');
  dragEvent(source, 'dragend');
}

async function perform(actions) {
  for (const action of actions) {
    if (action.kind === 'wait') {
      await pass(action.frames);
    } else if (action.kind === 'key') {
      key(action.key, action.down);
    } else if (action.kind === 'hover') {
      moveTo(action.point);
    } else if (action.kind === 'touch') {
      touch(action.finger, action.point);
    } else if (action.kind === 'drag') {
      await drag(action.path);
    } else {
      const pressed = await press(action.target);
      await pass(3);
      release(pressed);
    }
    if (config.search.usesPromises) await promiseJobs();
  }
}
