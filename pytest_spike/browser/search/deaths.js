// Many games take a life only after an animation. The branch that begins it is known by always coming the same time
// before the loss, and a play that runs it can be given up at once.

const DEATHS_NEEDED = 8;
const LONGEST_DYING = 6 * config.fps;
const SAME_DELAY = config.fps / 2;

// Learns which branches mean that the player is dying.
class Deaths {
  #delays = new Map();
  #frames = [];
  #fatal = [];

  constructor() {
    this.atStart = ran.slice();
  }

  // A life has just been lost.
  note() {
    if (this.#fatal.length || this.#frames.includes(frame)) return;
    this.#frames = [...this.#frames.slice(-50), frame];
    this.#noteDelays();
    this.#findFatal();
  }

  // Records, for each branch that has run once and lately, how long before this loss it ran.
  #noteDelays() {
    ran.forEach((times, branch) => {
      const delay = frame - lastRan[branch];
      if (times - this.atStart[branch] !== 1 || delay > LONGEST_DYING) {
        this.#delays.delete(branch);
        return;
      }
      const earlier = this.#delays.get(branch) ?? [];
      this.#delays.set(branch, [...earlier.slice(-DEATHS_NEEDED), [delay, frame]]);
    });
  }

  #findFatal() {
    const spread = values => max(...values) - Math.min(...values);
    for (const [branch, seen] of this.#delays) {
      const delays = seen.map(([delay]) => delay);
      const isSteady = spread(delays) < SAME_DELAY && spread(seen.map(([, at]) => at)) > LONGEST_DYING;
      if (seen.length > DEATHS_NEEDED && isSteady && delays[0] > SAME_DELAY) this.#fatal.push(branch);
    }
  }

  isDying() {
    return this.#fatal.some(branch => ran[branch] > this.atStart[branch] && frame - lastRan[branch] < LONGEST_DYING);
  }
}
