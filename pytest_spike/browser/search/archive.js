// The states that are worth going on from.
//
// A track follows one measure of progress: the score, or how often a branch of the game's code has run. It has a tier
// for each value of that measure, and a tier has a state for each place that the player has got to.

const MOST_OBJECTS = 700_000;  // in all saved states together, which the page's memory limit allows
const TIERS_KEPT = 120;
const TIERS_IN_PLAY = 24;
const PICKS_IN_A_SWEEP = 5;
const FAILURES_OF_A_DEAD_END = 9;
const MOST_RIVALS = 24;
const SHARE_OF_EARLIEST = 0.15;
const WEAR_OF_A_VISIT = 0.1;
const SHARE_LEFT_BY_THINNING = 0.7;
const PICKS_UNTIL_STUCK = 60;
const TIERS_WORTH_A_SWEEP = 15;
const SHARE_OF_BEST_TIER = 0.55;

// The states that share one value of a measure, with a cell for each place.
class Tier {
  cells = new Map();
  list = [];
  earliest = null;

  constructor(value) {
    this.value = value;
  }

  // An earlier arrival is better, since games grow harder and timers run out. One that led nowhere gives way to any.
  wants(place) {
    const cell = this.cells.get(place);
    if (!cell) return true;
    cell.visits++;
    if (frame < this.earliest.frame || cell.failures >= FAILURES_OF_A_DEAD_END) return true;
    return frame < cell.node.frame - 2 * config.fps;
  }

  add(place, node) {
    if (!this.earliest || node.frame < this.earliest.frame) this.earliest = node;
    const cell = this.cells.get(place);
    if (cell) {
      cell.node = node;
      cell.failures = 0;
      return;
    }
    this.list.push({ place, node, tries: 0, visits: 0, failures: 0 });
    this.cells.set(place, this.list.at(-1));
  }

  // The least worn of a few.
  pick() {
    if (this.value && chance(SHARE_OF_EARLIEST)) return { node: this.earliest, failures: 0 };
    const wear = cell => cell.tries + WEAR_OF_A_VISIT * cell.visits;
    let best = anyOf(this.list);
    for (let rivals = Math.min(MOST_RIVALS, this.list.length); rivals > 0; rivals--) {
      const cell = anyOf(this.list);
      if (wear(cell) < wear(best)) best = cell;
    }
    best.tries++;
    best.failures++;
    return best;
  }

  // Frees memory by dropping the cells that have been tried most.
  thin() {
    const kept = Math.ceil(this.list.length * SHARE_LEFT_BY_THINNING);
    this.list = this.list.sort((a, b) => a.tries - b.tries).slice(0, kept);
    this.cells = new Map(this.list.map(cell => [cell.place, cell]));
  }
}

// Follows one measure of progress, and chooses which of its states to go on from.
class Track {
  tiers = [];  // the best first
  stale = 0;  // picks since it last got further
  fired = 0;
  #swept = { picks: 0, value: -Infinity, frame: -Infinity, node: null };
  lead = null;  // a quicker way to a tier, which is followed up at once

  // `patience` is for how many frames after its first state a tier takes more.
  constructor(measure, patience = Infinity) {
    this.measure = measure;
    this.patience = patience;
  }

  get best() {
    return this.tiers[0]?.value ?? -Infinity;
  }

  wants(value, place) {
    const tier = this.tiers.find(each => each.value === value);
    if (!tier) return value > (this.tiers[TIERS_KEPT - 1]?.value ?? -Infinity);
    if (frame > tier.earliest.frame + this.patience) return false;
    return tier.wants(place);
  }

  // Returns whether it is progress.
  add(value, place, node) {
    const isFurther = value > this.best;
    if (isFurther) this.stale = floor(this.stale / 2);
    let tier = this.tiers.find(each => each.value === value);
    if (!tier) {
      tier = new Tier(value);
      this.tiers = [...this.tiers, tier].sort((a, b) => b.value - a.value).slice(0, TIERS_KEPT);
    }
    const isQuicker = tier.earliest?.frame > node.frame + config.fps / 2;
    if (isQuicker) this.lead = { node, tries: 2, failures: 0 };
    tier.add(place, node);
    return isFurther || isQuicker;
  }

