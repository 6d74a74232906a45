import {PATH, Raider, Tower} from './units.js';
const COST = 40, WAVES = 3;
export class Game {
  #g; #phase = 'intro'; #s; #last = 0;
  constructor(canvas) {
    this.#g = canvas.getContext('2d'); this.#reset();
    canvas.addEventListener('click', e => this.#click(e.offsetX, e.offsetY));
    const loop = t => {
      if (this.#phase === 'battle') this.#update(Math.min(0.05, (t-this.#last)/1000));
      this.#last = t; this.#draw(); requestAnimationFrame(loop);
    };
    requestAnimationFrame(loop);
  }
  #reset() { this.#s = {gold:120, walls:5, wave:1, queue:5, timer:4, towers:[], raiders:[]}; }
  #click(px, py) {
    if (this.#phase !== 'battle') { this.#reset(); this.#phase = 'battle'; return; }
    const s = this.#s, x = Math.floor(px/80)*80+40, y = Math.floor(py/80)*80+40;
    const road = PATH.slice(1).some(([bx, by], i) => { const [ax, ay] = PATH[i]; return (x-ax)*(x-bx) <= 0 && (y-ay)*(y-by) <= 0; });
    if (py < 80 || road || s.gold < COST || s.towers.some(t => t.x === x && t.y === y)) return;
    s.gold -= COST; s.towers.push(new Tower(x, y));
  }
  #update(dt) {
    const s = this.#s;
    if (s.queue && (s.timer -= dt) <= 0) { s.raiders.push(new Raider(2 + s.wave*2)); s.queue--; s.timer = 0.9; }
    s.raiders.forEach(r => r.update(dt)); s.towers.forEach(t => t.update(dt, s.raiders));
    s.raiders = s.raiders.filter(r => { if (r.hp <= 0) s.gold += 12; else if (r.arrived) s.walls--; else return true; });
    if (s.walls <= 0) this.#phase = 'fallen';
    else if (!s.queue && !s.raiders.length) {
      if (s.wave === WAVES) this.#phase = 'held'; else { s.wave++; s.queue = 4 + s.wave; s.timer = 2; }
    }
  }
  #draw() {
    const g = this.#g, s = this.#s;
    const box = (c, ...r) => { g.fillStyle = c; g.fillRect(...r); };
    const line = (c, w, pts) => { g.strokeStyle = c; g.lineWidth = w; g.beginPath(); pts.forEach(p => g.lineTo(...p)); g.stroke(); };
    const say = (t, y, n) => { g.fillStyle = '#fff'; g.font = n + 'px serif'; g.textAlign = 'center'; g.fillText(t, 480, y); };
    for (let x = 0; x < 12; x++) for (let y = 1; y < 8; y++) box((x+y)%2 ? '#47793d' : '#4e8343', x*80, y*80, 80, 80);
    line('#c2a36b', 64, PATH); box('#889', 880, 150, 80, 100); box('#321', 880, 180, 24, 40);
    for (const t of s.towers) { box('#ccd', t.x-22, t.y-22, 44, 44); box('#35a', t.x-11, t.y-11, 22, 22); if (t.firing) line('#ff8', 3, [[t.x, t.y], [t.target.x, t.target.y]]); }
    for (const r of s.raiders) { box('#a22', r.x-12, r.y-12, 24, 24); box('#6f6', r.x-15, r.y-22, 30*r.hp/r.max, 4); }
    box('#222', 0, 0, 960, 80); say(`Gold ${s.gold}     Walls ${s.walls}     Wave ${s.wave}/${WAVES}     (Tower: ${COST} gold)`, 48, 26);
    if (this.#phase === 'battle') return;
    box('#000b', 0, 0, 960, 640);
    say({intro:'Last Keep', held:'The keep stands. Victory is yours!', fallen:'The keep has fallen'}[this.#phase], 280, 50);
    if (this.#phase === 'intro') say('Click the grass beside the road to build towers. Hold off three waves.', 335, 24);
    say(this.#phase === 'intro' ? 'Click to begin' : 'Click to defend it again', 390, 24);
  }
}
