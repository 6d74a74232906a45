// What a browser makes of input by its real clock, or with the system's help: taps, and a locked pointer.
const LONG_PRESS_MS = 500, TAP_SLOP = 15;
const MOUSE_EVENTS = 'click dblclick auxclick contextmenu wheel mousedown mouseup mousemove pointerdown pointerup pointermove';
const waitingForInput = [];
let gesture = null;  // of the fingers that are down, or were last
let isClickOfATap = false;

const onInput = (types, listener) => types.split(' ').forEach(type =>
  apply(listen, window, [type, listener, { capture: true, passive: false }]));

onInput('keydown mousedown pointerup touchend', () => {
  browserState.hasHadInput = true;
  waitingForInput.splice(0).forEach(go => go());
});

// Taps. The browser would tell one from a long press by real time, so its own click is prevented. If a tap is due one,
// the judge is told, and sends it with the mouse.

onInput('touchstart', event => {
  const [{ clientX: x, clientY: y }] = event.changedTouches;
  gesture = { start: event, x, y, since: now, isTap: event.touches.length === 1, hasEnded: false };
});
onInput('touchmove', ({ changedTouches: [{ clientX, clientY }] }) => {
  if (gesture) gesture.isTap &&= Math.hypot(clientX - gesture.x, clientY - gesture.y) < TAP_SLOP;
});
onInput('touchend', event => {
  if (!gesture) return;
  const ended = Object.assign(gesture, { hasEnded: true });
  ended.isTap &&= now - ended.since < LONG_PRESS_MS && !ended.start.defaultPrevented;
  if (event.cancelable) event.preventDefault();
  getter(event, 'defaultPrevented', () => !ended.isTap);
  event.preventDefault = () => { ended.isTap = false; };
});

function takeTap() {
  if (!gesture?.hasEnded) return false;
  isClickOfATap = gesture.isTap;
  gesture = null;
  return isClickOfATap;
}

onInput('pointerover pointerenter pointermove pointerdown pointerup pointerout pointerleave', event => {
  if (isClickOfATap && event.isTrusted && event.pointerType === 'mouse') event.stopImmediatePropagation();
});
onInput('mouseup', () => { isClickOfATap = false; });
onInput('contextmenu', event => {
  if (event.pointerType !== 'touch') return;
  event.preventDefault();
  event.stopImmediatePropagation();
});

// A locked pointer. Chromium's own lock keeps sending moves, at the pace of the real clock.

function lockPointer(element) {
  if (browserState.lockedTo === element) return;
  browserState.lockedTo = element;
  browserState.mail.push(() => document.dispatchEvent(new Event('pointerlockchange', { bubbles: true })));
}

Element.prototype.requestPointerLock = function () {
  if (browserState.hasHadInput) return NativePromise.resolve(lockPointer(this));
  browserState.mail.push(() => document.dispatchEvent(new Event('pointerlockerror', { bubbles: true })));
  return NativePromise.reject(new DOMException('A lock needs the player to give input first', 'NotAllowedError'));
};
Document.prototype.exitPointerLock = () => lockPointer(null);
getter(Document.prototype, 'pointerLockElement', () => browserState.lockedTo);

onInput('keydown', event => { if (event.key === 'Escape') lockPointer(null); });
onInput(MOUSE_EVENTS, event => {
  const { lockedTo } = browserState;
  if (!lockedTo?.isConnected || event.composedPath()[0] === lockedTo) return;
  event.stopImmediatePropagation();
  if (!lockedTo.dispatchEvent(new event.constructor(event.type, event))) event.preventDefault();
});
