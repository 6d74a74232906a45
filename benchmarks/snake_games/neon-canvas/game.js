const ctx = document.getElementById('view').getContext('2d');
const COLS = 20, ROWS = 15, CELL = 36, LEFT = 120, TOP = 70, STEP = 200;
const DIRS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const stars = Array.from({ length: 50 }, () => [Math.random() * 960, Math.random() * 640, 1 + Math.random() * 2]);
const same = (a, b) => a[0] === b[0] && a[1] === b[1];
let phase = 'ready', best = Number(localStorage.getItem('neon-best')) || 0;
let snake, dir, queue, food, score, acc, last = performance.now();

function reset() {
  snake = [[5, 7], [4, 7], [3, 7]];
  dir = DIRS.ArrowRight;
  queue = [];
  score = 0;
  acc = 0;
  placeFood();
}
function placeFood() {
  const free = [];
  for (let y = 0; y < ROWS; y++)
    for (let x = 0; x < COLS; x++) if (!snake.some(c => same(c, [x, y]))) free.push([x, y]);
  if (free.length) food = free[Math.floor(Math.random() * free.length)];
}
function step() {
  if (queue.length) dir = queue.shift();
  const head = [snake[0][0] + dir[0], snake[0][1] + dir[1]];
  const wall = head[0] < 0 || head[0] >= COLS || head[1] < 0 || head[1] >= ROWS;
  if (wall || snake.slice(0, -1).some(c => same(c, head))) {
    phase = 'over';
    best = Math.max(best, score);
    localStorage.setItem('neon-best', best);
    return;
  }
  snake.unshift(head);
  if (same(head, food)) { score++; placeFood(); } else snake.pop();
}
addEventListener('keydown', e => {
  const turn = DIRS[e.code];
  if (turn || e.code === 'Space') e.preventDefault();
  if (e.code === 'Space' && phase !== 'playing') { reset(); last = performance.now(); phase = 'playing'; }
  if (!turn || phase !== 'playing' || queue.length >= 2) return;
  const prev = queue[queue.length - 1] || dir;
  if (!same(turn, prev) && !same(turn, [-prev[0], -prev[1]])) queue.push(turn);
});

function label(text, x, y, size, align, color) {
  ctx.save();
  ctx.font = `bold ${size}px sans-serif`;
  ctx.textAlign = align;
  ctx.fillStyle = ctx.shadowColor = color;
  ctx.shadowBlur = 10;
  ctx.fillText(text, x, y);
  ctx.restore();
}
function draw(t) {
  const sky = ctx.createLinearGradient(0, 0, 960, 640);
  sky.addColorStop(0, `hsl(${250 + 30 * Math.sin(t / 2000)}, 60%, 14%)`);
  sky.addColorStop(1, `hsl(${210 + 30 * Math.cos(t / 3000)}, 70%, 8%)`);
  ctx.fillStyle = sky;
  ctx.fillRect(0, 0, 960, 640);
  ctx.fillStyle = 'rgba(255,255,255,.5)';
  for (const [x, y, s] of stars) ctx.fillRect((x + t * s / 90) % 960, y, s, s);
  ctx.fillStyle = 'rgba(0,0,10,.45)';
  ctx.fillRect(LEFT, TOP, COLS * CELL, ROWS * CELL);
  ctx.strokeStyle = '#3fd8ff';
  ctx.lineWidth = 2;
  ctx.strokeRect(LEFT - 1, TOP - 1, COLS * CELL + 2, ROWS * CELL + 2);
  ctx.fillStyle = '#ff3d9a';
  ctx.beginPath();
  ctx.arc(LEFT + (food[0] + .5) * CELL, TOP + (food[1] + .5) * CELL, 12 + 2 * Math.sin(t / 160), 0, Math.PI * 2);
  ctx.fill();
  snake.forEach(([x, y], i) => {
    ctx.fillStyle = `hsl(${130 + 60 * i / snake.length}, 100%, ${i ? 48 : 70}%)`;
    ctx.beginPath();
    ctx.roundRect(LEFT + x * CELL + 2, TOP + y * CELL + 2, CELL - 4, CELL - 4, 9);
    ctx.fill();
  });
  if (phase !== 'playing') {
    ctx.fillStyle = 'rgba(0,0,0,.55)';
    ctx.fillRect(LEFT, TOP, COLS * CELL, ROWS * CELL);
    label(phase === 'over' ? 'GAME OVER' : 'NEON SNAKE', 480, 260, 54, 'center', '#ffe14d');
    label('Press Space to play', 480, 305, 22, 'center', '#fff');
  }
  label(`Score ${score}`, LEFT, 48, 26, 'left', '#8dffcb');
  label(`Best ${best}`, 840, 48, 26, 'right', '#9fe3ff');
}
function frame() {
  const now = performance.now();
  if (phase === 'playing') acc += now - last;
  last = now;
  while (phase === 'playing' && acc >= STEP) { acc -= STEP; step(); }
  draw(now);
  requestAnimationFrame(frame);
}
reset();
window.spike = {
  snapshot: () => ({ phase, score, snake: snake.map(c => [...c]), food: [...food], board: [LEFT, TOP, COLS * CELL, ROWS * CELL] })
};
frame();
