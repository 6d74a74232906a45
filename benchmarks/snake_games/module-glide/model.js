export const COLS = 20, ROWS = 15;
const equal = (a, b) => a[0] === b[0] && a[1] === b[1];

export class Game {
  constructor(phase) {
    this.phase = phase;
    this.score = 0;
    this.snake = [[5, 7], [4, 7], [3, 7]];
    this.previous = this.snake;
    this.dir = [1, 0];
    this.turns = [];
    this.dropFood();
  }
  dropFood() {
    do this.food = [Math.floor(Math.random() * COLS), Math.floor(Math.random() * ROWS)];
    while (this.snake.length < COLS * ROWS && this.snake.some(c => equal(c, this.food)));
  }
  turn(next) {
    const from = this.turns.at(-1) ?? this.dir;
    const sideways = next[0] * from[0] + next[1] * from[1] === 0;
    if (sideways && this.turns.length < 3) this.turns.push(next);
  }
  step() {
    this.dir = this.turns.shift() ?? this.dir;
    this.previous = this.snake;
    const head = this.snake[0].map((v, i) => v + this.dir[i]);
    const ate = equal(head, this.food);
    const body = ate ? this.snake : this.snake.slice(0, -1);
    const outside = head[0] < 0 || head[1] < 0 || head[0] >= COLS || head[1] >= ROWS;
    if (outside || body.some(c => equal(c, head))) { this.phase = 'over'; return; }
    this.snake = [head, ...body];
    if (ate) { this.score += 1; this.dropFood(); }
  }
}
