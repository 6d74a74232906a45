// The moves that the search tries. None is quicker than a person's: about 7 key presses or 3 clicks a second.

const ARROWS = ['ArrowLeft', 'ArrowRight', 'ArrowUp', 'ArrowDown'];
const WASD = ['a', 'd', 'w', 's'];
const STARTS =
  /\b(start|play|begin|go|new game|continue|next|easy|ok|launch|(1|one) ?player|single)\b|开始|进入|继续|下一|▶/i;
const ASIDE = new RegExp(
  'restart|new game|pause|reset|again|retry|mute|sound|music|setting|option|help|how to|about|menu|quit|undo|hint|skip'
  + '|暂停|重|声音|音效|设置|帮助',
  'i',
);
const HABITS = ['usesMouse', 'usesKeys', 'persistence', 'acting', 'tapping', 'patience', 'drags', 'touching'];

let dice = config.seed + 1;

// A whole number below `sides`, from the search's own generator, so that the game's is left alone.
function roll(sides) {
  dice = dice + 0x6d2b79f5 | 0;
  let x = imul(dice ^ dice >>> 15, dice | 1);
  x ^= x + imul(x ^ x >>> 7, x | 61);
  return floor(((x ^ x >>> 14) >>> 0) / 4294967296 * sides);
}
const chance = share => roll(10000) < share * 10000;
const anyOf = list => list[roll(list.length)];

// Times are given in sixtieths of a second.
const wait = time => ({ kind: 'wait', frames: max(1, Math.round(time * config.fps / 60)) });
const keyAction = (key, down) => ({ kind: 'key', key, down });
const tap = key => [keyAction(key, true), wait(5), keyAction(key, false), wait(3)];
const fingerAt = (point, finger = 0) => ({ kind: 'touch', finger, point: point && point.slice(0, 2) });
const lifting = () => world.fingers.map(({ id }) => fingerAt(null, id));

function clickAt([x, y]) {
  if (config.isTouch) return [fingerAt(null), fingerAt([x, y]), wait(4), fingerAt(null), wait(14)];
  return [{ kind: 'click', target: [x, y] }, wait(14)];
}

function swipe(start, end, time) {
  const at = share => fingerAt([0, 1].map(axis => Math.round(start[axis] + (end[axis] - start[axis]) * share)));
  return [fingerAt(null), ...[0, 1 / 3, 2 / 3, 1].flatMap(share => [at(share), wait(time / 4)]), fingerAt(null), wait(6)];
}

// A point of the screen at some distance from another, mostly straight across or down.
function pointBeside([x, y]) {
  const [across, down] = chance(0.85) ? anyOf([[1, 0], [-1, 0], [0, 1], [0, -1]]) : [roll(21) / 10 - 1, roll(21) / 10 - 1];
  const length = 50 + roll(90), within = (value, most) => Math.round(Math.min(max(value, 2), most - 2));
  return [within(x + across * length, innerWidth), within(y + down * length, innerHeight)];
}

function dragBetween(start, end) {
  return [{ kind: 'drag', path: [start.slice(0, 2), end.slice(0, 2)], is_slow: true }, wait(10)];
}

function middleOfStage() {
  const [x, y, width, height] = stage();
  return [Math.round(x + width / 2), Math.round(y + height / 2)];
}

function holding(keys) {
  const released = world.held.filter(key => !keys.includes(key)).map(key => keyAction(key, false));
  return [...released, ...keys.filter(key => !world.held.includes(key)).map(key => keyAction(key, true))];
}

function anyPoint() {
  const [x, y, width, height] = stage();
  return [Math.round(x) + roll(width), Math.round(y) + roll(height)];
}

function anyTarget() {
  const isInPlay = target => !ASIDE.test(target[2]);
  const inDocument = targetsInDocument().filter(isInPlay);
  const drawn = targetsOnCanvases();
  const hasCanvas = stage()[2] < innerWidth || world.pens.size > 0 || !!document.querySelector('canvas');
  if (inDocument.length && chance(hasCanvas ? 0.25 : 0.97)) return anyOf(inDocument);
  const spot = anyOf(drawn);
  return spot && isInPlay(spot) && chance(0.65) ? spot : anyPoint();
}

function takesDrags() {
  const current = currentPage();
  current.takesDrags ??=
    listensFor('dragstart') || (listensFor('mousedown', 'pointerdown') && listensFor('mouseup', 'pointerup'));
  return current.takesDrags;
}

// What a player would try on a title screen, or between levels.
function startingMoves() {
  const labelled = [...targetsInDocument(), ...targetsOnCanvases()].filter(target => target[2]);
  const starts = labelled.filter(target => STARTS.test(target[2]) && !/how to|auto/i.test(target[2]));
  const isOtherButton = target => target[3] && !starts.includes(target) && !ASIDE.test(target[2]);
  const others = targetsInDocument().filter(isOtherButton);
  const buttons = [...starts.slice(0, 4), ...(others.length <= 3 ? others : [])];
  const keys = config.isTouch ? [] : [tap('Enter'), tap('Space')];
  return [...keys, ...buttons.map(clickAt), clickAt(middleOfStage())];
}

