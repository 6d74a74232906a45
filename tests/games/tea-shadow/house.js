import { LAYOUT } from './parts.js';

const design = await (await fetch(new URL('design.json', import.meta.url))).json();
const { startCoins, targetCoins, rent, rentEvery } = design.economy;
const pick = list => list[Math.floor(Math.random() * list.length)];
const box = node => { const r = node.getBoundingClientRect(); return [r.x, r.y, r.width, r.height]; };

customElements.define('tea-house', class extends HTMLElement {
  connectedCallback() {
    this.attachShadow({ mode: 'open' }).innerHTML = LAYOUT;
    const $ = this.$ = selector => this.shadowRoot.querySelector(selector);
    const add = (parent, tag, props) => $(parent).appendChild(Object.assign(document.createElement(tag), props));
    $('h1').textContent = design.title;
    $('#menu').textContent = design.recipes.map(r => `${r.inputs.join(' + ')} = ${r.output}`).join('  |  ');
    this.cells = Array.from({ length: design.cells }, (_, i) => add('#tray', 'tea-cell', { onpointerdown: e => this.lift(i, e) }));
    this.tickets = Array.from({ length: design.orderSlots }, (_, i) => add('#tickets', 'tea-ticket', { onclick: () => this.serve(i) }));
    this.jars = design.supplies.map(s => add('#shelf', 'button', {
      innerHTML: `<tea-item kind="${s.item}"></tea-item><br>${s.cost} coins`, onclick: () => this.buy(s),
    }));
    $('#end button').onclick = () => this.reset();
    addEventListener('pointermove', e => Object.assign($('#ghost').style, { left: e.x + 'px', top: e.y + 'px' }));
    addEventListener('pointerup', e => this.drop(this.cells.findIndex(cell => e.composedPath().includes(cell))));
    this.reset();
    const frame = () => { this.tick(); this.render(); requestAnimationFrame(frame); };
    frame();
    window.spike = { snapshot: () => this.snapshot() };
  }

  reset() {
    Object.assign(this, { phase: 'playing', time: 0, coins: startCoins, began: performance.now(), rentDue: rentEvery, held: -1 });
    this.board = Array(design.cells).fill(null);
    this.slots = this.tickets.map((_, i) => ({ open: null, next: 0.3 + i * 0.6 }));
    this.render();
  }

  toast(textContent) {
    const note = Object.assign(document.createElement('div'), { className: 'toast', textContent, onanimationend: () => note.remove() });
    this.$('#end').before(note);
  }

  buy(supply) {
    this.settle();
    if (this.phase !== 'playing') return;
    const free = [...this.board.keys()].filter(i => !this.board[i]);
    if (this.coins < supply.cost) return this.toast('Not enough coins');
    if (!free.length) return this.toast('The tray is full');
    this.coins -= supply.cost;
    this.board[pick(free)] = supply.item;
  }

  lift(i, event) {
    event.preventDefault();
    this.settle();
    if (this.phase === 'playing' && this.board[i]) this.held = i;
  }

  drop(to) {
    const from = this.held;
    this.held = -1;
    if (this.phase !== 'playing' || from < 0 || to < 0 || from === to || !this.board[from] || !this.board[to]) return;
    const pair = [this.board[from], this.board[to]].sort().join();
    const recipe = design.recipes.find(r => [...r.inputs].sort().join() === pair);
    if (!recipe) return this.toast('Those do not mix');
    this.brewing = { from, to, output: recipe.output };
    this.cells[to].steep(() => this.settle());
  }

  // Completes a merge when its animation ends, or sooner if the player acts again.
  settle() {
    if (!this.brewing) return;
    const { from, to, output } = this.brewing;
    this.brewing = null;
    this.cells[to].rest();
    if (this.phase !== 'playing') return;
    this.board[from] = null;
    this.board[to] = output;
    this.toast(`Fresh ${output}!`);
  }

  serve(i) {
    this.settle();
    const { open } = this.slots[i], rest = [...this.board];
    if (this.phase !== 'playing' || !open) return;
    for (const id of open.order.requires) {
      const at = rest.indexOf(id);
      if (at < 0) return this.toast(`Still needs ${id}`);
      rest[at] = null;
    }
    this.board = rest;
    this.coins += open.order.reward;
    this.close(i, 'Thank you!');
    if (this.coins >= targetCoins) this.phase = 'won';
    this.render();
  }

  close(i, message) {
    this.slots[i] = { open: null, next: this.time + 1.5 };
    this.toast(message);
  }

  tick() {
    if (this.phase !== 'playing') return;
    this.time = (performance.now() - this.began) / 1000;
    for (; this.time >= this.rentDue; this.rentDue += rentEvery) {
      if (this.coins < rent) { this.phase = 'lost'; return; }
      this.coins -= rent;
      this.toast('Rent paid');
    }
    this.slots.forEach((slot, i) => {
      if (slot.open && this.time >= slot.open.due) this.close(i, 'A guest left');
      else if (!slot.open && this.time >= slot.next) {
        const order = pick(design.orders);
        slot.open = { order, due: this.time + order.patience };
      }
    });
  }

  render() {
    this.cells.forEach((cell, i) => cell.show(this.board[i]));
    this.tickets.forEach((ticket, i) => ticket.show(this.slots[i].open, this.time));
    this.$('#ghost').setAttribute('kind', this.board[this.held] ?? '');
    this.$('#coins').textContent = `${this.coins} coins`;
    this.$('#rent').textContent = `Goal ${targetCoins}. Rent of ${rent} in ${Math.ceil(this.rentDue - this.time)} s`;
    this.$('#end').hidden = this.phase === 'playing';
    this.$('#end h2').textContent = this.phase === 'won' ? 'The talk of the town!' : 'The lanterns go out';
  }

  snapshot() {
    return {
      phase: this.phase, time: this.time, coins: this.coins,
      cells: this.cells.map((cell, i) => ({ item: this.board[i], box: box(cell) })),
      supplies: this.jars.map((jar, i) => ({ item: design.supplies[i].item, box: box(jar) })),
      orders: this.slots.map(({ open }, i) => open && { id: open.order.id, left: Math.max(0, open.due - this.time), box: box(this.tickets[i]) }),
      coinsBox: box(this.$('#coins')),
      startBox: null,
      restartBox: this.phase === 'playing' ? null : box(this.$('#end button')),
    };
  }
});
