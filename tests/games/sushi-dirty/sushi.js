'use strict';
fetch('design.json').then(reply => reply.json()).then(design => {
  const eco = design.economy, ids = design.items.map(item => item.id);
  const canvas = document.querySelector('canvas'), ctx = canvas.getContext('2d', { alpha: false });
  const dpr = window.devicePixelRatio || 1;
  canvas.width = Math.round(960 * dpr);
  canvas.height = Math.round(640 * dpr);
  ctx.scale(dpr, dpr);

  const cellBoxes = Array.from({ length: design.cells }, (_, i) => [200 + i % 6 * 76, 72 + Math.floor(i / 6) * 76, 72, 72]);
  const supplyBoxes = design.supplies.map((_, i) => [200 + i * 76, 540, 72, 88]);
  const slotBoxes = Array.from({ length: design.orderSlots }, (_, i) => [680, 72 + i * 116, 264, 106]);
  const COINS = [800, 14, 144, 42], RENT = [400, 14, 380, 42], BANNER = [130, 210, 700, 200], ALL = [0, 0, 960, 640];
  const inside = ([x, y, w, h], p) => p.x >= x && p.x < x + w && p.y >= y && p.y < y + h;
  const touches = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];

  // ---- Sprite sheet: six 64 px sprites to a row ----
  const S = 64, sheet = new OffscreenCanvas(6 * S * dpr, Math.ceil(ids.length / 6) * S * dpr), pen = sheet.getContext('2d');
  design.items.forEach((item, n) => {
    pen.setTransform(dpr, 0, 0, dpr, (n % 6 + 0.5) * S * dpr, (Math.floor(n / 6) + 0.5) * S * dpr);
    const sides = 3 + n % 5;
    pen.beginPath();
    for (let k = 0; k < sides; k++) pen.lineTo(22 * Math.sin(k * 2 * Math.PI / sides), -8 - 22 * Math.cos(k * 2 * Math.PI / sides));
    pen.fillStyle = `hsl(${n * 137 % 360} 65% 48%)`;
    pen.fill();
    Object.assign(pen, { fillStyle: '#1c2430', font: '11px sans-serif', textAlign: 'center' });
    pen.fillText(item.name, 0, 27);
  });
  function sprite(id, x, y) {
    const n = ids.indexOf(id), side = S * dpr;
    ctx.drawImage(sheet, n % 6 * side, Math.floor(n / 6) * side, side, side, x, y, S, S);
  }

  // ---- Painting: only the rectangles marked dirty ----
  let game, dirty = [], drag = null;
  const mark = box => dirty.push(box);
  const fill = (box, colour) => { ctx.fillStyle = colour; ctx.fillRect(...box); };
  function text(words, x, y, size, colour, textAlign = 'left') {
    Object.assign(ctx, { font: `${size}px sans-serif`, fillStyle: colour, textAlign }).fillText(words, x, y);
  }

  function paint(area) {
    ctx.save();
    ctx.beginPath();
    ctx.rect(...area);
    ctx.clip();
    fill(area, '#1d3349');
    const each = (boxes, draw) => boxes.forEach((box, i) => touches(box, area) && draw(box, i));
    text(design.title, 16, 44, 28, '#fff');
    each([[0, 72, 196, 460]], () => design.recipes.forEach((r, i) => text(`${r.inputs.join('+')} = ${r.output}`, 10, 92 + i * 37, 11, '#cfe0ee')));
    each([RENT], () => text(`Goal ${eco.targetCoins}. Rent ${eco.rent} in ${game.rentIn} s`, 410, 42, 17, '#cfe0ee'));
    each([COINS], box => { fill(box, '#f4c95d'); text(`¥ ${game.coins}`, 872, 44, 26, '#1c2430', 'center'); });
    each(cellBoxes, (box, i) => { fill(box, '#efe3c8'); if (game.board[i]) sprite(game.board[i], box[0] + 4, box[1] + 4); });
    each(supplyBoxes, (box, i) => {
      fill(box, '#cfe8e0');
      sprite(design.supplies[i].item, box[0] + 4, box[1] + 2);
      text(`¥ ${design.supplies[i].cost}`, box[0] + 36, box[1] + 82, 14, '#1c2430', 'center');
    });
    each(slotBoxes, (box, i) => {
      const { order, shown } = game.slots[i];
      fill(box, order ? '#fffdf6' : '#27425c');
      if (!order) return;
      text(`${order.id}: ¥ ${order.reward}`, box[0] + 10, box[1] + 22, 16, '#1c2430');
      text(`${shown} s`, box[0] + 254, box[1] + 22, 16, '#b3382c', 'right');
      order.requires.forEach((id, k) => sprite(id, box[0] + 10 + k * 72, box[1] + 34));
    });
    if (drag) sprite(drag.item, drag.box[0], drag.box[1]);
    if (game.phase !== 'playing') {
      fill(BANNER, game.phase === 'won' ? '#2c8a5b' : '#b3382c');
      text(game.phase === 'won' ? 'Master of the harbour!' : 'Closed for good', 480, 305, 44, '#fff', 'center');
      text('Click this banner to play again', 480, 360, 20, '#fff', 'center');
    }
    ctx.restore();
  }

  // ---- Rules ----
  function put(i, item) { game.board[i] = item; mark(cellBoxes[i]); }
  function earn(amount) { game.coins += amount; mark(COINS); }
  function vacate(i) { game.slots[i] = { order: null, at: game.time + 1 }; mark(slotBoxes[i]); }
  function end(phase) { game.phase = phase; letGo(); mark(BANNER); }
  function letGo() { if (drag) mark(drag.box); drag = null; }

  function buy({ item, cost }) {
    const free = game.board.indexOf(null);
    if (free < 0 || game.coins < cost) return;
    earn(-cost);
    put(free, item);
  }

  function merge(from, to) {
    const a = game.board[from], b = game.board[to];
    if (to < 0 || to === from) return;
    const recipe = design.recipes.find(({ inputs: [p, q] }) => (p === a && q === b) || (p === b && q === a));
    if (recipe) { put(from, null); put(to, recipe.output); }
    else if (!b) { put(from, null); put(to, a); }
  }

  function serve(i) {
    const { order } = game.slots[i], count = (list, id) => list.filter(other => other === id).length;
    if (!order || !order.requires.every(id => count(game.board, id) >= count(order.requires, id))) return;
    order.requires.forEach(id => put(game.board.indexOf(id), null));
    earn(order.reward);
    vacate(i);
    if (game.coins >= eco.targetCoins) end('won');
  }

  function advance(seconds) {
    game.time += seconds;
    while (game.time >= (game.rents + 1) * eco.rentEvery) {
      if (game.coins < eco.rent) return end('lost');
      game.rents++;
      earn(-eco.rent);
    }
    const rentIn = Math.ceil(eco.rentEvery - game.time % eco.rentEvery);
    if (rentIn !== game.rentIn) { game.rentIn = rentIn; mark(RENT); }
    game.slots.forEach((slot, i) => {
      if (game.time >= slot.at) {
        if (slot.order) return vacate(i);
        slot.order = design.orders[Math.floor(Math.random() * design.orders.length)];
        slot.at = game.time + slot.order.patience;
      }
      const shown = Math.ceil(slot.at - game.time);
      if (slot.order && shown !== slot.shown) { slot.shown = shown; mark(slotBoxes[i]); }
    });
  }

  // ---- Mouse: events only record its state, and each frame reads it ----
  const mouse = { x: 0, y: 0, down: false, wasDown: false };
  for (const type of ['pointerdown', 'pointermove', 'pointerup']) {
    addEventListener(type, e => Object.assign(mouse, { x: e.clientX, y: e.clientY, down: (e.buttons & 1) === 1 }));
  }
  function poll() {
    const under = boxes => boxes.findIndex(box => inside(box, mouse));
    const cell = under(cellBoxes), supply = under(supplyBoxes), slot = under(slotBoxes);
    if (mouse.down && !mouse.wasDown) {
      if (supply >= 0) buy(design.supplies[supply]);
      if (slot >= 0) serve(slot);
      if (game.board[cell]) drag = { cell, item: game.board[cell], box: cellBoxes[cell] };
    }
    mouse.wasDown = mouse.down;
    if (drag && mouse.down) {
      mark(drag.box);
      mark(drag.box = [Math.round(mouse.x) - S / 2, Math.round(mouse.y) - S / 2, S, S]);
    } else if (drag) {
      merge(drag.cell, cell);
      letGo();
    }
  }

  // The loop rests once the game is over, so the banner has its own listener.
  canvas.addEventListener('pointerdown', e => {
    if (game.phase !== 'playing' && inside(BANNER, e)) { mouse.wasDown = true; start(); }
  });

  let last;
  function frame(now) {
    advance((now - (last ?? now)) / 1000);
    last = now;
    if (game.phase === 'playing') poll();
    dirty.splice(0).forEach(paint);
    if (game.phase === 'playing') requestAnimationFrame(frame);
  }

  function start() {
    game = { phase: 'playing', time: 0, coins: eco.startCoins, rents: 0, board: cellBoxes.map(() => null) };
    game.slots = slotBoxes.map((_, i) => ({ order: null, at: i * 0.5 }));
    last = null;
    mark(ALL);
    requestAnimationFrame(frame);
  }

  start();
  window.spike = {
    snapshot: () => structuredClone({
      phase: game.phase, time: game.time, coins: game.coins,
      cells: game.board.map((item, i) => ({ item, box: cellBoxes[i] })),
      supplies: design.supplies.map(({ item }, i) => ({ item, box: supplyBoxes[i] })),
      orders: game.slots.map(({ order, at }, i) => order && { id: order.id, left: Math.max(0, at - game.time), box: slotBoxes[i] }),
      coinsBox: COINS,
      startBox: null,
      restartBox: game.phase === 'playing' ? null : BANNER,
    }),
  };
});
