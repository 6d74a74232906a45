// Skips painting that nobody will see, on canvases that are busy on every frame. That is exact only if such a canvas is
// repainted whole, so it is wiped before the frames that are seen: if holes remain, the play is repeated in full.
const canvases = new Map();
let unwatched = false, readSkippedPaint = false, tookShortCut = false, lastPen = null, lastState = null;

const STYLES = ['font', 'fillStyle', 'strokeStyle', 'textAlign', 'textBaseline'], styleSetters = {};

const { clearRect } = CanvasRenderingContext2D.prototype;

function applyStyles(pen) {
  const state = canvases.get(pen);
  if (!state) return;
  for (const name of Object.keys(state.styles)) apply(styleSetters[name], pen, [state.styles[name]]);
  state.styles = {};
}

function skips(pen) {
  if (pen !== lastPen) {
    if (canvases.size > 32) canvases.forEach((state, old) => { if (!state.muted) canvases.delete(old); });
    if (!canvases.has(pen)) canvases.set(pen, { streak: 0, strokes: 0, frame: 0, muted: false, wiped: false, styles: {}, saved: [] });
    lastPen = pen;
    lastState = canvases.get(pen);
  }
  const state = lastState;
  if (state.frame !== frame) {
    state.streak = frame - state.frame <= 3 && state.strokes >= 40 ? state.streak + 1 : 0;
    state.frame = frame;
    state.strokes = 0;
    const wasMuted = state.muted;
    state.muted = unwatched && state.streak >= 20;
    tookShortCut ||= state.streak >= 20;
    if (wasMuted && !state.muted) applyStyles(pen);
    // A wipe also lets Chromium drop the last frame's strokes unpainted.
    if (!state.muted && (wasMuted || state.streak >= 20)) {
      state.wiped = true;
      apply(clearRect, pen, [-1e5, -1e5, 2e5, 2e5]);
    }
  }
  state.strokes++;
  return state.muted;
}

function hasHoles(pen) {
  try {
    const small = new OffscreenCanvas(96, 64).getContext('2d');
    small.imageSmoothingEnabled = false;
    small.drawImage(pen.canvas, 0, 0, 96, 64);
    const opaque = !pen.getContextAttributes().alpha;  // such a canvas is wiped to black
    const isHole = pixel => pixel >>> 24 < 250 || (opaque && pixel === 0xff000000);
    return new Uint32Array(small.getImageData(0, 0, 96, 64).data.buffer).filter(isHole).length > 30;
  } catch {
    return true;
  }
}

function isMutedCanvas(canvas) {
  for (const [pen, state] of canvases) if (pen.canvas === canvas) return state.muted;
  return false;
}

function pictureIsStale() {
  let stale = readSkippedPaint;
  canvases.forEach((state, pen) => { stale ||= state.muted ? pen.canvas.isConnected : state.wiped && hasHoles(pen); });
  return stale;
}

if (config.skipPaint) {
  const pens = CanvasRenderingContext2D.prototype;
  const isMuted = pen => (pen === lastPen ? lastState : canvases.get(pen))?.muted;
  for (const name of ['getImageData', 'isPointInPath', 'isPointInStroke']) {
    after(pens, name, function () { readSkippedPaint ||= !!isMuted(this); });
  }
  // A bad call goes through, and an image is drawn at no size, so that each throws as it would for a player.
  const strokes = 'fill stroke clearRect fillRect strokeRect fillText strokeText beginPath closePath moveTo lineTo rect '
    + 'quadraticCurveTo bezierCurveTo clip';
  for (const name of strokes.split(' ')) {
    const paint = pens[name], least = paint.length;
    pens[name] = function () { if (!skips(this) || arguments.length < least) apply(paint, this, arguments); };
  }
  for (const [name, first, last] of [['arc', 2, 2], ['ellipse', 2, 3], ['arcTo', 4, 4], ['roundRect', 4, 4]]) {
    const trace = pens[name], least = trace.length;
    pens[name] = function () {
      if (!skips(this) || arguments.length < least || arguments[first] < 0 || arguments[last] < 0) apply(trace, this, arguments);
    };
  }
  after(pens, 'clearRect', function (_, x, y, width, height) {
    const state = canvases.get(this);
    if (!state?.wiped || state.muted) return;
    const { a, d } = this.getTransform();
    state.wiped = !(x <= 0 && y <= 0 && a * width >= this.canvas.width - 1 && d * height >= this.canvas.height - 1);
  });
  // Styles are slow to set. One that is set while muted is put off until it is read back or painting goes on.
  for (const name of STYLES) {
    const { get, set } = Object.getOwnPropertyDescriptor(pens, name);
    styleSetters[name] = set;
    Object.defineProperty(pens, name, {
      get() { applyStyles(this); return apply(get, this, []); },
      set(value) { if (skips(this)) lastState.styles[name] = value; else apply(set, this, [value]); },
    });
  }
  // The pen's state is kept exact, since it outlives a frame: transforms, `save` and `restore` are never skipped.
  const { save, restore } = pens;
  pens.save = function () {
    skips(this);
    apply(save, this, []);
    lastState.saved.push({ ...lastState.styles });
  };
  pens.restore = function () {
    const muted = skips(this);
    apply(restore, this, []);
    lastState.styles = lastState.saved.pop() ?? lastState.styles;
    if (!muted) applyStyles(this);
  };
  after(pens, 'clip', function () { readSkippedPaint ||= lastState.muted && !lastState.saved.length; });
  const measureText = pens.measureText;
  pens.measureText = function (text) { applyStyles(this); return apply(measureText, this, [text]); };
  const drawImage = pens.drawImage;
  pens.drawImage = function (image) {
    const wellCalled = arguments.length === 3 || arguments.length === 5 || arguments.length === 9;
    apply(drawImage, this, skips(this) && wellCalled ? [image, 0, 0, 0, 0] : arguments);
  };
}
