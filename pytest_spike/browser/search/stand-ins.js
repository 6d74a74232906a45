// Stand-ins for the slow parts of a page: canvases that paint nothing, no sound, and storage in memory.

// All that the search itself adds to a game's state. It is saved and restored with the game's own.
const world = {
  storage: new Map(), pens: new Map(), scopes: new Map(), listeners: [],
  held: [], swallowed: null, pointer: [-1, -1], hovered: null, captor: null, fingers: [],
  dialog: '', errors: 0, hasLeft: false, rises: {}, filled: 0, cleared: 0,
};
const ran = window.__spikeRan = new Int32Array(config.search.branches);
const lastRan = ran.slice();  // the frame by which each branch had last run
// For each function that may only paint: whether it is left out of the frame that is running.
const skipped = window.__spikeSkips = new Uint8Array(config.search.painters);
const skippable = skipped.slice();
const needs = { pixels: false, spots: false, scene: false };
let strokes = 0;
let firstError = '';

const mixed = (hash, number) => imul(hash ^ number, 0x01000193) + 0x9e3779b9 | 0;
const hashes = new Map();

// A label's numbers are left out, since a move counter would make every board a new one.
function hashOf(text) {
  if (hashes.size > 5000) hashes.clear();
  if (!hashes.has(text)) {
    const shape = /^[^#(]*(\p{L}|:)[^#(]*$/u.test(text) ? text.replace(/\d+/g, '') : text;
    hashes.set(text, [...shape].reduce((hash, letter) => mixed(hash, letter.codePointAt(0)), 0));
  }
  return hashes.get(text);
}

const GRADIENT = {
  addColorStop(offset) {
    if (!(offset >= 0 && offset <= 1)) throw new DOMException('A colour stop is out of range', 'IndexSizeError');
  },
  setTransform() {},
};
const widths = new Map();
const MOST_PENS = 80;
const MOST_SPOTS = 400;
const LEAST_READABLE_ALPHA = 0.2;
const MOST_SAVED_BY_A_PEN = 200;

// Keeps, of the last frame in which it drew: a hash of its strokes, its words, and the spots where it drew things.
class Pen {
  #matrix = [1, 0, 0, 1, 0, 0];
  #saved = [];
  #drawing = { frame: -1 };

  constructor(canvas) {
    Object.assign(this, {
      canvas, font: '10px sans-serif', fillStyle: '#000000', strokeStyle: '#000000', textAlign: 'start',
      textBaseline: 'alphabetic', globalAlpha: 1, lineWidth: 1, shadowBlur: 0, shadowColor: '', lineCap: 'butt',
    });
  }

  // A drawing is never changed once it may have been saved, so a new one is begun.
  #current() {
    if (this.#drawing.frame === frame && this.#drawing.saves === saves) return this.#drawing;
    const last = world.pens.get(this);
    this.#drawing = { frame, saves, hash: 0, words: last?.words ?? [], isRewritten: false, spots: [] };
    world.pens.set(this, this.#drawing);
    if (world.pens.size > MOST_PENS) world.pens.delete([...world.pens.keys()].find(pen => !pen.canvas.isConnected));
    return this.#drawing;
  }

  #stroke(x, y) {
    const drawing = this.#current();
    drawing.hash = mixed(drawing.hash, x * 8 + y * 32768 | 0);
    strokes++;
    return drawing;
  }

  #thing(x, y, words) {
    const drawing = this.#stroke(x, y);
    if (!needs.spots || drawing.spots.length >= MOST_SPOTS) return;
    const [a, b, c, d, e, f] = this.#matrix;
    drawing.spots.push([a * x + c * y + e, b * x + d * y + f, words]);
    if (typeof this.fillStyle === 'string') drawing.hash = mixed(drawing.hash, hashOf(this.fillStyle));
  }

  #write(text) {
    const drawing = this.#current();
    if (!drawing.isRewritten) Object.assign(drawing, { words: [], isRewritten: true });
    if (text && text !== drawing.words.at(-1) && this.globalAlpha > LEAST_READABLE_ALPHA) drawing.words.push(text);
  }

  #cover(x, y, width, height) {
    if (width >= this.canvas.width / 2 && height >= this.canvas.height / 2) this.#write('');
    else this.#thing(x + width / 2, y + height / 2);
  }

  fillRect(x, y, width, height) {
    if (width > 200) this.#cover(x, y, width, height);
    else this.#thing(x + width / 2, y + height / 2);
  }

  clearRect(x, y, width, height) { this.#cover(x, y, width, height); }
  strokeRect(x, y, width, height) { this.#thing(x + width / 2, y + height / 2); }
  rect(x, y, width, height) { this.#thing(x + width / 2, y + height / 2); }
  roundRect(x, y, width, height) { this.#thing(x + width / 2, y + height / 2); }
  moveTo(x, y) { this.#stroke(x, y); }
  lineTo(x, y) { this.#stroke(x, y); }
  ellipse(x, y, across, down) { this.arc(x, y, Math.min(across, down)); }
  strokeText(text, x, y) { this.fillText(text, x, y); }

  arc(x, y, radius) {
    if (radius < 0) throw new DOMException('A radius is negative', 'IndexSizeError');
    this.#thing(x, y);
  }

  fillText(given, x, y) {
    const text = `${given}`;
    const inward = { center: 0, right: -8, end: -8 }[this.textAlign] ?? 8;
    this.#write(text);
    this.#thing(x + inward, y - 2, text);
    this.#drawing.hash = mixed(this.#drawing.hash, hashOf(text));
  }

  drawImage(image, ...box) {
    const [x, y, width = image.width, height = image.height] = box.length === 8 ? box.slice(4) : box;
    const words = world.pens.get(pens.get(image))?.words.join('\n');
    if (words) this.#write(words);
    this.#thing(x + width / 2, y + height / 2, words);
    this.#stroke(box[0], box[1]);
  }

  transform(a, b, c, d, e, f) {
    this.#stroke(e + 99 * a, f + 99 * b);
    if (!needs.spots) return;
    const [A, B, C, D, E, F] = this.#matrix;
    this.#matrix = [A * a + C * b, B * a + D * b, A * c + C * d, B * c + D * d, A * e + C * f + E, B * e + D * f + F];
  }

  setTransform(a = 1, b = 0, c = 0, d = 1, e = 0, f = 0) {
    this.#matrix = typeof a === 'object' ? [a.a, a.b, a.c, a.d, a.e, a.f] : [a, b, c, d, e, f];
    this.#stroke(e, f);
  }

  translate(x, y) { this.transform(1, 0, 0, 1, x, y); }
  scale(x, y) { this.transform(x, 0, 0, y, 0, 0); }
  rotate(angle) { this.transform(Math.cos(angle), Math.sin(angle), -Math.sin(angle), Math.cos(angle), 0, 0); }
  resetTransform() { this.setTransform(); }
  getTransform() { return new DOMMatrix(this.#matrix); }
  save() { if (this.#saved.length < MOST_SAVED_BY_A_PEN) this.#saved.push(this.#matrix, this.globalAlpha); }

  restore() {
    if (!this.#saved.length) return;
    this.globalAlpha = this.#saved.pop();
    this.#matrix = this.#saved.pop();
  }

  measureText(text) {
    const key = `${this.font}|${text}`;
    if (widths.size > 5000) widths.clear();
    if (!widths.has(key)) widths.set(key, Object.assign(ruler, { font: this.font }).measureText(text));
    return widths.get(key);
  }

  createImageData(width, height) {
    return new ImageData(max(1, width.width ?? width), max(1, width.height ?? height));
  }

  getContextAttributes() { return { alpha: true }; }
  getLineDash() { return []; }
  isPointInPath() { needs.pixels = true; return false; }

  getImageData(x, y, width, height) {
    const measuresAFont = !this.canvas.isConnected && this.#drawing.words?.length > 0;  // as Phaser does for each text
    needs.pixels ||= frame > 10 && !measuresAFont;
    return this.createImageData(width, height);
  }
}

for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(CanvasRenderingContext2D.prototype))) {
  if (typeof value === 'function') Pen.prototype[name] ??= () => GRADIENT;
}
Object.setPrototypeOf(Pen.prototype, new Proxy({}, {  // for methods that a game adds to the real prototype
  get: (_, name) =>
    Object.getOwnPropertyDescriptor(CanvasRenderingContext2D.prototype, name)?.value ?? Object.prototype[name],
}));

const pens = new WeakMap();
for (const kind of config.search.paints ? [] : [HTMLCanvasElement, OffscreenCanvas]) {
  const { getContext } = kind.prototype;
  kind.prototype.getContext = function (type, ...options) {
    if (type !== '2d') return apply(getContext, this, [type, ...options]);
    if (!pens.has(this)) pens.set(this, new Pen(this));
    return pens.get(this);
  };
}

const SLOW_IN_WEBGL = /^(clear|draw(Arrays|Elements).*|tex(Sub)?Image2D|buffer(Sub)?Data|uniform(Matrix)?\d.*)$/;
for (const kind of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) {
  for (const name of Object.keys(kind?.prototype ?? {})) {
    if (!SLOW_IN_WEBGL.test(name)) continue;
    kind.prototype[name] = () => {
      strokes += 5;
      needs.scene = true;
    };
  }
  // A texture that was never filled would make an engine such as Phaser give up as it starts.
  if (kind) kind.prototype.checkFramebufferStatus = () => kind.FRAMEBUFFER_COMPLETE;
}

// Stands in for any audio node: whatever is done with it succeeds.
const nothing = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => 0 : nothing),
  set: () => true,
  apply: () => nothing,
  construct: () => nothing,
});
for (const name of Object.keys(BaseAudioContext.prototype)) {
  if (config.search.isExact || !name.startsWith('create') || name === 'createBuffer') continue;
  BaseAudioContext.prototype[name] = function () {
    if (/Oscillator|Source/.test(name)) wakeSound(this);
    return nothing;
  };
}
if (!config.search.isExact) HTMLMediaElement.prototype.play = async () => {};

// The browser keeps a modal dialog, and the event of its closing, where they cannot be restored.
if (!config.search.isExact) {
  HTMLDialogElement.prototype.showModal = function () { this.setAttribute('open', ''); };
  HTMLDialogElement.prototype.close = function () {
    this.removeAttribute('open');
    addTimer(window, () => this.dispatchEvent(new Event('close')), 0, []);
  };
}

const storageMethods = {
  getItem: key => world.storage.get(`${key}`) ?? null,
  setItem(key, value) { world.storage.set(`${key}`, `${value}`); },
  removeItem(key) { world.storage.delete(`${key}`); },
  clear() { world.storage.clear(); },
  key: at => [...world.storage.keys()][at] ?? null,
  get length() { return world.storage.size; },
};
const storage = new Proxy({}, {
  get: (_, key) => storageMethods[key] ?? world.storage.get(key),
  set(_, key, value) { storageMethods.setItem(key, value); return true; },
});

// Until the search begins, the page may be replaying a gate's earlier steps, which can include a reload.
function standIn() {
  world.storage = new Map(Object.entries(localStorage));
  getter(window, 'localStorage', () => storage);
  navigation.addEventListener('navigate', event => {
    if (event.destination.sameDocument) return;
    event.preventDefault();
    world.hasLeft = true;
  });
  const p5Pen = !config.search.paints && window.p5?.Renderer2D?.prototype;
  if (p5Pen) {  // p5.js is slow to parse a colour, and here a colour only needs to differ from others
    p5Pen.stroke = () => {};
    p5Pen.fill = function (colour, green, blue) {
      this.drawingContext.fillStyle = `#${colour?.levels ?? colour} ${green | 0} ${blue | 0}`;
    };
  }
  overhear = (kind, text) => {
    if (kind === 'dialog') {
      world.dialog = text;
      return;
    }
    world.errors++;
    firstError ||= text;
  };
}

// Games set their labels on every frame. Leaving an unchanged one alone saves reading the page again.
for (const [owner, name] of [[Node, 'textContent'], [HTMLElement, 'innerText'], [Element, 'innerHTML']]) {
  const { get, set } = Object.getOwnPropertyDescriptor(owner.prototype, name);
  Object.defineProperty(owner.prototype, name, {
    get,
    set(value) {
      const only = this.firstChild;
      if (!only || only.nextSibling || only.data !== `${value}`) apply(set, this, [value]);
    },
  });
}
