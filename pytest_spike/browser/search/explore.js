// The search: go back to a promising state, play on at random for a few seconds, and keep what is new.

const MOVES_AT_ONCE = 28, MOVES_TO_OUTLIVE = 1, MOST_RUNS_OF_A_BRANCH = 400, FEW_RUNS = 10, HEAVY_PICTURE = 500;
const LONGEST_PLAY = 600 * config.fps, LONGEST_SHOWN = 120 * config.fps;
let branchesRun = 0, resume = null, pause = null, breathedAt = 0, outcome = null;

// The work so far, in frames. One that is heavy counts as several, by what it did and never by the time that it took.
function spent() {
  return framesRun + floor(Math.min(6 * framesRun, strokes / 300 + branchesRun / 1500) + copied / 25 + events / 2);
}

// Lets the judge see that the page is alive.
async function breathe() {
  if (realNow() - breathedAt < 400) return;
  await new NativePromise(go => { resume = go; pause(); });
}

function actionsOf(path) {
  const parts = [];
  for (let link = path; link; link = link.before) parts.push(link.actions);
  return parts.reverse().flat();
}

const isStopped = () => world.errors > 0 && !frameCallbacks.size && !timers.size;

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
    const score = variableNamed(/^(score|points|playerScore|p1Score|score1|leftScore)$/i);
    const shownScore = () => { const { scores } = referee.look(); return scores['labelled 0'] ?? 0; };
    const pastIdle = () => max(0, ...Object.entries(referee.look().scores).map(([name, value]) => (referee.idleScore(name) > 0 && name.startsWith('bare') ? 0 : value)));
    const lives = variableNamed(/^(lives|life|playerLives|livesLeft)$/i);
    this.livesOf = lives ?? (() => referee.look().lives);
    this.archive = new Archive({ last: () => floor((frame - this.startFrame) / config.fps), score: pastIdle }[config.search.goal] ?? score ?? shownScore, board);

    this.deaths = new Deaths();
    this.floor = (player?.y() ?? 0) + 300;
    const root = { state: start, path: { actions: opening, before: null }, frame, score: 0 };
    for (const track of [this.archive.places, this.archive.score, this.archive.order]) track?.add(track.measure(), this.#place(), root);
    this.best.shown = root.path;
  }

  // A play that only has to last must not steer round an error that stops the game.
  #hasLasted() {
    const { goal, lastFrames } = config.search;
    return goal === 'last' && (frame - this.startFrame >= lastFrames || (this.hadLoop && isStopped()));
  }

  #hasFallenOut() {
    return !!this.player && this.player.y() > this.floor && this.player.y() > 1.1 * max(900, ...[...world.pens.keys()].map(pen => pen.canvas.height));
  }

  #place() {
    if (!this.player) return 0;
    const { x, y, width, height } = this.player, square = (value, side) => Math.round(Math.min(max(value, -60 * side), 2000 * side) / side);
    return square(x(), width) * 4096 + square(y(), height);
  }

  // The tracks whose branch ran in the last move, more often than on any path so far.
  #furtherBranches() {
    const further = [], moves = (frame - this.startFrame) / 8;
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
    const { places, boards, score, order } = this.archive, place = this.#place();
    const found = further.map(track => [track, track.measure(), place]);
    const offer = (track, at) => { const value = track.measure(); if (track.wants(value, at)) found.push([track, value, at]); };
    if (picked === score || score.measure() > score.best) offer(score, place);
    if (order && order.measure() > order.best && picked !== order) offer(order, place);
    if (picked !== score && picked !== boards) offer(picked, place);
    if (picked !== places && !places.tiers[0].cells.has(place)) offer(places, place);
    if (isStill && !boards.tiers[0]?.cells.has(picture())) offer(boards, picture());
    if (isLastMove && !isStill && picked !== boards && picked !== places) offer(picked, `after ${floor(frame / config.fps / 3)}`);  // it may take waiting
    return found;
  }

  #keep({ node, style, openings, x, y }) {
    const { score } = node;
    const isFurther = openings.some(([track, value]) => value > track.best && value <= FEW_RUNS);
    for (const [track, value, place] of openings) {
      if (track.add(value, place, node) && track === this.archive.score) this.#goodStyles = [...this.#goodStyles.slice(-20), style];
    }
    this.archive.note(node);
    const { best, extent } = this, isHigher = (this.player?.hasY && !this.archive.order ? y < extent.top : isFurther) && best.score <= 0;
    if (node.frame < LONGEST_SHOWN && (score > best.score || isHigher)) best.shown = node.path;
    best.score = max(best.score, score);
    Object.assign(extent, { left: Math.min(extent.left, x), right: max(extent.right, x), top: Math.min(extent.top, y), bottom: max(extent.bottom, y) });
  }

  // Plays on from one state. Returns the path to the goal and its claim, if it gets there.
  async #playOn(track) {
    const cell = track.pick(), from = cell.node, unproven = [];
    const style = new Style(this.controls, chance(0.6) && anyOf(this.#goodStyles));
    const sparesLives = spent() < 0.75 * config.search.frames || chance(0.7);
    restore(from.state);
    this.#before.set(ran);
    let { path } = from, lives = this.livesOf();
    for (let move = 0; move < MOVES_AT_ONCE && frame < LONGEST_PLAY; move++) {
      const actions = style.next();
      const strokesBefore = strokes;
      isUnseen = this.#isHeavy && move % 4 !== 3;
      await perform(actions);
      if (!isUnseen) this.#isHeavy = strokes - strokesBefore > HEAVY_PICTURE && !this.controls.waits;
      isUnseen = false;
      path = { actions, before: path };
      let isStill = false;
      if (this.controls.waits && !world.held.length) {
        const before = picture(), rest = [wait(3)];
        await perform(rest);
        path = { actions: rest, before: path };
        isStill = picture() === before;
      }

      const seen = this.referee.look();
      const claim = this.referee.claim(seen) ?? (this.#hasLasted() && {});
      if (claim) return { path, claim };
      const further = this.#furtherBranches(), hasLostALife = this.livesOf() < lives;
      if (hasLostALife) this.deaths.note();
      const isDown = config.search.goal !== 'lose' && sparesLives && (hasLostALife || this.deaths.isDying());
      if (seen.isLost || seen.isPaused || world.hasLeft || isDown || (this.hadLoop && isStopped()) || this.#hasFallenOut()) {
        cell.failures += 2;
        return null;
      }
      lives = this.livesOf();

      const openings = this.#openings(track, further, move === MOVES_AT_ONCE - MOVES_TO_OUTLIVE - 1, isStill);
      if (openings.length && move < MOVES_AT_ONCE - MOVES_TO_OUTLIVE) {
        const node = { state: save(), path, frame, score: this.archive.score.measure() };
        unproven.push({ move, node, style, openings, x: this.player?.x(), y: this.player?.y() });
      }
      while (unproven[0]?.move <= move - (isStill ? 0 : MOVES_TO_OUTLIVE)) this.#keep(unproven.shift());
    }
    return null;
  }

  async run(frames) {
    while (spent() < frames) {
      const found = await this.#playOn(this.archive.pickTrack());
      if (found) return { actions: actionsOf(found.path), claim: found.claim };
      await breathe();
    }
    const extent = this.player && { ...this.extent, hasY: this.player.hasY };
    return { actions: actionsOf(this.best.shown), bestScore: this.best.score, extent: Number.isFinite(extent?.left) ? extent : null };
  }
}

function prepare() {
  standIn();
  drawVeil(false);
  watchDocument();
  if (!config.search.isExact) skipTransitions();
  needs.spots = listensFor('click', 'mousedown', 'pointerdown', 'mouseup', 'pointerup');
}

const nothingUsual = () => ({ opening: [], idle: [], level: 0, scores: [] });

// Whether the picture stands still while there is no input.
async function waitsForMoves(start) {
  await from(start, [wait(40)]);
  const before = picture();
  await perform([wait(7)]);
  return picture() === before && !needs.scene;
}

async function searchByRestoring() {
  prepare();
  const referee = new Referee(nothingUsual()), guess = guessedControls();
  referee.noteOpening();
  const atFirst = save();
  if (logicFollowsMotion || !await canRestore(atFirst, { ...guess, startShare: 0.2 })) return { cannotRestore: true };

  restore(atFirst);
  const opening = await findOpening(referee), start = save();
  if (config.search.skipsPainting) await findPainters(start, { ...guess, startShare: 0 });
  const moments = await idle(start, referee), controls = await findControls(moments, referee);
  if (needs.pixels || !await canRestore(start, controls)) return { cannotRestore: true, needsPixels: needs.pixels };

  const facts = { opening, controls };
  if (config.search.goal === 'lose' || config.search.goal === 'says') {
    await from(start, []);
    for (const actions = [...opening]; actions.length < opening.length + 2 * IDLE_SECONDS && !world.hasLeft;) {
      actions.push(wait(30));
      await perform(actions.slice(-1));
      if (referee.claim(referee.look())) return { ...facts, actions, claim: {} };
    }
  }
  controls.waits = await waitsForMoves(start);
  const player = controls.steers ? await findPlayer(moments, controls.directions[0]) : null;
  const board = config.search.goal === 'last' ? null : await findBoard(start, controls);
  const frames = controls.responds ? config.search.frames : Math.min(config.search.frames, spent() + config.search.frames / 10);
  return { ...facts, ...await new Explorer(referee, controls, player, board, start, opening).run(frames) };
}

// One play of a freshly loaded game, for a game that cannot be restored. `memory` is what the plays so far have taught.
async function searchByReplaying(memory) {
  prepare();
  const { goal, lastFrames } = config.search, startFrame = frame;
  memory ??= { dice, usual: nothingUsual(), opening: null, most: [], plays: [] };
  dice = memory.dice;
  const referee = new Referee(memory.usual), moves = [];
  const play = async actions => {
    moves.push(actions);
    await perform(actions);
    await breathe();
    return referee.claim(referee.look()) ?? (goal === 'last' && frame - startFrame >= lastFrames && {});
  };

  if (!memory.opening) {
    await play([wait(30)]);
    referee.noteOpening();
    const starts = startingMoves();
    for (const move of [...starts.slice(2, -1), ...starts.slice(0, 2), starts.at(-1)]) {
      const prompts = startPrompts();
      if (prompts) await play([...move, wait(20)]);
      if (startPrompts() < prompts) break;
    }
    referee.noteOpening();
    memory.opening = [...moves];
    for (let half = 0; half < IDLE_SECONDS; half++) {
      const claim = await play([wait(30)]);
      if (claim && goal !== 'win' && goal !== 'score') return { opening: memory.opening.flat(), actions: moves.flat(), claim };
      if (!referee.noteIdle()) break;
    }
    return { memory: { ...memory, dice }, opening: memory.opening.flat(), actions: memory.opening.flat() };
  }

  const earlier = chance(0.6) ? anyOf(memory.plays.slice(-8)) : null;
  const known = earlier?.slice(0, max(memory.opening.length, earlier.length - roll(6))) ?? memory.opening;
  const controls = { ...guessedControls(), startShare: 0.01 };
  let style = null, furthest = null;
  for (let move = 0; move < known.length + 200 && frame < LONGEST_PLAY; move++) {
    if (!style || move % 12 === 0) style = new Style(controls);
    const claim = await play(known[move] ?? style.next()), seen = referee.look();
    if (claim) return { opening: memory.opening.flat(), actions: moves.flat(), claim };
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
    return searching.then(found => { outcome = found; }, error => { outcome = { fault: describe(error) }; }).then(() => pause());
  });
  return stringify(outcome && { ...outcome, frames: framesRun, spent: spent(), needsPixels: needs.pixels, firstError });
}
