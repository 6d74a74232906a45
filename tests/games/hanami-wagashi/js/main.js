import {Shop} from './shop.js';
import {View, AT} from './view.js';
import {sweet} from './art.js';
import {group, inside, toStage, toWindow} from './svg.js';

const design = await fetch('design.json').then(r => r.json());
const svg = document.getElementById('stage');
const shop = new Shop(design), view = new View(svg, shop);
const hit = (p, list, place) => list.findIndex((_, i) => inside(p, place(i)));
let hand = null, before = performance.now();

function letGo() {
  hand?.ghost.remove();
  hand = null;
  view.cells.forEach(c => { c.g.classList.remove('pair'); c.holder.classList.remove('held'); });
}
svg.addEventListener('pointerdown', e => {
  if (e.button) return;
  const p = toStage(svg, e);
  letGo();
  if (!shop.open) {
    if (inside(p, AT.button)) { before = performance.now(); shop.reset(shop.phase === 'ready' ? 'playing' : 'ready'); }
    return;
  }
  const stall = hit(p, design.supplies, AT.supply), seat = hit(p, shop.seats, AT.seat), cell = hit(p, shop.tray, AT.cell);
  if (stall >= 0) return shop.buy(stall);
  if (seat >= 0) return shop.serve(seat);
  const id = shop.tray[cell];
  if (!id) return;
  hand = {cell, ghost: group(view.fx, p.x - 66, p.y - 51)};
  sweet(hand.ghost, id, view.names.get(id));
  view.cells[cell].holder.classList.add('held');
  view.cells.forEach((c, i) => c.g.classList.toggle('pair', i !== cell && !!shop.combine(id, shop.tray[i])));
});
addEventListener('pointermove', e => {
  if (!hand) return;
  const p = toStage(svg, e);
  hand.ghost.setAttribute('transform', `translate(${p.x - 66} ${p.y - 51})`);
});
addEventListener('pointerup', e => {
  if (!hand) return;
  const from = hand.cell;
  letGo();
  shop.drop(from, hit(toStage(svg, e), shop.tray, AT.cell));
});
addEventListener('pointercancel', letGo);
shop.addEventListener('phase', letGo);

(function loop() {
  const now = performance.now();
  shop.advance((now - before) / 1000);
  before = now;
  view.tick(now);
  requestAnimationFrame(loop);
})();

const box = r => toWindow(svg, r);
window.spike = {
  snapshot: () => ({
    phase: shop.phase, time: shop.time, coins: shop.coins,
    cells: shop.tray.map((item, i) => ({item, box: box(AT.cell(i))})),
    supplies: design.supplies.map(({item}, i) => ({item, box: box(AT.supply(i))})),
    orders: shop.seats.map((s, i) => s.order && {id: s.order.id, left: s.left, box: box(AT.seat(i))}),
    coinsBox: box(AT.coins),
    startBox: shop.phase === 'ready' ? box(AT.button) : null,
    restartBox: ['won', 'lost'].includes(shop.phase) ? box(AT.button) : null
  })
};
