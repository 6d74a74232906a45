import {node, group, line, plate, MID, END} from './svg.js';
import {LOOK, GUEST, sweet, scenery, burst} from './art.js';

export const AT = {
  coins: [930, 12, 246, 56],
  button: [470, 486, 260, 68],
  cell: i => [318 + (i % 4) * 140, 104 + Math.floor(i / 4) * 112 + 26, 132, 102],
  supply: i => [24 + i * 233, 650, 220, 124],
  seat: i => [912, 104 + i * 174, 264, 162]
};

export class View {
  constructor(svg, shop) {
    const d = shop.design;
    this.shop = shop;
    this.names = new Map(d.items.map(it => [it.id, it.name]));
    this.drift = scenery(svg);
    node(svg, 'rect', {width: 1200, height: 80, fill: '#2f3563'});
    node(svg, 'rect', {width: 1200, height: 80, fill: 'url(#waves)'});
    line(svg, 26, 53, 32, [['🏮 ', {}], [d.title, {'letter-spacing': 3}]], {fill: '#fff4f6'});
    this.rent = line(svg, 900, 48, 20, '', {...END, fill: '#ffe9b8'});
    const purse = group(svg, AT.coins[0], AT.coins[1]);
    plate(purse, 246, 56, {rx: 28, fill: 'url(#washi)', stroke: '#d9b25c', 'stroke-width': 3});
    this.purse = line(purse, 123, 39, 30, [['👛 ', {'font-size': 24}], ['', {fill: '#a3203f'}], [` / ${d.economy.targetCoins}文`, {'font-size': 17}]], MID).children[1];

    const menu = group(svg, 24, 104);
    plate(menu, 256, 510, {fill: 'url(#washi)', stroke: '#c99', 'stroke-width': 2});
    line(menu, 128, 40, 23, 'おしながき', {...MID, 'letter-spacing': 5});
    d.recipes.forEach((r, i) => {
      line(menu, 20, 86 + i * 62, 19, `${LOOK[r.output][0]} ${this.names.get(r.output)}`, {fill: '#a3203f'});
      line(menu, 50, 110 + i * 62, 16, r.inputs.map(id => this.names.get(id)).join(' ＋ '));
    });

    plate(svg, 592, 510, {x: 298, y: 104, rx: 24, fill: 'url(#lacquer)', stroke: '#d9b25c', 'stroke-width': 4});
    line(svg, 594, 598, 16, '重ねて作り、お客さまの札を押してお出しします', {...MID, fill: '#ffe9b8'});
    this.cells = shop.tray.map((_, i) => {
      const [x, y, w, h] = AT.cell(i), g = group(svg, x, y);
      plate(g, w, h, {fill: '#2c0b12', 'fill-opacity': .55, stroke: '#a8663f'});
      return {g, holder: node(g, 'g'), id: null};
    });
    this.stalls = d.supplies.map((s, i) => {
      const [x, y, w, h] = AT.supply(i), g = group(svg, x, y, {class: 'tap'});
      const bg = plate(g, w, h, {stroke: '#9a6a48', 'stroke-width': 2});
      node(g, 'circle', {cx: 56, cy: 62, r: 42, fill: LOOK[s.item][1], stroke: '#d9b25c'});
      line(g, 56, 78, 44, LOOK[s.item][0], MID);
      line(g, 158, 52, 26, this.names.get(s.item), MID);
      const tag = plate(g, 88, 36, {x: 114, y: 68, rx: 18});
      line(g, 158, 94, 23, [[s.cost, {}], ['文', {'font-size': 15, dx: 3}]], {...MID, fill: '#fff'});
      return {bg, tag};
    });
    this.seats = shop.seats.map((_, i) => ({g: group(svg, AT.seat(i)[0], AT.seat(i)[1], {class: 'tap'}), bar: null}));
    this.fx = node(svg, 'g', {'pointer-events': 'none'});
    this.cover = node(svg, 'g');

    shop.addEventListener('change', () => this.refresh());
    shop.addEventListener('phase', () => { this.refresh(); this.curtain(); });
    shop.addEventListener('made', e => { const [x, y] = AT.cell(e.detail); burst(this.fx, x + 66, y + 50); });
    shop.addEventListener('refuse', e => this.say(594, 640, e.detail));
    shop.addEventListener('rent', e => this.say(790, 124, `場所代 −${e.detail}文`));
    shop.addEventListener('paid', e => this.say(1044, AT.seat(e.detail.slot)[1] + 90, `まいど！ +${e.detail.reward}文`));
    this.refresh();
    this.curtain();
  }
  say(x, y, text) {
    const t = line(this.fx, x, y, 27, text, {...MID, class: 'float', fill: '#a3203f'});
    setTimeout(() => t.remove(), 1150);
  }
  refresh() {
    const {shop} = this;
    this.purse.textContent = shop.coins;
    this.cells.forEach((c, i) => {
      const id = shop.tray[i];
      if (c.id === id) return;
      c.id = id;
      c.holder.replaceChildren();
      if (id) sweet(c.holder, id, this.names.get(id));
    });
    this.stalls.forEach(({bg, tag}, i) => {
      const ok = shop.coins >= shop.design.supplies[i].cost;
      bg.setAttribute('fill', ok ? 'url(#washi)' : '#ddd6d2');
      tag.setAttribute('fill', ok ? '#a3203f' : '#665c5e');
    });
    shop.seats.forEach((seat, i) => this.card(this.seats[i], seat));
  }
  card(view, {order}) {
    const {g} = view;
    g.replaceChildren();
    view.bar = null;
    if (!order) {
      plate(g, 264, 162, {fill: '#fff', 'fill-opacity': .5, stroke: '#c99', 'stroke-dasharray': '7 7'});
      line(g, 132, 88, 18, 'お客さま待ち…', MID);
      return;
    }
    const ready = this.shop.pick(order), [face, guest] = GUEST[order.id];
    plate(g, 264, 162, {fill: ready ? '#f0fbdf' : 'url(#washi)', stroke: ready ? '#4f9a3c' : '#c99', 'stroke-width': ready ? 5 : 2});
    line(g, 14, 37, 17, [[face, {'font-size': 26}], [guest, {dx: 6}]]);
    line(g, 250, 38, 27, [[order.reward, {}], ['文', {'font-size': 16, dx: 2}]], {...END, fill: '#a3203f'});
    node(g, 'path', {d: 'M14 52H250', stroke: '#e3c7b8', 'stroke-width': 2});
    [...new Set(order.requires)].forEach((id, row) => {
      const n = order.requires.filter(r => r === id).length;
      const runs = [[LOOK[id][0], {}], [this.names.get(id), {dx: 8}]];
      if (n > 1) runs.push([`×${n}`, {dx: 8, fill: '#a3203f'}]);
      line(g, 18, 85 + row * 35, 22, runs);
    });
    plate(g, 236, 9, {x: 14, y: 140, rx: 4, fill: '#ead9d0'});
    view.bar = plate(g, 236, 9, {x: 14, y: 140, rx: 4});
  }
  tick(now) {
    const {shop} = this, {rent, rentEvery} = shop.design.economy;
    if (shop.open) this.drift(now / 1000);
    this.rent.textContent = `場所代 ${rent}文 ・ あと${Math.ceil(rentEvery - shop.time % rentEvery)}秒`;
    shop.seats.forEach(({order, left}, i) => {
      const {bar} = this.seats[i];
      if (!order || !bar) return;
      bar.setAttribute('width', Math.max(0, 236 * left / order.patience));
      bar.setAttribute('fill', left < 8 ? '#d8364f' : '#7bb35d');
    });
  }
  curtain() {
    const {phase, coins, design} = this.shop;
    this.cover.replaceChildren();
    if (phase === 'playing') return;
    const [emoji, head, note, action] = {
      ready: ['🌸', design.title, `日暮れまでに${design.economy.targetCoins}文を貯めましょう`, 'のれんを出す'],
      won: ['🎊', `${design.endings.won}！`, `売上は${coins}文。満開の春になりました`, 'もう一度'],
      lost: ['🍂', `${design.endings.lost}…`, '場所代が払えなくなりました', 'もう一度']
    }[phase];
    const g = node(this.cover, 'g', {class: 'curtain'});
    node(g, 'rect', {width: 1200, height: 800, fill: '#2a1630', opacity: .72});
    plate(g, 640, 400, {x: 280, y: 190, rx: 30, fill: 'url(#washi)', stroke: '#d9b25c', 'stroke-width': 6});
    line(g, 600, 285, 58, emoji, MID);
    line(g, 600, 380, 60, [...head].map((ch, i) => [ch, {fill: i % 2 ? '#7d1f2b' : '#b82a56'}]), MID);
    line(g, 600, 440, 23, note, MID);
    const b = group(g, AT.button[0], AT.button[1], {class: 'tap'});
    plate(b, 260, 68, {rx: 34, fill: '#2f3563'});
    line(b, 130, 44, 27, action, {...MID, fill: '#fff'});
  }
}
