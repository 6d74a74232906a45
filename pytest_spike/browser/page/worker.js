// A real worker would keep real time. A plain one runs here instead, in the page, on the virtual clock.
function readNow(url) {
  const request = new XMLHttpRequest();
  request.open('GET', url, false);
  request.send();
  if (request.status >= 400) throw new Error(`missing script ${url}`);
  return request.responseText;
}

function deliver(target, data, alive) {
  addTimer(window, () => {
    if (!alive()) return;
    const event = new MessageEvent('message', { data });
    target.dispatchEvent(event);
    target.onmessage?.(event);
  }, 0, []);
}

window.Worker = new Proxy(window.Worker, {
  construct(RealWorker, [url, options]) {
    const source = readNow(url);
    if (/\bimport(Scripts)?\b|^\s*export\b/m.test(source)) return new RealWorker(url, options);
    const outside = new EventTarget(), inside = new EventTarget();
    let running = true;
    const alive = () => running, stop = () => { running = false; };
    const timer = repeats => (run, delay, ...args) => addTimer(window, () => running && run(...args), delay, [], repeats);
    Object.assign(outside, { onmessage: null, terminate: stop, postMessage: data => deliver(inside, data, alive) });
    Object.assign(inside, {
      self: inside, globalThis: inside, onmessage: null, close: stop, performance, Date, Math,
      setTimeout: timer(false), setInterval: timer(true), clearTimeout, clearInterval,
      addEventListener: inside.addEventListener.bind(inside),
      postMessage: data => deliver(outside, data, alive),
    });
    addTimer(window, () => new Function(`with (this) { ${source}\n}`).call(inside), 0, []);
    return outside;
  },
});
