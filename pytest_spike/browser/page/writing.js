// The text that was written on canvases. A run is some letters in one font; `place` maps its baseline to the window.
const MOST_RUNS = 600;  // on one canvas, of which the oldest are forgotten
const written = new WeakMap();
const textures = new Set();
const ruler = new OffscreenCanvas(1, 1).getContext('2d');
const { fillText: fillLetters, strokeText: strokeLetters, drawImage: copyImage } = OffscreenCanvasRenderingContext2D.prototype;
const graphemes = new Intl.Segmenter();
const NEVER_JOINED = /^[ -~\u00d7\u3001\u3002\u4e00-\u9fff\uff01-\uff5e]*$/;  // for these, the slow segmenter is not needed
const lettersOf = text => (NEVER_JOINED.test(text) ? [...text] : [...graphemes.segment(text)].map(piece => piece.segment));

function remember(canvas, run) {
  if (!written.has(canvas)) written.set(canvas, new Map());
  const runs = written.get(canvas), key = `${run.text}|${run.place.e | 0}|${run.place.f | 0}|${run.outline > 0}`;
  runs.delete(key);
  runs.set(key, run);
  if (runs.size > MOST_RUNS) runs.delete(runs.keys().next().value);
}

function watchWriting(methods) {
  for (const name of ['fillText', 'strokeText']) {
    after(methods, name, function (_, text, x, y, widest) {
      if (canvases.get(this)?.muted || text === '') return;
      const { font, textAlign, textBaseline, letterSpacing } = this;
      const outline = name === 'strokeText' ? this.lineWidth : 0, place = this.getTransform().translateSelf(x, y);
      remember(this.canvas, { text: `${text}`, font, textAlign, textBaseline, letterSpacing, outline, widest, place, frame });
    });
  }
  after(methods, 'drawImage', function (_, source, ...box) {
    if (!written.has(source) || source === this.canvas || canvases.get(this)?.muted) return;
    const whole = [0, 0, source.width, source.height, box[0], box[1], box[2] ?? source.width, box[3] ?? source.height];
    const [left, top, width, height, x, y, toWidth, toHeight] = box.length === 8 ? box : whole;
    const copy = this.getTransform().translate(x, y).scale(toWidth / width, toHeight / height).translate(-left, -top);
    for (const run of written.get(source).values()) {
      const { e, f } = run.place, isCopied = e >= left - 1 && e <= left + width + 1 && f >= top - 1 && f <= top + height + 1;
      if (isCopied) remember(this.canvas, { ...run, place: copy.multiply(run.place), frame });
    }
  });
}

function watchBitmaps() {
  const runsOf = canvas => new Map(written.get(canvas));
  after(OffscreenCanvas.prototype, 'transferToImageBitmap', function (bitmap) {
    if (written.has(this)) written.set(bitmap, runsOf(this));
  });
  after(window, 'createImageBitmap', function (promise, source) {
    const runs = runsOf(source);
    if (runs.size) promise.then(bitmap => written.set(bitmap, runs), () => {});
  });
}

function watchTextures(methods) {
  for (const name of ['texImage2D', 'texSubImage2D']) {
    after(methods, name, function (...args) {
      const source = args.at(-1);
      if (!written.has(source)) return;
      textures.delete(source);
      textures.add(source);
      if (textures.size > 60) textures.delete(textures.values().next().value);
    });
  }
}

// The letters of a run that was drawn on a canvas, each with a place of its own.
function spell(run, toWindow) {
  const { font, textBaseline, letterSpacing } = run;
  Object.assign(ruler, { font, textBaseline, letterSpacing });
  const whole = ruler.measureText(run.text), squeeze = run.widest < whole.width ? run.widest / whole.width : 1;
  const left = -whole.width * squeeze * ({ center: 0.5, right: 1, end: 1 }[run.textAlign] ?? 0);
  const start = toWindow.multiply(run.place).translate(left, -whole.alphabeticBaseline).scale(squeeze, 1);
  let before = '';
  return lettersOf(run.text).map(letter => {
    before += letter;
    const place = start.translate(ruler.measureText(before).width - ruler.measureText(letter).width, 0);
    return { letter, font, outline: run.outline, place };
  });
}

function scaleOfCanvas(canvas, origin) {
  const box = canvas.getBoundingClientRect(), style = styleOf(canvas), zoom = box.width / canvas.offsetWidth;
  const [left, top, right, bottom] = ['Left', 'Top', 'Right', 'Bottom'].map(side =>
    zoom * (parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`])));
  const width = box.width - left - right, height = box.height - top - bottom;
  let scaleX = width / canvas.width, scaleY = height / canvas.height;
  if (style.objectFit === 'contain') scaleX = scaleY = Math.min(scaleX, scaleY);
  const x = box.left + left + (width - scaleX * canvas.width) / 2, y = box.top + top + (height - scaleY * canvas.height) / 2;
  return origin.translate(x, y).scale(scaleX, scaleY);
}

function* claimsOfCanvas(canvas, origin) {
  const toWindow = scaleOfCanvas(canvas, origin), runs = [...written.get(canvas)?.values() ?? []].reverse();
  // Letters on an enlarged canvas have the shapes of their small size, so they are looked for on its own grid of pixels.
  const grid = toWindow.a >= 1.5 ? { toWindow, width: canvas.width, height: canvas.height } : null;
  for (const run of runs) {
    const spot = [run.text, run.font, run.textAlign, run.textBaseline, toWindow.multiply(run.place)].join('|');
    yield { letters: () => spell(run, grid ? new DOMMatrix() : toWindow), grid, isOld: run.frame < runs[0].frame, spot };
  }
  if (written.has(canvas)) return;
  // Where WebGL puts a texture is not known, so its text is searched for, at the size at which it was written.
  const { x, y } = toWindow.transformPoint(), within = [x, y, canvas.width * toWindow.a, canvas.height * toWindow.d];
  for (const texture of textures) {
    const all = [...written.get(texture).values()], latest = all.filter(run => run.frame === all.at(-1).frame);
    const filled = latest.filter(run => !run.outline), runs = filled.length ? filled : latest;
    yield { letters: () => runs.flatMap(run => spell(run, toWindow)), within };
  }
}

watchWriting(CanvasRenderingContext2D.prototype);
watchWriting(OffscreenCanvasRenderingContext2D.prototype);
for (const kind of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) if (kind) watchTextures(kind.prototype);
watchBitmaps();
