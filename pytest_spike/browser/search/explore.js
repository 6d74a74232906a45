// The search: go back to a promising state, play on at random for a few seconds, and keep what is new.

const MOVES_AT_ONCE = 28;
const MOVES_TO_OUTLIVE = 1;
const MOST_RUNS_OF_A_BRANCH = 400;
const FEW_RUNS = 10;
const HEAVY_PICTURE = 500;
const LONGEST_PLAY = 600 * config.fps;
const LONGEST_SHOWN = 120 * config.fps;
const MS_BETWEEN_BREATHS = 400;
const STROKES_IN_A_FRAME = 300;  // this and the next three: how many cost as much as one frame
const BRANCHES_IN_A_FRAME = 1500;
const COPIES_IN_A_FRAME = 25;
const EVENTS_IN_A_FRAME = 2;
const LONGEST_FALL = 300;  // below where the player starts
const SQUARES_IN_A_COLUMN = 4096;
const NEW_MOVES_IN_A_REPLAY = 200;
const SCORE_VARIABLE = /^(score|points|playerScore|p1Score|score1|leftScore)$/i;
const LIVES_VARIABLE = /^(lives|life|playerLives|livesLeft)$/i;

let branchesRun = 0;
let resume = null;
let pause = null;
let breathedAt = 0;
let outcome = null;

// The work so far, in frames. One that is heavy counts as several, by what it did and never by the time that it took.
function spent() {
  const heaviness = Math.min(6 * framesRun, strokes / STROKES_IN_A_FRAME + branchesRun / BRANCHES_IN_A_FRAME);
  return framesRun + floor(heaviness + copied / COPIES_IN_A_FRAME + events / EVENTS_IN_A_FRAME);
}

// Lets the judge see that the page is alive.
async function breathe() {
  if (realNow() - breathedAt < MS_BETWEEN_BREATHS) return;
  await new NativePromise(go => { resume = go; pause(); });
}

function actionsOf(path) {
  const parts = [];
  for (let link = path; link; link = link.before) parts.push(link.actions);
  return parts.reverse().flat();
}

const isStopped = () => world.errors > 0 && !frameCallbacks.size && !timers.size;

// Searches a game that can be restored, and remembers the best attempt in case the goal is not reached.
class Explorer {
  best = { score: -Infinity, path: null, shown: null };
  extent = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  #isHeavy = false;  // then the picture is looked at less often
  #goodStyles = [];
  #before = ran.slice();
  #isCommon = new Uint8Array(ran.length);

  constructor(referee, controls, player, board, start, opening) {
    restore(start);
    Object.assign(this, { referee, controls, player, startFrame: frame, hadLoop: frameCallbacks.size > 0 });
    const scoreOf = this.#measureOfScore();
    this.livesOf = variableNamed(LIVES_VARIABLE) ?? (() => referee.look().lives);
    this.archive = new Archive(scoreOf, board);

    this.deaths = new Deaths();
    this.floor = (player?.y() ?? 0) + LONGEST_FALL;
    const root = { state: start, path: { actions: opening, before: null }, frame, score: 0 };
    for (const track of [this.archive.places, this.archive.score, this.archive.order]) {
      track?.add(track.measure(), this.#place(), root);
    }
    this.best.shown = root.path;
  }

  // A function that says how well a play is doing, for the goal that is sought.
  #measureOfScore() {
    const variable = variableNamed(SCORE_VARIABLE);
    if (config.search.goal === 'last') return () => floor((frame - this.startFrame) / config.fps);
    if (config.search.goal === 'score') return () => this.#earnedScore();
    return variable ?? (() => this.referee.look().scores['labelled 0'] ?? 0);
  }

