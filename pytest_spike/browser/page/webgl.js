// WebGL is drawn by the processor here, which is slow. So on a canvas that is redrawn on every frame, the frames that
// nobody will see are not drawn. A texture may be kept for later, so a draw into one is skipped only if it is cleared
// on every frame too.
const scenes = new Map();
const skippedUploads = new Set();
let isLastFrame = true;  // of a step

function sceneOf(gl) {
  if (!scenes.has(gl)) {
    const isKept = gl.getContextAttributes()?.preserveDrawingBuffer;
    scenes.set(gl, { streak: 0, frame: 0, muted: false, target: null, buffers: new WeakMap(), isKept, isRead: false });
  }
  return scenes.get(gl);
}

function skipsDraw(gl, isClear) {
  const screen = sceneOf(gl), scene = targetOf(gl);
  if (scene.frame !== frame) {
    const startsAfresh = isClear || !scene.isKept;
    scene.streak = frame - scene.frame <= 2 && startsAfresh ? scene.streak + 1 : 0;
    scene.frame = frame;
    // A screen that is not kept is blank at each frame anyway, so to skip all but a step's last changes nothing.
    const isExact = !scene.isKept && !screen.isRead;
    const isUnseen = config.skipPaint ? unwatched : isExact && !isLastFrame;
    scene.muted = isUnseen && scene.streak >= (isExact ? 2 : 5);
    tookShortCut ||= scene.muted && !isExact;
  }
  return scene.muted;
}

// What is being drawn into: the screen, or a frame buffer.
function targetOf(gl) {
  const screen = sceneOf(gl), { target, buffers } = screen;
  if (!target) return screen;
  if (!buffers.has(target)) buffers.set(target, { streak: 0, frame: 0, muted: false, isKept: true });
  return buffers.get(target);
}

function sceneIsStale() {
  return skippedUploads.size > 0 || [...scenes].some(([gl, scene]) => scene.muted && gl.canvas.isConnected && config.skipPaint);
}

for (const kind of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) {
  if (!kind) continue;
  const methods = kind.prototype;
  after(methods, 'bindFramebuffer', function (_, target, buffer) {
    if (target !== this.READ_FRAMEBUFFER) sceneOf(this).target = buffer;
  });
  after(methods, 'readPixels', function () {
    sceneOf(this).isRead = true;
    readSkippedPaint ||= config.skipPaint && targetOf(this).muted;
  });
  for (const name of ['clear', 'drawArrays', 'drawElements', 'drawArraysInstanced', 'drawElementsInstanced']) {
    const draw = methods[name];
    if (draw) methods[name] = function () { if (!skipsDraw(this, name === 'clear')) apply(draw, this, arguments); };
  }
  // A flat canvas whose own painting is being skipped has nothing to upload.
  for (const name of ['texImage2D', 'texSubImage2D']) {
    const upload = methods[name];
    methods[name] = function () {
      const source = arguments[arguments.length - 1];
      if (source instanceof HTMLCanvasElement && isMutedCanvas(source)) return void skippedUploads.add(source);
      skippedUploads.delete(source);
      apply(upload, this, arguments);
    };
  }
}
