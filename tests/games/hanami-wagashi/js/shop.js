/** The rules. Knows nothing of the picture, and announces what happens. */
export class Shop extends EventTarget {
  constructor(design) { super(); this.design = design; this.reset('ready'); }
  tell(type, detail) { this.dispatchEvent(new CustomEvent(type, {detail})); }
  reset(phase) {
    const d = this.design;
    this.phase = phase;
    this.time = 0;
    this.rentsPaid = 0;
    this.coins = d.economy.startCoins;
    this.tray = new Array(d.cells).fill(null);
    this.seats = Array.from({length: d.orderSlots}, (_, i) => ({order: null, left: 0, wait: 0.3 * (i + 1)}));
    this.turn = Math.floor(Math.random() * d.orders.length);
    this.tell('phase');
  }
  get open() { return this.phase === 'playing'; }
  end(phase) { this.phase = phase; this.tell('phase'); }
  combine(a, b) {
    const key = [a, b].sort().join();
    return this.design.recipes.find(r => [...r.inputs].sort().join() === key)?.output;
  }
  pick(order) {
    const taken = [];
    for (const id of order.requires) {
      const at = this.tray.findIndex((v, i) => v === id && !taken.includes(i));
      if (at < 0) return null;
      taken.push(at);
    }
    return taken;
  }
  buy(i) {
    if (!this.open) return;
    const {item, cost} = this.design.supplies[i], at = this.tray.indexOf(null);
    if (this.coins < cost) return this.tell('refuse', 'お金が足りません');
    if (at < 0) return this.tell('refuse', 'お盆がいっぱいです');
    this.coins -= cost;
    this.tray[at] = item;
    this.tell('change');
  }
  drop(from, to) {
    if (!this.open || to < 0 || from === to) return;
    const made = this.combine(this.tray[from], this.tray[to]);
    if (made) { this.tray[to] = made; this.tray[from] = null; this.tell('made', to); }
    else if (!this.tray[to]) { this.tray[to] = this.tray[from]; this.tray[from] = null; }
    else this.tell('refuse', 'その組み合わせはできません');
    this.tell('change');
  }
  serve(i) {
    const seat = this.seats[i];
    if (!this.open || !seat.order) return;
    const taken = this.pick(seat.order), {reward} = seat.order;
    if (!taken) return this.tell('refuse', 'まだ揃っていません');
    taken.forEach(at => { this.tray[at] = null; });
    this.coins += reward;
    this.vacate(seat);
    this.tell('paid', {slot: i, reward});
    if (this.coins >= this.design.economy.targetCoins) this.end('won');
  }
  vacate(seat) { seat.order = null; seat.wait = 1.2; this.tell('change'); }
  advance(dt) {
    if (!this.open) return;
    const {economy: {rent, rentEvery}, orders} = this.design;
    this.time += dt;
    while (this.time >= (this.rentsPaid + 1) * rentEvery) {
      if (this.coins < rent) return this.end('lost');
      this.coins -= rent;
      this.rentsPaid++;
      this.tell('rent', rent);
      this.tell('change');
    }
    for (const seat of this.seats) {
      if (seat.order) { if ((seat.left -= dt) <= 0) this.vacate(seat); }
      else if ((seat.wait -= dt) <= 0) {
        seat.order = orders[this.turn++ % orders.length];
        seat.left = seat.order.patience;
        this.tell('change');
      }
    }
  }
}
