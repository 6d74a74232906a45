const W = 20, H = 15;
const $ = id => document.getElementById(id);
const MOVES = { ArrowUp: { x: 0, y: -1 }, ArrowDown: { x: 0, y: 1 }, ArrowLeft: { x: -1, y: 0 }, ArrowRight: { x: 1, y: 0 } };
const cells = Array.from({ length: W * H }, () => $('grid').appendChild(document.createElement('div')));
let phase = 'ready', best = parseInt(localStorage.getItem('gridBest') || '0', 10);
let snake, heading, pending, food, score, timer;

const onSnake = p => snake.some(s => s.x === p.x && s.y === p.y);

function randomFood() {
  let p;
  do {
    p = { x: Math.floor(Math.random() * W), y: Math.floor(Math.random() * H) };
  } while (onSnake(p) && snake.length < W * H);
  return p;
}

function setup() {
  snake = [{ x: 5, y: 7 }, { x: 4, y: 7 }, { x: 3, y: 7 }];
  heading = pending = MOVES.ArrowRight;
  score = 0;
  food = randomFood();
}

function start() {
  setup();
  phase = 'playing';
  clearInterval(timer);
  timer = setInterval(tick, 200);
  render();
}

function tick() {
  if (phase !== 'playing') return;
  heading = pending;
  const head = { x: snake[0].x + heading.x, y: snake[0].y + heading.y };
  if (head.x < 0 || head.y < 0 || head.x >= W || head.y >= H || onSnake(head)) {
    phase = 'over';
    if (score > best) best = score;
    localStorage.setItem('gridBest', String(best));
  } else {
    snake.unshift(head);
    if (head.x === food.x && head.y === food.y) {
      score += 1;
      food = randomFood();
    } else {
      snake.pop();
    }
  }
  render();
}

function render() {
  const classes = cells.map(() => 'cell');
  classes[food.y * W + food.x] = 'cell food';
  snake.forEach((s, i) => { classes[s.y * W + s.x] = i ? 'cell snake' : 'cell head'; });
  cells.forEach((c, i) => { if (c.className !== classes[i]) c.className = classes[i]; });
  $('score').textContent = score;
  $('best').textContent = best;
  $('title').textContent = phase === 'over' ? 'Game Over' : 'Snake';
  $('overlay').hidden = phase === 'playing';
}

document.addEventListener('keydown', e => {
  if (e.key === ' ') {
    e.preventDefault();
    if (phase !== 'playing') start();
  }
  const move = MOVES[e.key];
  if (!move) return;
  e.preventDefault();
  if (move.x !== -heading.x || move.y !== -heading.y) pending = move;
});

window.spike = {
  snapshot() {
    const r = $('grid').getBoundingClientRect();
    return { phase, score, snake: snake.map(s => [s.x, s.y]), food: [food.x, food.y], board: [r.left, r.top, r.width, r.height] };
  }
};
setup();
render();
