(async () => {
  const SPLASH_MS = 2000;
  const [design] = await Promise.all([fetch('design.json').then(r => r.json()), new Promise(done => setTimeout(done, SPLASH_MS))]);
  const { startCoins, targetCoins, rent, rentEvery } = design.economy;
  const svg = document.querySelector('svg'), $ = id => document.getElementById(id);

  // ---- Art: sweets either spin or pulse, for ever ----
  const SPIN = '<animateTransform attributeName="transform" type="rotate" from="0" to="360" dur="5s" repeatCount="indefinite"/>';
  const PULSE = '<animateTransform attributeName="transform" type="scale" values=".85;1.1;.85" dur="1.3s" repeatCount="indefinite"/>';
  const ART = {
    sugar: '<rect x="-20" y="-20" width="40" height="40" rx="5" fill="#fff" stroke="#8fa3c8" stroke-width="4"/>' + SPIN,
    cocoa: '<ellipse rx="28" ry="16" fill="#6b3a1e"/>' + SPIN,
    mint: '<path d="M0-28Q34 0 0 28Q-34 0 0-28" fill="#27b56f"/>' + PULSE,
    caramel: '<path d="M-30-14L30 14V-14L-30 14z" fill="#e09422"/><circle r="15" fill="#e09422"/>' + SPIN,
    truffle: '<circle r="25" fill="#38201a"/><circle r="8" fill="#f6c9a0"/>' + PULSE,
    drop: '<path d="M0-28L24 18H-24z" fill="#2fb8e6"/>' + PULSE,
    fudge: '<rect x="-26" y="-18" width="52" height="36" fill="#a8562a"/><path d="M-26 0h52" stroke="#ffe08a" stroke-width="8"/>' + PULSE,
    humbug: '<circle r="26" fill="#222"/><path d="M-24 0h48M0-24v48" stroke="#fff" stroke-width="9"/>' + SPIN,
    bonbon: '<path d="M0-30L9-9L30 0L9 9L0 30L-9 9L-30 0L-9-9z" fill="#f0308c"/>' + SPIN,
  };
  const sweet = (id, x, y, scale = 1) => `<g transform="translate(${x} ${y}) scale(${scale})"><g>${ART[id]}</g></g>`;
  const words = (x, y, content, size = 16, fill = '#3a1f4d') => `<text x="${x}" y="${y}" font-size="${size}" fill="${fill}">${content}</text>`;
  const plate = ([x, y, w, h], fill) => `<rect x="${x}" y="${y}" width="${w}" height="${h}" rx="12" fill="${fill}"/>`;

  function sprinkle() {
    const dot = document.createElementNS(svg.namespaceURI, 'circle');
    const look = { cx: Math.random() * 960, r: 2 + Math.random() * 4, fill: `hsl(${Math.random() * 360} 90% 70%)` };
    for (const key in look) dot.setAttribute(key, look[key]);
    dot.innerHTML = `<animate attributeName="cy" from="-10" to="650" begin="${-Math.random() * 9}s" dur="${5 + Math.random() * 6}s" repeatCount="indefinite"/>`;
    $('sprinkles').append(dot);
  }
  for (let i = 0; i < 40; i++) sprinkle();

  // ---- Layout ----
  const CELLS = Array.from({ length: design.cells }, (_, i) => [30 + i % 5 * 104, 84 + Math.floor(i / 5) * 104, 94, 94]);
  const JARS = design.supplies.map((_, i) => [30 + i * 174, 520, 162, 92]);
  const ORDER = [590, 84, 340, 150], COINS = [780, 18, 150, 48], AGAIN = [380, 360, 200, 56];
  const hit = ([x, y, w, h], e) => e.clientX >= x && e.clientX <= x + w && e.clientY >= y && e.clientY <= y + h;

  $('shop').innerHTML = words(170, 52, design.title, 28, '#fff')
    + CELLS.map((box, i) => plate(box, '#fde7f3e0') + `<g id="cell${i}"></g>`).join('')
    + design.supplies.map(({ item, cost }, i) => plate(JARS[i], '#d8f3ff')
      + sweet(item, JARS[i][0] + 42, 566) + words(JARS[i][0] + 116, 560, item) + words(JARS[i][0] + 116, 584, cost + 'c')).join('')
    + plate([590, 254, 340, 358], '#e9dcf5')
    + design.recipes.map((r, i) => [...r.inputs, r.output].map((id, k) => sweet(id, 660 + k * 100, 290 + i * 57, 0.7)).join('')
      + words(710, 296 + i * 57, '+') + words(810, 296 + i * 57, '=')).join('')
    + plate(ORDER, '#fff6d6') + plate(COINS, '#ffd84a') + '<g id="order"></g><g id="wait"></g><g id="coins"></g><g id="rent"></g>';

  // Unchanged markup is left alone, so that its animation carries on.
  const drawn = {};
  function layer(id, markup) { if (drawn[id] !== markup) $(id).innerHTML = drawn[id] = markup; }

  function draw() {
    state.board.forEach((item, i) => layer('cell' + i, item ? sweet(item, CELLS[i][0] + 47, CELLS[i][1] + 38) + words(CELLS[i][0] + 47, CELLS[i][1] + 87, item, 14) : ''));
    const { order } = state;
    layer('order', order ? words(760, 112, `${order.id} for ${order.reward}c`, 20) + order.requires.map((id, k) => sweet(id, 670 + k * 90, 152) + words(670 + k * 90, 200, id, 14)).join('') : '');
    layer('wait', order ? words(760, 222, Math.ceil(state.due - state.time) + ' s') : '');
    layer('coins', words(855, 52, state.coins + 'c', 28));
    layer('rent', words(560, 48, `Goal ${targetCoins}c. Rent ${rent}c in ${Math.ceil(rentEvery - state.time % rentEvery)} s`, 16, '#fff'));
    layer('ghost', grip ? sweet(state.board[grip.cell], 0, 0, 1.2) : '');
    layer('curtain', state.phase === 'playing' ? '' : plate([260, 200, 440, 240], '#ffffff')
      + words(480, 290, state.phase === 'won' ? 'Sweet victory!' : 'The spring ran down', 34) + plate(AGAIN, '#ff8fc7') + words(480, 395, 'Wind it up again'));
  }

  // ---- Rules ----
  const ticker = new Worker('ticker.js');
  let state, grip = null;

  function begin() {
    state = { phase: 'playing', time: 0, coins: startCoins, order: null, due: 0.5, board: CELLS.map(() => null) };
    state.origin = performance.now();
    state.nextRent = rentEvery;
    ticker.postMessage('start');
  }

  function finish(phase) {
    state.phase = phase;
    grip = null;
    ticker.postMessage('stop');
  }

  function step() {
    state.time = (performance.now() - state.origin) / 1000;
    while (state.time >= state.nextRent) {
      state.coins -= rent;
      state.nextRent += rentEvery;
      if (state.coins < 0) return finish('lost');
    }
    if (state.time < state.due) return;
    state.order = state.order ? null : design.orders[Math.floor(Math.random() * design.orders.length)];
    state.due = state.time + (state.order ? state.order.patience : 0.8);
  }
  ticker.onmessage = () => { if (state.phase === 'playing') step(); draw(); };

  function buy({ item, cost }) {
    const free = state.board.lastIndexOf(null);
    if (free < 0 || cost > state.coins) return;
    state.board[free] = item;
    state.coins -= cost;
  }

  function merge(from, to) {
    const { board } = state, key = pair => [...pair].sort().join('+');
    const recipe = design.recipes.find(r => key(r.inputs) === key([board[from], board[to]]));
    if (recipe) [board[from], board[to]] = [null, recipe.output];
    else [board[from], board[to]] = [board[to], board[from]];
  }

  function serve() {
    const { order, board } = state, taken = [];
    for (const id of order.requires) taken.push(board.findIndex((item, i) => item === id && !taken.includes(i)));
    if (taken.includes(-1)) return;
    taken.forEach(i => { board[i] = null; });
    state.coins += order.reward;
    Object.assign(state, { order: null, due: state.time + 0.8 });
    if (state.coins >= targetCoins) finish('won');
  }

  // ---- Pointer: captured for the length of a drag ----
  const follow = e => $('ghost').setAttribute('transform', `translate(${e.clientX} ${e.clientY})`);
  svg.onpointermove = e => { if (grip) follow(e); };
  svg.onpointerdown = e => {
    const cell = CELLS.findIndex(box => hit(box, e)), jar = JARS.findIndex(box => hit(box, e));
    if (state.phase !== 'playing') { if (hit(AGAIN, e)) begin(); }
    else if (jar >= 0) buy(design.supplies[jar]);
    else if (state.order && hit(ORDER, e)) serve();
    else if (state.board[cell]) {
      grip = { cell };
      svg.setPointerCapture(e.pointerId);
      follow(e);
    }
    draw();
  };
  svg.onpointerup = e => {
    const to = CELLS.findIndex(box => hit(box, e));
    if (grip && to >= 0 && to !== grip.cell) merge(grip.cell, to);
    grip = null;
  };
  svg.onlostpointercapture = () => { grip = null; draw(); };

  begin();
  draw();
  window.spike = {
    snapshot() {
      const { phase, time, coins, order } = state;
      if (phase !== 'playing') {
        return { phase, time, coins, cells: state.board.map(item => ({ item })), supplies: design.supplies.map(({ item }) => ({ item })),
          orders: [order && { id: order.id, left: Math.max(0, state.due - time) }], coinsBox: null, startBox: null, restartBox: [...AGAIN] };
      }
      return {
        phase, time, coins,
        cells: state.board.map((item, i) => ({ item, box: [...CELLS[i]] })),
        supplies: design.supplies.map(({ item }, i) => ({ item, box: [...JARS[i]] })),
        orders: [order && { id: order.id, left: state.due - time, box: [...ORDER] }],
        coinsBox: [...COINS], startBox: null, restartBox: null,
      };
    },
  };
})();
