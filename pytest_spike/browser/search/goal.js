// Tells from the claimed words whether the goal is reached. The patterns come from gates/goals.py.

const patterns = Object.fromEntries(
  Object.entries(config.search.patterns).map(([name, [source, flags]]) => [name, new RegExp(source, flags)]),
);
const numberIn = digits => +digits.replace(/,/g, '');

function levelIn(text) {
  return max(0, ...[...text.matchAll(patterns.level)].map(found => +found.slice(1).find(Boolean)));
}

// The numbers that may be a score: those with its label, or else those with none that rules it out.
function scoresIn(lines) {
  const labelled = [...lines.join('\n').matchAll(patterns.score)].map(found => numberIn(found.at(-1)));
  if (labelled.length) return Object.fromEntries(labelled.slice(0, 2).map((value, at) => [`labelled ${at}`, value]));
  const plain = lines.filter(line => line.length < 40).join('\n').replace(patterns.noScore, '');
  const bare = plain.match(/(?<![+\d.])\d[\d,]*/g) ?? [];
  return Object.fromEntries(bare.slice(0, 4).map((digits, at) => [`bare ${at}`, numberIn(digits)]));
}

// Reads the screen, and says when the goal is reached.
// `usual` is what is on the screen anyway: its lines, its highest level, and each score over time with no input.
class Referee {
  #text = null;
  #seen = null;

  constructor(usual) {
    this.usual = usual;
    this.#learn();
  }

  #learn() {
    this.opening = new Set(this.usual.opening);
    this.idle = new Set(this.usual.idle);
    this.#text = null;
  }

  // For the title screen and the first moment of play.
  noteOpening() {
    const lines = linesOnScreen();
    this.usual.opening.push(...lines);
    this.usual.level = max(this.usual.level, levelIn(lines.join('\n')));
    this.#learn();
  }

  // Returns whether the game goes on.
  noteIdle() {
    const { lines, scores, level, isLost } = this.look();
    const likeWins = lines.filter(line => patterns.won.test(line) || patterns.mayBeWon.test(line));
    this.usual.idle = [...new Set([...this.usual.idle, ...likeWins])];
    this.usual.level = max(this.usual.level, level);
    this.usual.scores.push([frame, scores]);
    this.#learn();
    return !isLost && !world.hasLeft;
  }

  idleScore(name) {
    const until = frame + 20 * config.fps;
    return max(0, ...this.usual.scores.filter(([at]) => at <= until).map(([, scores]) => scores[name] ?? 0));
  }

  look() {
    const lines = linesOnScreen();
    const text = lines.join('\n');
    if (text === this.#text) return this.#seen;
    const fresh = lines.filter(line => !this.opening.has(line));
    const told = fresh.filter(line => !patterns.instruction.test(line));
    const news = told.join('\n');
    const earned = told.filter(line => !this.idle.has(line)).join('\n');
    const isOver = patterns.lost.test(news);
    const isWon = patterns.won.test(earned) || (!isOver && patterns.mayBeWon.test(earned));
    this.#text = text;
    this.#seen = {
      lines, isWon, isLost: isOver && !isWon, isPaused: patterns.paused.test(news),
      level: levelIn(lines.filter(line => !patterns.instruction.test(line)).join('\n')), scores: scoresIn(lines),
      isSaid: !!patterns.said?.test(fresh.join('\n')), lives: +(patterns.lives.exec(text)?.[1] ?? NaN),
    };
    return this.#seen;
  }

  // What the replay must confirm, if the goal is reached. Rises of the score are kept in the game's state.
  claim(seen) {
    const { goal } = config.search;
    if (goal === 'win' && seen.isWon) return {};
    if (goal === 'win' && !seen.isLost && seen.level > max(1, this.usual.level)) return { number: seen.level };
    if (goal === 'lose' && seen.isLost) return {};
    if (goal === 'says' && seen.isSaid) return {};
    if (goal !== 'score') return null;

    for (const [name, value] of Object.entries(seen.scores)) {
      const rises = world.rises[name] ?? [];
      if (value <= rises.at(-1)?.value) continue;
      world.rises = { ...world.rises, [name]: [...rises.slice(-2), { frame, value }] };
      if (rises.length >= 2 && value > this.idleScore(name)) {
        return { number: value, frames: rises.slice(-2).map(rise => rise.frame) };
      }
    }
    return null;
  }
}
