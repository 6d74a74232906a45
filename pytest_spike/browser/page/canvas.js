// Skips painting that nobody will see, on canvases that are repainted whole on every frame.
const canvases = new Map();
let unwatched = false, skippedPaint = false, readSkippedPaint = false;

function covers(pen, x, y, width, height) {
  const { width: fullWidth, height: fullHeight } = pen.canvas;
  if (fullWidth * fullHeight < 40000 || width * height < 10000) return false;
  const m = pen.getTransform();
  const left = m.a * x + m.e, top = m.d * y + m.f;
  return !m.b && !m.c && left <= 1 && top <= 1 && left + m.a * width >= fullWidth - 1 && top + m.d * height >= fullHeight - 1;
}

function noteRepaint(pen) {
  const state = canvases.get(pen) ?? { streak: 0, at: -1000, muted: false };
  if (state.at !== now) state.streak = now - state.at <= 110 ? state.streak + 1 : 0;
  state.at = now;
  state.muted = unwatched && state.streak >= 5;
  skippedPaint ||= state.muted;
  canvases.set(pen, state);
}

const isMuted = pen => canvases.get(pen)?.muted;

function pictureIsStale() {
  let stale = readSkippedPaint;
  canvases.forEach((state, pen) => { stale ||= state.muted && pen.canvas.isConnected; });
  return stale;
}

if (config.skipPaint) {
  const pens = CanvasRenderingContext2D.prototype;
  after(pens, 'rect', function (_, x, y, w, h) { if (covers(this, x, y, w, h)) noteRepaint(this); });
  after(pens, 'getImageData', function () { readSkippedPaint ||= !!isMuted(this); });
  for (const name of ['clearRect', 'fillRect']) {
    const paint = pens[name];
    pens[name] = function (x, y, w, h) {
      if (covers(this, x, y, w, h)) noteRepaint(this);
      if (!isMuted(this) || arguments.length < 4) apply(paint, this, arguments);
    };
  }
  // A call with too few arguments goes through, so that it throws as it would for a player.
  for (const name of ['fill', 'stroke', 'strokeRect', 'fillText', 'strokeText']) {
    const paint = pens[name], least = paint.length;
    pens[name] = function () { if (!isMuted(this) || arguments.length < least) apply(paint, this, arguments); };
  }
  const drawImage = pens.drawImage;
  pens.drawImage = function (image, x, y, w = image?.width, h = image?.height) {
    if (arguments.length <= 5 && covers(this, x, y, w, h)) noteRepaint(this);
    const wellCalled = arguments.length === 3 || arguments.length === 5 || arguments.length === 9;
    apply(drawImage, this, isMuted(this) && wellCalled ? [image, 0, 0, 0, 0] : arguments);
  };
}
