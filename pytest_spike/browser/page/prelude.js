// Runs before any of the game's code. What the judge relies on is captured here, where no game can replace it.
const { apply, construct } = Reflect;
const { floor, imul, max } = Math;
const { stringify } = JSON;
const NativePromise = Promise;
const nativeTimeout = setTimeout.bind(window), nativeFrame = requestAnimationFrame.bind(window);
const realNow = performance.now.bind(performance);
const listen = EventTarget.prototype.addEventListener;
const channel = new MessageChannel(), post = channel.port2.postMessage.bind(channel.port2);
const tellJudge = window[config.name + 'Tell'];
delete window[config.name + 'Tell'];

let wake = null;
channel.port1.onmessage = () => wake();
const nextTask = () => new NativePromise(resolve => { wake = resolve; post(0); });

// Lets a chain of promises run on, at a tenth of the cost of a task.
async function promiseJobs() {
  for (let turn = 0; turn < 12; turn++) await 0;
}

// What the browser would keep for a page, and a search must save with the game.
const browserState = { mail: [], hasHadInput: false, lockedTo: null, soundClocks: new Map(), tracks: new Map(), hurried: 0 };

function getter(owner, name, get) {
  Object.defineProperty(owner, name, { get, configurable: true });
}

// Calls `watcher(result, ...arguments)` after each call of a built-in method.
function after(owner, name, watcher) {
  const original = owner[name];
  owner[name] = function (...args) {
    const result = apply(original, this, args);
    apply(watcher, this, [result, ...args]);
    return result;
  };
}

for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection']) delete window[name];

if (window !== top) {
  // A frame of the game shares the top window's clock and error log.
  try { apply(EventTarget.prototype.dispatchEvent, top, [new CustomEvent(config.name, { detail: window })]); } catch { /* foreign */ }
  return null;
}