  // The best tier may be doomed already, so the longer it leads nowhere, the further back the search goes.
  pick() {
    if (this.lead && this.lead.tries-- > 0) return this.lead;
    this.stale++;
    const isStuck = this.stale > PICKS_UNTIL_STUCK && this.tiers.length > TIERS_WORTH_A_SWEEP;
    if (isStuck && chance(0.6)) return this.#sweep();
    if (chance(SHARE_OF_BEST_TIER)) return this.tiers[0].pick();
    const deepest = Math.min(this.tiers.length - 1, TIERS_IN_PLAY, this.stale / 6);
    return this.tiers[roll(1 + deepest)].pick();
  }

  // Goes up through all the tiers, looking for a quicker way from each to the next. It wins races against the clock.
  #sweep() {
    if (this.#swept.picks++ % PICKS_IN_A_SWEEP === 0) {
      const { frame: last } = this.#swept;
      const later = this.tiers.filter(tier => tier.value > this.#swept.value);
      const next = later.findLast(tier => tier.earliest.frame > last + config.fps / 2) ?? this.tiers.at(-1);
      const isAscending = next.value > this.#swept.value;
      const beatsNext = tier => tier.earliest.frame <= next.earliest.frame && tier.value > next.value;
      const soon = (isAscending && later.find(beatsNext)) || next;
      Object.assign(this.#swept, { value: soon.value, frame: soon.earliest.frame, node: soon.earliest });
    }
    return { node: this.#swept.node, failures: 0 };
  }
}

// All the tracks of one search. It shares the tries out among them, and keeps them within the memory limit.
class Archive {
  places = new Track(() => 0);
  boards = new Track(() => 0);  // the pictures of a game that waits for each move
  branches = new Map();
  #added = 0;

  constructor(scoreOf, board) {
    this.score = new Track(scoreOf);
    this.order = board && new Track(() => board.order());
  }

  trackOf(branch) {
    if (!this.branches.has(branch)) this.branches.set(branch, new Track(() => ran[branch], 60 * config.fps));
    return this.branches.get(branch);
  }

  // A branch that seldom runs, and that goes with a good score, is more likely to mean progress.
  #anyBranch() {
    const tracks = [...this.branches.values()].filter(track => track.tiers.length);
    const merit = track => (0.3 + max(0, track.tiers[0].earliest.score) / max(1, this.score.best)) ** 2;
    const weights = tracks.map(track => merit(track) / (2 + track.best) / (1 + track.stale / 100));
    let luck = roll(1e6) / 1e6 * weights.reduce((sum, weight) => sum + weight, 0);
    return tracks.find((_, at) => (luck -= weights[at]) <= 0);
  }

  pickTrack() {
    if (this.order && chance(0.7)) return this.order;
    if (this.boards.tiers[0]?.list.length > 1 && chance(0.3)) return this.boards;
    if (this.score.tiers.length > 1 && chance(0.45)) return this.score;
    const branchShare = this.places.tiers[0].list.length > 40 ? 0.5 : 0.85;
    if (!chance(branchShare)) return this.places;
    return this.#anyBranch() ?? this.places;
  }

  // Counts a state that was kept, and thins the tracks out when they hold too much.
  note(node) {
    this.#added += node.state.size;
    if (this.#added < MOST_OBJECTS / 4) return;
    this.#added = 0;
    const tracks = [this.places, this.boards, this.score, this.order, ...this.branches.values()].filter(Boolean);
    for (let kept = 40; kept >= 2; kept = floor(kept * 0.75)) {
      const tiers = tracks.flatMap(track => track.tiers);
      const nodes = new Set(tiers.flatMap(tier => [tier.earliest, ...tier.list.map(cell => cell.node)]));
      if ([...nodes].reduce((size, each) => size + each.state.size, 0) < MOST_OBJECTS) return;
      for (const track of this.branches.values()) track.tiers.splice(Math.ceil(kept / 8));
      for (const track of tracks) track.tiers.slice(kept > 10 ? 2 : 0).forEach(tier => tier.thin());
    }
  }
}
