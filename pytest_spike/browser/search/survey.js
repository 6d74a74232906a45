// Before the search: how the game is started, which controls it takes, and which of its variables are a guide.

const IDLE_SECONDS = 90;
const MOST_TITLE_SCREENS = 3;
const MOST_PAINTERS_TRIED = 40;
const DEEPEST_NUMBER = 4;
const MOST_NUMBERS = 3000;
const PLACE_NAME = /(^x|[a-z_]X|_x|^[a-z]x|[cC]ol(umn)?|^c|\.0)$/;
const SPEED_NAME = /^(v|d|vel|dir|speed|next.*|cam.*|scroll.*|last.*|prev.*)_?x$/i;
const covered = () => ran.reduce((count, times) => count + (times > 0), 0);

async function from(state, actions) {
  restore(state);
  await perform(actions);
  await breathe();
}

function trace() {
  return mixed(picture(), ran.reduce(mixed, 0));
}

// Whether a restored game goes on exactly as it did the first time, whatever was played in between.
async function canRestore(state, controls) {
  for (let trial = 0; trial < 2; trial++) {
    const moves = [];
    const traces = [];
    restore(state);
    for (let style; moves.length < 25; traces.push(trace())) {
      if (moves.length % 5 === 0) style = new Style(controls);
      moves.push(style.next());
      await perform(moves.at(-1));
    }
    await from(state, []);
    for (const [at, move] of moves.entries()) {
      await perform(move);
      if (trace() !== traces[at]) return false;
    }
  }
  return true;
}

// Finds the functions that can be left out of frames that nobody sees, without any change to how the game goes on.
async function findPainters(state, controls) {
  const moves = [];
  restore(state);
  for (let style; moves.length < 30;) {
    if (moves.length % 5 === 0) style = new Style(controls);
    moves.push(style.next());
    await perform(moves.at(-1));
  }
  const outcome = async () => {
    await from(state, moves.flat());
    return [picture(), numbersHash(), world.errors, frameCallbacks.size].join();
  };

  const expected = await outcome();
  const calls = new Int32Array(skippable.length);
  // A function that was never called has not been shown to be harmless.
  window.__spikeSkips = new Proxy(skipped, { get: (_, painter) => void calls[painter]++ });
  await outcome();
  window.__spikeSkips = skipped;
  const called = [...calls.keys()].filter(painter => calls[painter] >= moves.length);
  for (const painter of called) skippable[painter] = 1;
  if (await outcome() === expected) return;

  skippable.fill(0);
  for (const painter of called.slice(0, MOST_PAINTERS_TRIED)) {
    skippable[painter] = 1;
    skippable[painter] = await outcome() === expected;
  }
}

// The moves that get past the title: each must bring much of the game's code to life that was not running before.
async function findOpening(referee) {
  const keys = config.isTouch ? [] : [...ARROWS, ...WASD];
  const steer = keys.flatMap(key => [keyAction(key, true), wait(12), keyAction(key, false)]);
  const liveliness = async (state, move) => {
    await from(state, [...move, wait(20)]);
    const { isPaused, isLost } = referee.look();
    ran.fill(0);
    await perform([...steer, wait(200), ...steer]);
    const alive = covered();
    await perform(clickAt(middleOfStage()));
    return isPaused || isLost || world.hasLeft ? -1 : alive;
  };

  const opening = [wait(30)];
  await perform(opening);
  referee.noteOpening();
  for (let depth = 0; depth < MOST_TITLE_SCREENS; depth++) {
    const state = save();
    const moves = startingMoves();
    const prompts = startPrompts();
    const before = await liveliness(state, []);
    let best = null;
    let most = before * 1.15 + 2;
    for (const move of moves) {
      let alive = await liveliness(state, move);
      await from(state, [...move, wait(20)]);
      if (alive >= 0 && startPrompts() < prompts) alive += 1000;  // a start button that goes away has done its job
      if (alive > most) {
        best = move;
        most = alive * 1.05;
      }
    }
    await from(state, best ? [...best, wait(6)] : []);
    if (!best) break;
    opening.push(...best, wait(6));
  }
  referee.noteOpening();
  return opening;
}

function startPrompts() {
  return linesOnScreen().filter(line => line.length < 60 && STARTS.test(line) && !ASIDE.test(line)).length;
}

