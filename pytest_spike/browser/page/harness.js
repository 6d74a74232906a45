// The judge's end of the page: it collects errors, moves time and reads values.
let warnings = '', told = 0, frame = 0, leaving = false, dragStart = null;
let isGameRunning = false;  // in one of its timers or frames
let isTimePassing = false;  // so whatever runs is the game, also after an await
let isStandingIn = false;  // a quick search runs the frames, and moves no animation
let overhear = null;  // takes what would be told to the judge

function describe(error, place = '') {
  try {
    return `${error?.stack ?? `${error} ${place}`}`;
  } catch {
    return 'an error that cannot be printed';
  }
}

function warn(text) {
  if (warnings.length < 4000) warnings += `${text}\u0000`;
}

// At once, since a game may alert its ending and reload in one breath.
function tell(kind, text) {
  if (overhear) overhear(kind, text);
  else if (told++ < 500) tellJudge(stringify([kind, text.slice(0, 2000)]));
}

function fail(text) {
  tell('error', text);
}

function guarded(run) {
  isGameRunning = true;
  try { run(); } catch (error) { fail(describe(error)); }
  isGameRunning = false;
}

// A refused autoplay, missing media or a blocked request rejects a promise, and is only a warning.
const HARMLESS = /^(NotAllowedError|NotSupportedError|AbortError|NetworkError|EncodingError|TypeError: Failed to fetch$)/;

function installWatch(win) {
  const on = (type, listener) => apply(listen, win, [type, listener, true]);
  on('error', event => {
    if (!event.isTrusted || event.target !== win || /^ResizeObserver loop/.test(event.message)) return;
    const place = `at ${event.filename}:${event.lineno}`, text = describe(event.error ?? event.message, place);
    fail(/\bat .*:\d/.test(text) ? text : `${text} ${place}`);
  });
  on('unhandledrejection', ({ reason }) => {
    const name = reason instanceof win.Error ? `${reason.name}: ${reason.message}` : '';
    if (HARMLESS.test(name)) warn(name);
    else fail(`unhandled rejection: ${describe(reason)}`);
  });
  on('dragstart', event => { if (event.isTrusted) dragStart = event; });
  // The mouse follows each move with a key that has no name, which makes Chromium deliver the move at once.
  on('keyup', event => { if (event.isTrusted && !event.code && !event.keyCode) event.stopImmediatePropagation(); });
  for (const [name, answer] of [['alert'], ['confirm', false], ['prompt', null], ['print'], ['open', null]]) {
    win[name] = (text = '') => {
      warn(`${name}() was dismissed: ${text}`);
      if (name !== 'print' && name !== 'open') tell('dialog', `${text}`);
      return answer;
    };
  }
  for (const name of ['log', 'info', 'debug', 'warn', 'table', 'trace']) win.console[name] = () => {};
  win.console.error = (...parts) => warn(`console.error: ${parts.map(part => describe(part)).join(' ')}`);
}

function install(win) {
  installClock(win);
  installWatch(win);
}

function read(reader) {
  try {
    return stringify(reader()) ?? '';
  } catch (error) {
    return stringify(`threw ${describe(error)}`);
  }
}

install(window);
reseed(0);
apply(listen, window, [config.name, event => install(event.detail)]);
apply(listen, window, ['beforeunload', event => { leaving ||= event.isTrusted; }]);
const clearSelection = Selection.prototype.removeAllRanges.bind(getSelection());

// A transparent page still takes the mouse, and Chromium does not paint it between screenshots.
const veil = new CSSStyleSheet();
veil.replaceSync(':root { opacity: 0 !important; transition: none !important }');
let veiled = false;

function drawVeil(wanted) {
  if (wanted === veiled) return;
  veiled = wanted;
  const others = document.adoptedStyleSheets.filter(sheet => sheet !== veil);
  document.adoptedStyleSheets = wanted ? [...others, veil] : others;
  if (!wanted) for (const animation of document.documentElement.getAnimations()) if (animation.transitionProperty) animation.finish();
}

// Runs `frames` frames, of which the last `painted` are painted in full, and then calls each reader. Answers in JSON.
async function step(frames, painted, smoothMotion, unveil, readers, fps) {
  if (document.readyState !== 'complete') return '{"loading": true}';
  if (!isWarm) warmUp();
  drawVeil(!unveil);
  await settle();
  await deliverMail();
  isTimePassing = true;
  for (let left = frames; left > 0 && !leaving; left--) {
    unwatched = left > painted;
    isLastFrame = left === 1;
    reseed(++frame);
    await runUntil(timeOfFrame(fps));
    const showsMotion = smoothMotion ? left === 1 || frame % 4 === 0 : readers.length && left === 1;
    if (logicFollowsMotion || readsBoxes || showsMotion) await moveAnimations();
    runFrameCallbacks();
    await (loading || config.lateModules.length || left === 1 || frame % 8 === 0 ? settle() : promiseJobs());
    if (browserState.mail.length) await deliverMail();
  }
  isTimePassing = false;
  // Text that one drag selected would turn the next into a native drag of that text.
  if (readers.length) clearSelection();
  let values = '';
  for (let at = 0; at < readers.length; at++) values += `${at ? ',' : ''}${stringify(read(readers[at]))}`;
  const said = warnings, dragging = !!dragStart && !dragStart.defaultPrevented;
  warnings = '';
  dragStart = null;
  return `{"loading": ${leaving}, "warnings": ${stringify(said)},
    "dragging": ${dragging}, "tapped": ${takeTap()}, "skipped": ${tookShortCut},
    "stale": ${unveil ? pictureIsStale() || sceneIsStale() : readSkippedPaint}, "values": [${values}]}`;
}

// For a look at a game before any time has passed.
async function paintOnce() {
  if (frame) return;
  await runUntil(now);
  await settle();
  await deliverMail();
  runFrameCallbacks();
}
