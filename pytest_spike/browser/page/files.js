// Time stands still while the game waits for its own files, so that a slow disk or machine changes nothing.
let loading = 0;

function isOwnFile(target) {
  const url = `${target?.url ?? target}`;
  return !/^(https?:)?\/\//.test(url) || url.startsWith(origin);
}

function waitsFor(owner, name, isOwn = () => true) {
  const original = owner[name];
  owner[name] = function (...args) {
    const promise = apply(original, this, args);
    if (!isOwn(args[0])) return promise;
    loading++;
    return promise.finally(() => { loading--; });
  };
}

const awaited = new WeakSet();

function waitsForEvent(target, types) {
  if (awaited.has(target)) return;
  awaited.add(target);
  loading++;
  const ended = () => { if (awaited.delete(target)) loading--; };
  for (const type of types) apply(listen, target, [type, ended, { once: true }]);
}

async function settle() {
  await nextTask();
  for (let tries = 0; loading > 0 && tries < 1000; tries++) await new NativePromise(go => nativeTimeout(go, 1));
  loading = 0;
}

waitsFor(window, 'fetch', isOwnFile);
waitsFor(window, 'createImageBitmap');
for (const name of ['json', 'text', 'blob', 'arrayBuffer']) waitsFor(Response.prototype, name);

// The ways in which game engines load their assets.
waitsFor(BaseAudioContext.prototype, 'decodeAudioData');
waitsFor(HTMLImageElement.prototype, 'decode');
after(XMLHttpRequest.prototype, 'send', function () { if (this.readyState < 4) waitsForEvent(this, ['loadend']); });
const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, 'src');
after(source, 'set', function () {
  if (!this.complete && this.loading !== 'lazy') waitsForEvent(this, ['load', 'error']);
});
Object.defineProperty(HTMLImageElement.prototype, 'src', source);

// Does once, before any time passes, what a game would otherwise do at some moment of its play.
let isWarm = false;
function warmUp() {
  isWarm = true;
  // There is no way to wait for import(), so what it may ask for is fetched now.
  for (const path of config.lateModules) {
    const link = Object.assign(document.createElement('link'), { rel: 'modulepreload', href: path });
    waitsForEvent(link, ['load', 'error']);
    document.head.append(link);
  }
  if (window.p5?.prototype?.noise) {
    p5.prototype.noise(0);  // which fills a table at random
    p5.disableFriendlyErrors = true;  // its check of each call takes most of a frame, and only writes to the console
  }
}
