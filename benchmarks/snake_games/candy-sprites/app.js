class CandySnake {
  static KEYS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

  constructor() {
    this.ui = Object.fromEntries(['tray', 'sweet', 'worm', 'score', 'best', 'intro', 'outro'].map(id => [id, document.getElementById(id)]));
    this.best = Number(localStorage.getItem('candy:best'));
    this.begin('ready');
    window.addEventListener('keydown', e => this.onKey(e));
    requestAnimationFrame(t => this.onFrame(t));
  }

  begin(phase) {
    this.phase = phase;
    this.parts = [5, 4, 3].map(col => ({ col, row: 7 }));
    this.velocity = [1, 0];
    this.score = 0;
    this.nextMove = performance.now() + 200;
    this.moveSweet();
    this.render();
  }

  moveSweet() {
    const taken = new Set(this.parts.map(p => p.row * 20 + p.col));
    const spots = [...Array(300).keys()].filter(n => !taken.has(n));
    const pick = spots[Math.floor(Math.random() * spots.length)] ?? 0;
    this.sweet = { col: pick % 20, row: Math.floor(pick / 20) };
  }

  onKey(e) {
    if (e.key === ' ' && this.phase !== 'playing') return this.begin('playing');
    const v = CandySnake.KEYS[e.key];
    if (!v || this.phase !== 'playing') return;
    const [head, neck] = this.parts;
    if (head.col + v[0] !== neck.col || head.row + v[1] !== neck.row) this.velocity = v;
  }

  onFrame(time) {
    while (this.phase === 'playing' && time >= this.nextMove) {
      this.nextMove += 200;
      this.crawl();
      this.render();
    }
    requestAnimationFrame(t => this.onFrame(t));
  }

  crawl() {
    const col = this.parts[0].col + this.velocity[0], row = this.parts[0].row + this.velocity[1];
    const bitten = this.parts.slice(0, -1).some(p => p.col === col && p.row === row);
    if (bitten || col < 0 || col >= 20 || row < 0 || row >= 15) return this.finish();
    this.parts.unshift({ col, row });
    if (col === this.sweet.col && row === this.sweet.row) {
      this.score++;
      this.moveSweet();
    } else this.parts.pop();
  }

  finish() {
    this.phase = 'over';
    this.best = Math.max(this.best, this.score);
    localStorage.setItem('candy:best', this.best);
  }

  render() {
    const { worm, sweet, score, best, intro, outro } = this.ui;
    const place = (node, p) => { node.style.transform = `translate(${p.col * 32}px, ${p.row * 32}px)`; };
    while (worm.children.length > this.parts.length) worm.lastChild.remove();
    while (worm.children.length < this.parts.length) worm.appendChild(document.createElement('div')).className = 'piece';
    this.parts.forEach((p, i) => place(worm.children[i], p));
    place(sweet, this.sweet);
    score.textContent = this.score;
    best.textContent = this.best;
    intro.classList.toggle('open', this.phase === 'ready');
    outro.classList.toggle('open', this.phase === 'over');
  }

  snapshot() {
    const r = this.ui.tray.getBoundingClientRect(), pair = p => [p.col, p.row];
    return { phase: this.phase, score: this.score, snake: this.parts.map(pair), food: pair(this.sweet), board: [r.x, r.y, r.width, r.height] };
  }
}

const app = new CandySnake();
window.spike = { snapshot: () => app.snapshot() };