// Every number that the game keeps, down to the fields of its objects' objects, by its path.
function numbers() {
  const found = new Map();
  const seen = new Set();
  const visit = (path, name, read, depth) => {
    const value = valueOf(read);
    if (typeof value === 'number') found.set(path, { path, name, read, value });
    if (depth === DEEPEST_NUMBER || found.size > MOST_NUMBERS || !isData(value) || seen.has(value)) return;
    if (typeof window.p5 === 'function' && value instanceof p5) return;  // it notes all input, whatever the game takes
    if (value === window.Phaser) return;  // its constants would crowd out the game's own numbers
    seen.add(value);
    const keys = Array.isArray(value) || ArrayBuffer.isView(value) ? ['0', '1'] : Object.keys(value).slice(0, 80);
    for (const key of keys) {
      waiting.push([`${path}.${key}`, key.replace('$private_', ''), () => read()[key], depth + 1]);
    }
  };
  const waiting = allScopes().flatMap((scope, number) =>
    namesIn(scope).map((name, at) => [`${number}:${name}`, name, () => scope.read(at), 0]));
  for (const each of waiting) visit(...each);
  return found;
}

function numbersHash() {
  return [...numbers().values()].reduce((hash, { value }) => mixed(hash, value * 64 | 0), 0);
}

function readerOf(number) {
  return () => +valueOf(number.read) || 0;
}

function variableNamed(pattern) {
  const number = [...numbers().values()].find(({ name }) => pattern.test(name));
  return number && readerOf(number);
}

// The path of the y that goes with an x, going by its name.
function pathOfY(pathOfX) {
  return pathOfX
    .replace(/x$/, 'y').replace(/X$/, 'Y')
    .replace(/col(umn)?$/, 'row').replace(/Col$/, 'Row').replace(/\bc$/, 'r')
    .replace(/0$/, '1');
}

// A move to the left and one to the right, or null if the game is not steered.
function sidewaysMoves(controls) {
  const held = key => [keyAction(key, true), wait(20), keyAction(key, false)];
  if (!config.isTouch) return controls.steers ? controls.directions[0].slice(0, 2).map(held) : null;
  const labelled = pattern => [...targetsInDocument(), ...targetsOnCanvases()].find(target => pattern.test(target[2]));
  const [x, y] = middleOfStage();
  const points = [labelled(/^(left|[◀←⬅<◄])/i) ?? [x / 3, y], labelled(/^(right|[▶→➡>►])\W*$/i) ?? [5 * x / 3, y]];
  return points.map(point => [fingerAt(point), wait(20), fingerAt(null)]);
}

// The player is at the x that Right raises above what Left makes it, and at the y that goes with that.
async function findPlayer(moments, moveLeft, moveRight) {
  const votes = new Map();
  for (const state of moments) {
    const after = async move => {
      await from(state, [...move, wait(4)]);
      return numbers();
    };
    const leftward = await after(moveLeft);
    const rightward = await after(moveRight);
    for (const [path, number] of rightward) {
      const isInArray = number.name === '0';
      const isPlace = PLACE_NAME.test(isInArray ? path : number.name);
      const isSpeed = SPEED_NAME.test(number.name) || /dir|vel|cam|particle/i.test(path);
      if (isPlace && !isSpeed && number.value > leftward.get(path)?.value) {
        const weight = isInArray ? 0.5 : 1;
        votes.set(path, { number, all: rightward, count: (votes.get(path)?.count ?? 0) + weight });
      }
    }
  }
  const [best] = [...votes.values()].sort((a, b) => b.count - a.count);
  if (!best) return null;
  const y = best.all.get(pathOfY(best.number.path));
  const isInPixels = max(Math.abs(best.number.value), y?.value ?? 0) > 40;
  const square = isInPixels ? { width: 20, height: 14 } : { width: 1, height: 1 };
  return { x: readerOf(best.number), y: y ? readerOf(y) : () => 0, hasY: !!y, ...square };
}