  // The highest score on the screen, leaving out bare numbers that show with no input too.
  #earnedScore() {
    const isEarned = ([name]) => !(name.startsWith('bare') && this.referee.idleScore(name) > 0);
    const earned = Object.entries(this.referee.look().scores).filter(isEarned);
    return max(0, ...earned.map(([, value]) => value));
  }

  // A play that only has to last must not steer round an error that stops the game.
  #hasLasted() {
    const { goal, lastFrames } = config.search;
    return goal === 'last' && (frame - this.startFrame >= lastFrames || (this.hadLoop && isStopped()));
  }

  #hasFallenOut() {
    if (!this.player || this.player.y() <= this.floor) return false;
    const heights = [...world.pens.keys()].map(pen => pen.canvas.height);
    return this.player.y() > 1.1 * max(900, ...heights);
  }

  // The square of a grid that the player is in, as one number.
  #place() {
    if (!this.player) return 0;
    const { x, y, width, height } = this.player;
    const square = (value, side) => Math.round(Math.min(max(value, -60 * side), 2000 * side) / side);
    return square(x(), width) * SQUARES_IN_A_COLUMN + square(y(), height);
  }

  // The tracks whose branch ran in the last move, more often than on any path so far.
  #furtherBranches() {
    const further = [];
    const moves = (frame - this.startFrame) / 8;
    for (let branch = 0; branch < ran.length; branch++) {
      const times = ran[branch];
      if (times === this.#before[branch]) continue;
      branchesRun += times - this.#before[branch];
      this.#before[branch] = times;
      lastRan[branch] = frame;
      if (this.#isCommon[branch]) continue;
      if (times > MOST_RUNS_OF_A_BRANCH || times > 20 + moves / 4) {
        this.#isCommon[branch] = 1;
        this.archive.branches.delete(branch);
        continue;
      }
      const track = this.archive.trackOf(branch);
      track.fired++;
      if (times > track.best) further.push(track);
    }
    return further;
  }

  // Where the present state would be kept: each is a track, a value and a place.
  #openings(picked, further, isLastMove, isStill) {
    const { places, boards, score, order } = this.archive;
    const place = this.#place();
    const found = further.map(track => [track, track.measure(), place]);
    const offer = (track, at) => {
      const value = track.measure();
      if (track.wants(value, at)) found.push([track, value, at]);
    };
    if (picked === score || score.measure() > score.best) offer(score, place);
    if (order && order.measure() > order.best && picked !== order) offer(order, place);
    if (picked !== score && picked !== boards) offer(picked, place);
    if (picked !== places && !places.tiers[0].cells.has(place)) offer(places, place);
    if (isStill && !boards.tiers[0]?.cells.has(picture())) offer(boards, picture());
    const mayTakeWaiting = isLastMove && !isStill && picked !== boards && picked !== places;
    if (mayTakeWaiting) offer(picked, `after ${floor(frame / config.fps / 3)}`);
    return found;
  }

  // Puts a state into the archive, once the player has outlived it.
  #keep({ node, style, openings, x, y }) {
    const isFurther = openings.some(([track, value]) => value > track.best && value <= FEW_RUNS);
    for (const [track, value, place] of openings) {
      const isProgress = track.add(value, place, node);
      if (isProgress && track === this.archive.score) this.#goodStyles = [...this.#goodStyles.slice(-20), style];
    }
    this.archive.note(node);
    const goesByHeight = this.player?.hasY && !this.archive.order;
    this.#noteAttempt(node, goesByHeight ? y < this.extent.top : isFurther);
    this.#widenExtent(x, y);
  }

  // Chooses the attempt to show: the best score, or until there is one, the play that got furthest.
  #noteAttempt(node, isFurthest) {
    const { best } = this;
    const isBetter = node.score > best.score || (isFurthest && best.score <= 0);
    if (isBetter && node.frame < LONGEST_SHOWN) best.shown = node.path;
    best.score = max(best.score, node.score);
  }

  #widenExtent(x, y) {
    const { extent } = this;
    extent.left = Math.min(extent.left, x);
    extent.right = max(extent.right, x);
    extent.top = Math.min(extent.top, y);
    extent.bottom = max(extent.bottom, y);
  }

  #isOver(seen) {
    if (seen.isLost || seen.isPaused || world.hasLeft) return true;
    return (this.hadLoop && isStopped()) || this.#hasFallenOut();
  }

  // Plays on from one state. Returns the path to the goal and its claim, if it gets there.
  async #playOn(track) {
    const cell = track.pick();
    const from = cell.node;
    const unproven = [];
    const style = new Style(this.controls, chance(0.6) && anyOf(this.#goodStyles));
    const sparesLives = spent() < 0.75 * config.search.frames || chance(0.7);
    restore(from.state);
    this.#before.set(ran);
    let { path } = from;
    let lives = this.livesOf();
    for (let move = 0; move < MOVES_AT_ONCE && frame < LONGEST_PLAY; move++) {
      const actions = style.next();
      const strokesBefore = strokes;
      isUnseen = this.#isHeavy && move % 4 !== 3;
      await perform(actions);
      if (!isUnseen) this.#isHeavy = strokes - strokesBefore > HEAVY_PICTURE && !this.controls.waits;
      isUnseen = false;
      path = { actions, before: path };
      let isStill = false;
      if (this.controls.waits && !world.held.length && !world.fingers.length) {
        const before = picture();
        const rest = [wait(3)];
        await perform(rest);
        path = { actions: rest, before: path };
        isStill = picture() === before;
      }

      const seen = this.referee.look();
      const claim = this.referee.claim(seen) ?? (this.#hasLasted() && {});
      if (claim) return { path, claim };
      const further = this.#furtherBranches();
      const hasLostALife = this.livesOf() < lives;
      if (hasLostALife) this.deaths.note();
      const isDown = config.search.goal !== 'lose' && sparesLives && (hasLostALife || this.deaths.isDying());
      if (isDown || this.#isOver(seen)) {
        cell.failures += 2;
        return null;
      }
      lives = this.livesOf();

      const openings = this.#openings(track, further, move === MOVES_AT_ONCE - MOVES_TO_OUTLIVE - 1, isStill);
      if (openings.length && move < MOVES_AT_ONCE - MOVES_TO_OUTLIVE) {
        const node = { state: save(), path, frame, score: this.archive.score.measure() };
        unproven.push({ move, node, style, openings, x: this.player?.x(), y: this.player?.y() });
      }
      const provenUpTo = isStill ? move : move - MOVES_TO_OUTLIVE;
      while (unproven[0]?.move <= provenUpTo) this.#keep(unproven.shift());
    }
    return null;
  }

  async run(frames) {
    while (spent() < frames) {
      const found = await this.#playOn(this.archive.pickTrack());
      if (found) return { actions: actionsOf(found.path), claim: found.claim };
      await breathe();
    }
    const hasExtent = this.player && Number.isFinite(this.extent.left);
    const extent = hasExtent ? { ...this.extent, hasY: this.player.hasY } : null;
    return { actions: actionsOf(this.best.shown), bestScore: this.best.score, extent };
  }
}

function prepare() {
  standIn();
  drawVeil(false);
  watchDocument();
  isStandingIn = !config.search.isExact;
  if (isStandingIn) skipTransitions();
  needs.spots = listensFor('click', 'mousedown', 'pointerdown', 'mouseup', 'pointerup', 'touchstart', 'touchend');
}

const nothingUsual = () => ({ opening: [], idle: [], level: 0, scores: [] });

// Whether the picture stands still while there is no input.
async function waitsForMoves(start) {
  await from(start, [wait(40)]);
  const before = picture();
  await perform([wait(7)]);
  return picture() === before && !needs.scene;
}

// The actions that reach the goal with no input after the opening, or null.
async function reachByWaiting(start, opening, referee) {
  await from(start, []);
  const actions = [...opening];
  for (let half = 0; half < 2 * IDLE_SECONDS && !world.hasLeft; half++) {
    actions.push(wait(30));
    await perform(actions.slice(-1));
    if (referee.claim(referee.look())) return actions;
  }
  return null;
}

// The quick search: survey the game, then explore it from saved states.
async function searchByRestoring() {
  prepare();
  const referee = new Referee(nothingUsual());
  const guess = guessedControls();
  referee.noteOpening();
  const atFirst = save();
  if (logicFollowsMotion || !await canRestore(atFirst, { ...guess, startShare: 0.2 })) return { cannotRestore: true };

  restore(atFirst);
  const opening = await findOpening(referee);
  const start = save();
  if (config.search.skipsPainting) await findPainters(start, { ...guess, startShare: 0 });
  const moments = await idle(start, referee);
  const controls = await findControls(moments, referee);
  if (needs.pixels || logicFollowsMotion || !await canRestore(start, controls)) return { cannotRestore: true, needsPixels: needs.pixels };

  // Nothing is seen of a WebGL picture, so a game whose variables are out of reach would only seem to be restored.
  if (needs.scene && !controls.responds) return { cannotRestore: true };

  const facts = { opening, controls };
  if (config.search.goal === 'lose' || config.search.goal === 'says') {
    const actions = await reachByWaiting(start, opening, referee);
    if (actions) return { ...facts, actions, claim: {} };
  }
  controls.waits = await waitsForMoves(start);
  const sideways = sidewaysMoves(controls);
  const player = sideways && await findPlayer(moments, ...sideways);
  const board = config.search.goal === 'last' ? null : await findBoard(start, controls);
  let { frames } = config.search;
  if (!controls.responds) frames = Math.min(frames, spent() + frames / 10);
  return { ...facts, ...await new Explorer(referee, controls, player, board, start, opening).run(frames) };
}

// Tries the starting moves, buttons first, until a prompt to start goes away.
async function getPastTitle(play, referee) {
  await play([wait(30)]);
  referee.noteOpening();
  const moves = startingMoves();
  const keys = moves.splice(0, config.isTouch ? 0 : 2);
  for (const move of [...moves.slice(0, -1), ...keys, moves.at(-1)]) {
    const prompts = startPrompts();
    if (prompts) await play([...move, wait(20)]);
    if (startPrompts() < prompts) break;
  }
  referee.noteOpening();
}

// One play of a freshly loaded game, for a game that cannot be restored. `memory` is what earlier plays have taught.
async function searchByReplaying(memory) {
  prepare();
  const { goal, lastFrames } = config.search;
  const startFrame = frame;
  memory ??= { dice, usual: nothingUsual(), opening: null, most: [], plays: [] };
  dice = memory.dice;
  const referee = new Referee(memory.usual);
  const moves = [];
  const play = async actions => {
    moves.push(actions);
    await perform(actions);
    await breathe();
    return referee.claim(referee.look()) ?? (goal === 'last' && frame - startFrame >= lastFrames && {});
  };

  const reached = claim => ({ opening: memory.opening.flat(), actions: moves.flat(), claim });

  if (!memory.opening) {
    await getPastTitle(play, referee);
    memory.opening = [...moves];
    for (let half = 0; half < IDLE_SECONDS; half++) {
      const claim = await play([wait(30)]);
      if (claim && goal !== 'win' && goal !== 'score') return reached(claim);
      if (!referee.noteIdle()) break;
    }
    return { memory: { ...memory, dice }, opening: memory.opening.flat(), actions: memory.opening.flat() };
  }

  const earlier = chance(0.6) ? anyOf(memory.plays.slice(-8)) : null;
  const known = earlier?.slice(0, max(memory.opening.length, earlier.length - roll(6))) ?? memory.opening;
  const controls = { ...guessedControls(), startShare: 0.01 };
  let style = null;
  let furthest = null;
  for (let move = 0; move < known.length + NEW_MOVES_IN_A_REPLAY && frame < LONGEST_PLAY; move++) {
    if (!style || move % 12 === 0) style = new Style(controls);
    const claim = await play(known[move] ?? style.next());
    const seen = referee.look();
    if (claim) return reached(claim);
    if (seen.isLost || world.hasLeft) break;
    const measures = [seen.scores['labelled 0'] ?? 0, ...ran.map(times => Math.min(times, 8))];
    if (measures.some((value, at) => value > (memory.most[at] ?? 0))) furthest = moves.slice();
    memory.most = measures.map((value, at) => max(value, memory.most[at] ?? 0));
  }
  if (furthest) memory.plays = [...memory.plays.slice(-8), furthest];
  const actions = (memory.plays.at(-1) ?? memory.opening).flat();
  return { memory: { ...memory, dice }, opening: memory.opening.flat(), actions, bestScore: memory.most[0] };
}

// Begins the search, or lets it go on for a moment. Answers in JSON: null until there is an outcome.
async function search(memory) {
  breathedAt = realNow();
  await new NativePromise(paused => {
    pause = paused;
    if (resume) return resume();
    const searching = config.search.isExact ? searchByReplaying(memory) : searchByRestoring();
    return searching
      .then(found => { outcome = found; }, error => { outcome = { fault: describe(error) }; })
      .then(() => pause());
  });
  if (!outcome) return stringify(null);
  return stringify({ ...outcome, frames: framesRun, spent: spent(), needsPixels: needs.pixels, firstError });
}
