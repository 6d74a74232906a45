// WebGL is drawn by the processor here, which is slow. So on a canvas that is redrawn on every frame, the frames that
// nobody will see are not drawn. Only draws to the screen are skipped, since a texture may be kept for later.
const scenes = new Map();
const skippedUploads = new Set();

function sceneOf(gl) {
  if (!scenes.has(gl)) {
    const isKept = gl.getContextAttributes()?.preserveDrawingBuffer;
    scenes.set(gl, { streak: 0, frame: 0, muted: false, offScreen: false, isKept });
  }
  return scenes.get(gl);
}

function skipsDraw(gl, isClear) {
  const scene = sceneOf(gl);
  if (scene.offScreen) return false;
  if (scene.frame !== frame) {
    const startsAfresh = isClear || !scene.isKept;
    scene.streak = frame - scene.frame <= 2 && startsAfresh ? scene.streak + 1 : 0;
    scene.frame = frame;
    scene.muted = unwatched && scene.streak >= 5;
    tookShortCut ||= scene.muted;
  }
  return scene.muted;
}

function sceneIsStale() {
  return skippedUploads.size > 0 || [...scenes].some(([gl, scene]) => scene.muted && gl.canvas.isConnected);
}

for (const kind of config.skipPaint ? [window.WebGLRenderingContext, window.WebGL2RenderingContext] : []) {
  if (!kind) continue;
  const methods = kind.prototype;
  after(methods, 'bindFramebuffer', function (_, target, buffer) {
    if (target !== this.READ_FRAMEBUFFER) sceneOf(this).offScreen = !!buffer;
  });
  after(methods, 'readPixels', function () { readSkippedPaint ||= sceneOf(this).muted && !sceneOf(this).offScreen; });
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
