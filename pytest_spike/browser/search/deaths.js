// Many games take a life only after an animation. The branch that begins it is known by always coming the same time
// before the loss, and a play that runs it can be given up at once.

const DEATHS_NEEDED = 8, LONGEST_DYING = 6 * config.fps, SAME_DELAY = config.fps / 2;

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
    ran.forEach((times, branch) => {
      const delay = frame - lastRan[branch];
      if (times - this.atStart[branch] !== 1 || delay > LONGEST_DYING) this.#delays.delete(branch);
      else this.#delays.set(branch, [...(this.#delays.get(branch) ?? []).slice(-DEATHS_NEEDED), [delay, frame]]);
    });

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
