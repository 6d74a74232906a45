import { COLS, ROWS } from './model.js';
const SIZE = 35, ratio = window.devicePixelRatio || 1;
export const canvas = document.getElementById('board');
canvas.width = COLS * SIZE * ratio;
canvas.height = ROWS * SIZE * ratio;
const g = canvas.getContext('2d');
g.scale(ratio, ratio);

function blob(x, y, radius, color) {
  g.fillStyle = color;
  g.beginPath();
  g.arc((x + 0.5) * SIZE, (y + 0.5) * SIZE, radius, 0, 2 * Math.PI);
  g.fill();
}
export function draw(game, progress, best) {
  g.fillStyle = '#1e293b';
  g.fillRect(0, 0, COLS * SIZE, ROWS * SIZE);
  blob(game.food[0], game.food[1], 11, '#fb923c');
  // Each segment glides into its cell in the first half of the step, then rests there.
  const behind = (1 - Math.min(1, progress * 2)) ** 3;
  game.snake.forEach(([x, y], i) => {
    const [px, py] = game.previous[i] ?? [x, y];
    blob(x + (px - x) * behind, y + (py - y) * behind, i ? 15 : 17, i ? '#2dd4bf' : '#99f6e4');
  });
  const status = { ready: 'Press Space', playing: '', over: 'Game over\nPress Space' }[game.phase];
  document.getElementById('score').textContent = `Score: ${game.score}`;
  document.getElementById('best').textContent = `Best: ${best}`;
  document.getElementById('status').textContent = status;
}
