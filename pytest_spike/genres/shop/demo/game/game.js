fetch('design.json').then(response => response.json()).then(design => {
  const $ = id => document.getElementById(id);
  const { startCoins, targetCoins, rent, rentEvery } = design.economy;
  const picture = id => drawItem(design.items.find(item => item.id === id));
  const boxOf = element => { const r = element.getBoundingClientRect(); return [r.left, r.top, r.width, r.height]; };
  const add = (parent, tag, className, innerHTML = '') =>
    $(parent).appendChild(Object.assign(document.createElement(tag), { className, innerHTML }));
  const show = (element, html) => { if (element.shown !== html) element.innerHTML = element.shown = html; };
  let state, lifted = -1, lastFrame = null;

  function newGame() {
    state = { phase: 'playing', time: 0, coins: startCoins, rentsPaid: 0, served: 0,
      board: Array(design.cells).fill(null), slots: slots.map((_, i) => ({ order: null, until: i * 0.4 })) };
  }

  function buy(supply) {
    const cell = state.board.indexOf(null);
    if (state.phase !== 'playing' || cell < 0 || state.coins < supply.cost) return;
    state.coins -= supply.cost;
    state.board[cell] = supply.item;
  }

  function merge(from, to) {
    if (state.phase !== 'playing' || from === to) return;
    const a = state.board[from], b = state.board[to];
    const recipe = design.recipes.find(({ inputs: [x, y] }) => (x === a && y === b) || (x === b && y === a));
    [state.board[from], state.board[to]] = recipe ? [null, recipe.output] : [b, a];
  }

  function without(order) {
    const board = [...state.board];
    for (const item of order.requires) {
      if (!board.includes(item)) return null;
      board[board.indexOf(item)] = null;
    }
    return board;
  }

  function serve(slot) {
    const board = state.phase === 'playing' && slot.order && without(slot.order);
    if (!board) return;
    state.board = board;
    state.coins += slot.order.reward;
    state.served++;
    Object.assign(slot, { order: null, until: state.time + 1 });
    if (state.coins >= targetCoins) state.phase = 'won';
  }

  function advance(seconds) {
    state.time += seconds;
    while (state.time >= (state.rentsPaid + 1) * rentEvery) {
      if (state.coins < rent) { state.phase = 'lost'; return; }
      state.coins -= rent;
      state.rentsPaid++;
    }
    for (const slot of state.slots.filter(slot => state.time >= slot.until)) {
      slot.order = slot.order ? null : design.orders[Math.floor(Math.random() * design.orders.length)];
      slot.until = state.time + (slot.order ? slot.order.patience : 1);
    }
  }

  function draw() {
    show($('coins'), `${state.coins} 金币`);
    show($('rent'), `${Math.max(0, Math.ceil((state.rentsPaid + 1) * rentEvery - state.time))} 秒后交租 ${rent}`);
    cells.forEach((cell, i) => {
      if (cell.item !== state.board[i]) show(cell, (cell.item = state.board[i]) ? picture(cell.item) : '');
      cell.classList.toggle('lifted', i === lifted);
    });
    state.slots.forEach(({ order, until }, i) => {
      if (slots[i].order !== order) {
        slots[i].order = order;
        show(slots[i], order ? `<h3>${order.name}<b>+${order.reward}</b></h3><div class="wants">${order.requires.map(picture).join('')}</div><div class="bar"></div>` : '');
      }
      slots[i].classList.toggle('ready', Boolean(order && without(order)));
      if (order) slots[i].lastChild.style.transform = `scaleX(${((until - state.time) / order.patience).toFixed(2)})`;
    });
    $('end').hidden = state.phase === 'playing';
    if (state.phase === 'playing') return;
    show($('result'), state.phase === 'won' ? '恭喜，生意兴隆！' : '交不起房租，倒闭了');
    show($('summary'), `营业 ${Math.floor(state.time)} 秒，完成 ${state.served} 单`);
  }

  function frame(now) {
    if (state.phase === 'playing' && lastFrame !== null) advance((now - lastFrame) / 1000);
    lastFrame = now;
    draw();
    requestAnimationFrame(frame);
  }

  const cells = Array.from({ length: design.cells }, () => add('board', 'div', 'cell'));
  const slots = Array.from({ length: design.orderSlots }, () => add('orders', 'div', 'order'));
  const supplies = design.supplies.map(supply => add('supplies', 'div', 'supply', `${picture(supply.item)}<b>${supply.cost} 金币</b>`));
  const follow = event => Object.assign($('held').style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
  for (const { inputs: [a, b], output } of design.recipes) add('book', 'p', '', `${picture(a)}+${picture(b)}=${picture(output)}`);
  supplies.forEach((element, i) => element.addEventListener('click', () => buy(design.supplies[i])));
  slots.forEach((element, i) => element.addEventListener('click', () => serve(state.slots[i])));
  cells.forEach((element, i) => element.addEventListener('pointerdown', event => {
    if (state.phase !== 'playing' || !state.board[i]) return;
    show($('held'), picture(state.board[lifted = i]));
    follow(event);
  }));
  addEventListener('pointermove', event => { if (lifted >= 0) follow(event); });
  addEventListener('pointerup', event => {
    const target = cells.indexOf(document.elementFromPoint(event.clientX, event.clientY));
    if (lifted >= 0 && target >= 0) merge(lifted, target);
    lifted = -1;
    show($('held'), '');
  });
  $('restart').addEventListener('click', newGame);
  $('title').textContent = document.title = design.title;
  $('goal').textContent = `目标 ${targetCoins}`;
  document.body.style.setProperty('--theme', design.colour);
  newGame();
  draw();
  requestAnimationFrame(frame);

  window.spike = {
    snapshot: () => ({
      phase: state.phase, time: state.time, coins: state.coins,
      cells: state.board.map((item, i) => ({ item, box: boxOf(cells[i]) })),
      supplies: design.supplies.map(({ item }, i) => ({ item, box: boxOf(supplies[i]) })),
      orders: state.slots.map(({ order, until }, i) => order && { id: order.id, left: until - state.time, box: boxOf(slots[i]) }),
      coinsBox: boxOf($('coins')),
      startBox: null,
      restartBox: state.phase === 'playing' ? null : boxOf($('restart')),
    }),
  };
});
