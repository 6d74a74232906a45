// Virtual time and seeded randomness. Time moves only in `runUntil`, so load on the machine changes nothing.
const EPOCH = 1767236400000 + config.elapsed;
const IDLE_MS = 12, IDLE_QUESTIONS = 200;
const timers = new Map();
const frameCallbacks = new Map();
let now = 0, lastId = 0, reads = 0, inTimer = false, randomState = 0;

function readClock() {
  // A busy wait on the clock must end, as it would in a real browser.
  if (++reads > 50000 && reads % 100 === 0) now += 1;
  return now;
}

// Reseeded on every frame, so that twin plays which differ in one action keep the same background.
function reseed(frame) {
  randomState = imul(config.seed ^ 0x9e3779b9, 0x85ebca6b) + imul(frame + 1, 0xc2b2ae35) | 0;
}

function random() {
  randomState = randomState + 0x9e3779b9 | 0;
  let x = imul(randomState ^ randomState >>> 16, 0x21f0aaad);
  x = imul(x ^ x >>> 15, 0x735a2d97);
  return ((x ^ x >>> 15) >>> 0) / 4294967296;
}

function addTimer(win, callback, delay, args, repeats) {
  const run = typeof callback === 'function' ? callback : () => win.eval(String(callback));
  delay = max(delay | 0, repeats || inTimer ? 4 : 0);
  timers.set(++lastId, { at: now + delay, every: repeats ? delay : 0, run: () => apply(run, win, args) });
  return lastId;
}

// Work takes no time here, so the idle time runs out by being asked about.
function idleDeadline() {
  let left = IDLE_MS;
  return { didTimeout: false, timeRemaining: () => max(0, left -= IDLE_MS / IDLE_QUESTIONS) };
}

// When the frame that has just begun is shown. `fps` is the rate that it comes at, if that is not the usual one.
function timeOfFrame(fps = config.fps) {
  browserState.hurried += 1 - config.fps / fps;
  return max((frame - browserState.hurried) * 1000 / config.fps, now + 1);
}

function installClock(win) {
  const RealDate = win.Date;
  const today = () => EPOCH + floor(readClock());
  RealDate.now = today;
  win.Date = new Proxy(RealDate, {
    construct: (target, args, kind) => construct(target, args.length ? args : [today()], kind),
    apply: () => new RealDate(today()).toString(),
  });
  RealDate.prototype.constructor = win.Date;
  win.Performance.prototype.now = readClock;
  getter(win.Performance.prototype, 'timeOrigin', () => EPOCH);
  getter(win.AnimationTimeline.prototype, 'currentTime', readClock);
  const stamps = new WeakMap();
  const firstSeen = (seen, thing) => (seen.has(thing) ? seen : seen.set(thing, now)).get(thing);
  getter(win.Event.prototype, 'timeStamp', function () { return firstSeen(stamps, this); });
  if (win.Temporal) win.Temporal.Now.instant = () => win.Temporal.Instant.fromEpochMilliseconds(today());

  win.setTimeout = (callback, delay, ...args) => addTimer(win, callback, delay, args, false);
  win.setInterval = (callback, delay, ...args) => addTimer(win, callback, delay, args, true);
  win.requestIdleCallback = callback => addTimer(win, () => callback(idleDeadline()), 16, []);
  win.AbortSignal.timeout = delay => {
    const controller = new AbortController();
    addTimer(win, () => controller.abort(new DOMException('signal timed out', 'TimeoutError')), delay, []);
    return controller.signal;
  };
  win.clearTimeout = win.clearInterval = win.cancelIdleCallback = id => { timers.delete(+id); };
  if (win.scheduler) {
    win.scheduler.postTask = (task, options) => new Promise(go => addTimer(win, go, options?.delay, [])).then(task);
  }
  win.requestAnimationFrame = win.webkitRequestAnimationFrame = callback => {
    if (typeof callback !== 'function') throw new TypeError('requestAnimationFrame needs a function');
    frameCallbacks.set(++lastId, callback);
    return lastId;
  };
  win.cancelAnimationFrame = win.webkitCancelAnimationFrame = id => { frameCallbacks.delete(id); };

  win.Math.random = random;
  win.Crypto.prototype.getRandomValues = array => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    for (let i = 0; i < bytes.length; i++) bytes[i] = random() * 256;
    return array;
  };
  win.Crypto.prototype.randomUUID = () =>
    'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => floor(random() * 16).toString(16));
}

async function runUntil(time) {
  for (;;) {
    let id = 0, next = null;
    timers.forEach((timer, key) => {
      if (timer.at <= time && (!next || timer.at < next.at)) { id = key; next = timer; }
    });
    if (!next) break;
    now = max(now, next.at);
    if (next.every) next.at = now + next.every;
    else timers.delete(id);
    reads = 0;
    inTimer = true;
    guarded(next.run);
    await promiseJobs();
    inTimer = false;
    if (browserState.mail.length) await deliverMail();
  }
  now = max(now, time);
}

function runFrameCallbacks() {
  const newest = lastId, time = now;
  reads = 0;
  frameCallbacks.forEach((callback, id) => {
    if (id > newest) return;
    frameCallbacks.delete(id);
    guarded(() => callback(time));
  });
}
