// A real worker would keep real time. One that is no module runs here instead, in the page, on the virtual clock.
const IMPORTS_OF_A_WORKER = /\b(?:self\.)?importScripts\(\s*((?:['"][^'"]+['"]\s*,?\s*)+)\)/g;
const UNKNOWN_TO_A_WORKER = ['window', 'document', 'localStorage', 'sessionStorage', 'alert', 'parent', 'top'];
const namesOfThePage = new Set(Object.getOwnPropertyNames(window));  // before the game adds its own

function readNow(url) {
  const request = new XMLHttpRequest();
  request.open('GET', url, false);
  request.send();
  if (request.status >= 400) throw new Error(`missing script ${url}`);
  return request.responseText;
}

// Its script, with those that it imports by name in their places.
function sourceOfWorker(url) {
  const base = /^(blob|data):/.test(url) ? location.href : new URL(url, location.href);
  const imported = names => names.match(/[^'",\s]+/g).map(name => readNow(new URL(name, base))).join(';\n');
  return readNow(url).replace(IMPORTS_OF_A_WORKER, (_, names) => `;\n${imported(names)}\n;`);
}

// An event target that also calls its `onmessage` and `onerror`.
function messageTarget() {
  const target = Object.assign(new EventTarget(), { onmessage: null, onerror: null });
  for (const type of ['message', 'error']) apply(listen, target, [type, event => target[`on${type}`]?.(event)]);
  return target;
}

// What `self` is in a worker: its own names, and behind them the browser's.
function scopeOfWorker(own) {
  const inherited = name => {
    const value = namesOfThePage.has(name) ? window[name] : undefined;
    return typeof value === 'function' && /^[a-z]/.test(name) ? value.bind(window) : value;
  };
  const scope = new Proxy(own, { get: (_, name) => (name in own ? own[name] : inherited(name)) });
  for (const name of ['addEventListener', 'removeEventListener', 'dispatchEvent']) own[name] = own[name].bind(own);
  for (const name of UNKNOWN_TO_A_WORKER) own[name] = undefined;
  return Object.assign(scope, { self: scope, globalThis: scope });
}

window.Worker = new Proxy(window.Worker, {
  construct(RealWorker, [url, options]) {
    const source = sourceOfWorker(`${url}`);
    if (/\bimportScripts\s*\(|^\s*(im|ex)port\b|\bimport\s*[(.]/m.test(source)) return new RealWorker(url, options);

    const outside = messageTarget(), inside = messageTarget();
    let isRunning = true;
    const stop = () => { isRunning = false; };
    const sender = target => (data, transfer) => mail(target, data, transfer, {}, () => isRunning);
    const timer = repeats => (run, delay, ...args) => addTimer(window, () => isRunning && run(...args), delay, [], repeats);
    Object.assign(outside, { terminate: stop, postMessage: sender(inside) });
    Object.assign(inside, { close: stop, postMessage: sender(outside), setTimeout: timer(false), setInterval: timer(true) });
    browserState.mail.push(() => {
      try {
        new Function(`with (this) { ${source}\n}`).call(scopeOfWorker(inside));
      } catch (error) {
        if (outside.dispatchEvent(new ErrorEvent('error', { message: `${error}`, error, cancelable: true }))) throw error;
      }
    });
    return outside;
  },
});
