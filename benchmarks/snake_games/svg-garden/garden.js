(function () {
  'use strict';
  const UNIT = 18, DELAY = 200;
  const VECTOR = { Up: [0, -1], Down: [0, 1], Left: [-1, 0], Right: [1, 0] };
  const OPPOSITE = { Up: 'Down', Down: 'Up', Left: 'Right', Right: 'Left' };
  const el = id => document.getElementById(id);
  const mid = n => (n + 0.5) * UNIT;
  const has = (list, [x, y]) => list.some(c => c[0] === x && c[1] === y);
  const saved = JSON.parse(localStorage.getItem('garden')) || { best: 0 };
  let game = fresh('ready'), due = 0;

  function fresh(phase) {
    const snake = [[5, 7], [4, 7], [3, 7]];
    return { phase, snake, score: 0, facing: 'Right', wanted: 'Right', food: sow(snake) };
  }

  function sow(snake) {
    const all = Array.from({ length: 300 }, (_, i) => [i % 20, Math.floor(i / 20)]);
    const free = all.filter(c => !has(snake, c));
    return free[Math.floor(Math.random() * free.length)] || snake[0];
  }

  function schedule() {
    due += DELAY;
    setTimeout(advance, Math.max(0, due - performance.now()));
  }

  function advance() {
    game.facing = game.wanted;
    const [dx, dy] = VECTOR[game.facing];
    const x = game.snake[0][0] + dx, y = game.snake[0][1] + dy;
    const eats = has([game.food], [x, y]);
    const rest = eats ? game.snake : game.snake.slice(0, -1);
    if (x < 0 || x > 19 || y < 0 || y > 14 || has(rest, [x, y])) {
      game.phase = 'over';
      saved.best = Math.max(saved.best, game.score);
      localStorage.setItem('garden', JSON.stringify(saved));
    } else {
      game.snake = [[x, y], ...rest];
      if (eats) {
        game.score++;
        game.food = sow(game.snake);
      }
      schedule();
    }
    paint();
  }

  function put(id, [x, y]) {
    el(id).setAttribute('cx', mid(x));
    el(id).setAttribute('cy', mid(y));
  }

  function paint() {
    el('body').setAttribute('points', game.snake.map(c => c.map(mid).join(',')).join(' '));
    put('head', game.snake[0]);
    put('food', game.food);
    el('score').textContent = 'Score ' + game.score;
    el('best').textContent = 'Best ' + Math.max(saved.best, game.score);
    el('hint').style.display = game.phase === 'ready' ? '' : 'none';
    el('end').setAttribute('visibility', game.phase === 'over' ? 'visible' : 'hidden');
  }

  window.addEventListener('keydown', event => {
    if (event.code === 'Space' && game.phase !== 'playing') {
      game = fresh('playing');
      due = performance.now();
      schedule();
      paint();
    } else if (event.key.startsWith('Arrow')) {
      event.preventDefault();
      const name = event.key.slice(5);
      if (name !== OPPOSITE[game.facing]) game.wanted = name;
    }
  });

  window.spike = {
    snapshot() {
      const box = el('field').getBoundingClientRect();
      const { phase, score, snake, food } = structuredClone(game);
      return { phase, score, snake, food, board: [box.x, box.y, box.width, box.height] };
    }
  };
  paint();
})();