// A way of playing for a few seconds. `controls` says what the game was seen to take. `like` is a way that did well.
class Style {
  constructor(controls, like = null) {
    this.controls = controls;
    this.usesMouse = chance(controls.mouseShare);
    this.usesKeys = !this.usesMouse || (controls.steers && chance(0.5));
    this.persistence = anyOf([0.3, 0.6, 0.75, 0.9]);
    this.acting = anyOf([0, 0.15, 0.4, 1, 1]);
    this.tapping = controls.needsTaps ? 0.9 : anyOf([0, 0, 0.2, 0.8]);
    this.patience = anyOf([0, 0, 0.15, 0.5]);
    this.drags = this.usesMouse && chance(0.6) && takesDrags();
    if (config.isTouch) this.touching = anyOf(controls.touches);
    for (const habit of like ? HABITS : []) {
      if (chance(0.85) || habit.startsWith('uses')) this[habit] = like[habit];
    }
    this.direction = [];
    this.isFresh = true;
  }

  #anyDirection([left, right, up, down]) {
    if (chance(this.patience)) return [];
    const diagonal = [anyOf([left, right]), anyOf([up, up, down])];
    return anyOf([[left], [left], [right], [right], [up], [up], [down], [], diagonal]);
  }

  // The keys to press in the next move, and those of them that stay down after it.
  #keys() {
    const { directions, buttons, rare } = this.controls;
    if (this.isFresh || !chance(this.persistence)) {
      this.direction = this.#anyDirection(anyOf(directions));
      this.taps = chance(this.tapping);
      this.holdsButton = chance(0.3);
    }
    const pressed = buttons.length && chance(this.acting) ? [anyOf(buttons)] : [];
    if (rare.length && chance(0.03)) pressed.push(anyOf(rare));
    const all = [...new Set([...this.direction, ...pressed])];
    return [all, all.filter(key => (pressed.includes(key) ? this.holdsButton : !this.taps))];
  }

  #mouse() {
    const { clicks, hovers } = this.controls;
    const drags = this.drags;
    if (chance(this.patience)) return [wait(anyOf([12, 30]))];
    if (drags && chance(0.8)) return dragBetween(anyTarget(), chance(0.5) ? anyTarget() : anyPoint());
    if (hovers && chance(clicks ? 0.3 : 0.95)) return [{ kind: 'hover', point: anyPoint() }, wait(12 + roll(20))];
    if (!this.target || !chance(this.persistence / 2)) this.target = anyTarget();
    return clickAt(this.target);
  }

  // A tap, a swipe, or a finger that stays down while it slides or while another taps.
  #touch() {
    const way = chance(0.9) ? this.touching : anyOf(this.controls.touches);
    const isDown = world.fingers.some(({ id }) => id === 0);
    const goesOn = this.target && chance(this.persistence);
    if (chance(this.patience)) return [...lifting(), wait(anyOf([12, 30]))];
    if (way === 'swipe') {
      const start = chance(0.5) ? middleOfStage() : anyTarget();
      return swipe(start, pointBeside(start), 8);
    }
    if (way === 'drag') return swipe(anyTarget(), chance(0.5) ? anyTarget() : anyPoint(), 20);
    if (way === 'tap') return clickAt(this.target = goesOn && chance(0.5) ? this.target : anyTarget());
    if (isDown && goesOn) {
      const isBusy = way === 'hold' && chance(this.acting / 2);
      return isBusy ? [fingerAt(anyTarget(), 1), wait(6), fingerAt(null, 1), wait(10)] : [wait(6 + roll(7))];
    }
    if (isDown && way === 'slide') return [fingerAt(chance(0.5) ? anyPoint() : pointBeside(world.fingers[0].point)), wait(12)];
    this.target = anyTarget();
    return [...lifting(), wait(4), fingerAt(this.target), wait(12)];
  }

  next() {
    if (chance(this.controls.startShare)) return [...holding([]), ...anyOf(startingMoves())];
    if (config.isTouch) return this.#touch();
    const [pressed, kept] = this.usesKeys ? this.#keys() : [[], []];
    this.isFresh = false;
    if (this.usesMouse) return [...holding(pressed), ...this.#mouse()];

    const actions = holding(pressed);
    const lifted = pressed.filter(key => !kept.includes(key));
    if (!lifted.length) return [...actions, wait(6 + roll(7))];
    return [...actions, wait(5), ...lifted.map(key => keyAction(key, false)), wait(3 + roll(3))];
  }
}