// Controls for a game that could not be surveyed: all that it listens for.
function guessedControls() {
  const hasKeys = !config.isTouch && listensFor('keydown', 'keyup', 'keypress');
  const hasMouse = listensFor('click', 'mousedown', 'pointerdown', 'mouseup', 'pointerup', 'dragstart');
  const hovers = !config.isTouch && listensFor('mousemove', 'pointermove');
  const { keys } = config.search;
  return {
    directions: WASD.every(key => keys.includes(key)) ? [ARROWS, WASD] : [ARROWS],
    buttons: ['Space'],
    rare: keys.filter(key => !WASD.includes(key)),
    steers: hasKeys,
    needsTaps: false,
    startShare: 0.05,
    mouseShare: hasKeys ? 0.4 * (hasMouse || hovers) : 1,
    clicks: true,
    hovers,
    touches: guessedTouches(),
  };
}

// The ways of touching that the game listens for. One that is listed twice is used twice as often.
function guessedTouches() {
  const ways = ['tap', 'tap'];
  if (listensFor('touchstart', 'pointerdown')) ways.push('hold', 'hold', 'swipe');
  if (listensFor('touchmove', 'pointermove')) ways.push('slide', 'swipe', 'drag');
  return ways;
}

// Tries each input at a few moments of play. What makes a difference to the game is used often, and the rest seldom.
async function findControls(moments, referee) {
  const guess = guessedControls();
  const effects = async makeMove => {
    const traces = [];
    for (const state of moments) {
      restore(state);
      const move = makeMove();
      const start = frame;
      await from(state, move);
      await pass(max(1, wait(60).frames - (frame - start)));
      if (referee.look().isPaused) return null;
      traces.push(mixed(picture(), numbersHash()));
    }
    return traces.join();
  };
  const ofHolding = (key, time) => effects(() => [keyAction(key, true), wait(time), keyAction(key, false)]);
  const still = await effects(() => []);
  const byKey = new Map();
  for (const key of new Set([...ARROWS, 'Space', ...config.search.keys])) {
    byKey.set(key, guess.steers ? await ofHolding(key, 20) : still);
  }

  const works = key => byKey.get(key) && byKey.get(key) !== still;
  const isOwn = key => works(key) && [...byKey.keys()].find(other => byKey.get(other) === byKey.get(key)) === key;
  const directions = [ARROWS, WASD].filter(keys => keys.some(isOwn));
  const steers = directions.length > 0;
  const isOther = key => byKey.get(key) && !directions.flat().includes(key) && (isOwn(key) || !works(key));
  const isButton = key => (key === 'Space' && guess.steers) || (isOwn(key) && !['r', 'Enter', ...ARROWS].includes(key));
  const others = [...byKey.keys()].filter(isOther);
  const buttons = others.filter(isButton);

  const anyWorks = async makeMove => {
    for (let tries = 0; tries < 3; tries++) if (![still, null].includes(await effects(makeMove))) return true;
    return false;
  };
  const hovers = guess.hovers && await anyWorks(() => [{ kind: 'hover', point: anyPoint() }]);
  const clicks = await anyWorks(() => clickAt(anyTarget()));
  const touches = [];
  for (const way of config.isTouch ? guess.touches : []) {
    const style = () => Object.assign(new Style({ ...guess, startShare: 0, touches: [way] }), { patience: 0 });
    if (await anyWorks(() => style().next())) touches.push(way, way, way);
  }
  const hasKeys = steers || buttons.some(works) || touches.length > 0;
  let mouseShare = clicks || hovers ? 0.4 : 0.01;
  if (!hasKeys) mouseShare = guess.steers && !clicks ? 0.5 : 0.97;

  const [[left, right] = ARROWS] = directions;
  const ignoresHolding = async key => await ofHolding(key, 40) === byKey.get(key);
  const needsTaps = steers && await ignoresHolding(left) && await ignoresHolding(right);
  return {
    directions: steers ? directions : guess.directions,
    buttons,
    rare: others.filter(key => !buttons.includes(key) && !ARROWS.includes(key) && key !== 'r'),
    steers,
    needsTaps,
    mouseShare,
    clicks: clicks || !hovers,
    hovers,
    touches: [...touches, ...guess.touches],
    startShare: hasKeys || clicks ? 0.004 : 0.05,
    responds: hasKeys || clicks || hovers,
  };
}

// Lets the game run with no input, to learn what it shows anyway. Returns a few moments of it.
async function idle(start, referee) {
  const moments = [start];
  restore(start);
  for (let half = 1; half <= 2 * IDLE_SECONDS; half++) {
    await perform([wait(30)]);
    await breathe();
    if (!referee.noteIdle()) break;
    if (half === 3 || half === 9) moments.push(save());
  }
  return moments;
}
