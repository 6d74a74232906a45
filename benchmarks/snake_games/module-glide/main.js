import { Game } from './model.js';
import { canvas, draw } from './view.js';
const INTERVAL = 200;
const ARROWS = new Map([['ArrowUp', [0, -1]], ['ArrowDown', [0, 1]], ['ArrowLeft', [-1, 0]], ['ArrowRight', [1, 0]]]);
let game = new Game('ready'), steppedAt = 0, best = Number(localStorage.getItem('glide.best') ?? 0);

window.addEventListener('keydown', e => {
  if (e.code === 'Space' && game.phase !== 'playing') { game = new Game('playing'); steppedAt = performance.now(); }
  else if (ARROWS.has(e.code) && game.phase === 'playing') game.turn(ARROWS.get(e.code));
});
function loop(now) {
  while (game.phase === 'playing' && now - steppedAt >= INTERVAL) { steppedAt += INTERVAL; game.step(); }
  if (game.score > best) { best = game.score; localStorage.setItem('glide.best', best); }
  draw(game, Math.max(0, now - steppedAt) / INTERVAL, best);
  requestAnimationFrame(loop);
}
window.spike = {
  snapshot() {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    return { phase: game.phase, score: game.score, snake: game.snake.map(c => [...c]), food: [...game.food], board: [x, y, width, height] };
  }
};
loop(performance.now());
