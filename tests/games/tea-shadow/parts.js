const LOOKS = {
  leaf: ['#4c9a3f', '0 80%'], water: ['#5ab4ee', '50% 0 50% 50%'], milk: ['#b9c2d6', '6px'], pearls: ['#3a2622', '50%'],
  tea: ['#c8792b', '0 0 50% 50%'], matcha: ['#9ccb3b', '0 0 50% 50%'], latte: ['#d7ac86', '0 0 12px 12px'],
  boba: ['#9a62c4', '50% 50% 8px 8px'], pudding: ['#f2c230', '40% 40% 0 0'], foam: ['#f3a9bb', '50% 30%'],
};

class TeaItem extends HTMLElement {
  static observedAttributes = ['kind'];
  root = this.attachShadow({ mode: 'closed' });
  attributeChangedCallback(_, before, kind) {
    if (kind === before) return;
    const look = LOOKS[kind];
    this.root.innerHTML = !look ? '' : `<style>
      :host { display: inline-grid; justify-items: center; pointer-events: none; font-size: .85em; }
      i { width: 3.2em; height: 3.2em; background: ${look[0]}; border-radius: ${look[1]}; }</style><i></i>${kind}`;
  }
}
customElements.define('tea-item', TeaItem);

class TeaCell extends HTMLElement {
  constructor() {
    super();
    this.attachShadow({ mode: 'open' }).innerHTML = `<style>
      :host { display: grid; place-items: center; background: #fffaf0; border-radius: 12px; touch-action: none; }
      :host(:hover) { background: #fff1cf; }
      .steeping { animation: steep 200ms ease-in; }
      @keyframes steep { to { transform: scale(.3) rotate(90deg); } }</style><div><tea-item></tea-item></div>`;
    this.cup = this.shadowRoot.querySelector('div');
  }
  show(kind) { this.cup.firstChild.setAttribute('kind', kind ?? ''); }
  steep(done) {
    this.cup.onanimationend = done;
    this.cup.className = 'steeping';
  }
  rest() { this.cup.onanimationend = null; this.cup.className = ''; }
}
customElements.define('tea-cell', TeaCell);

class TeaTicket extends HTMLElement {
  constructor() {
    super();
    this.attachShadow({ mode: 'open' }).innerHTML = `<style>
      :host { display: block; height: 124px; margin-bottom: 12px; border-radius: 10px; background: #d9d0b8; cursor: pointer; }
      article { height: 100%; box-sizing: border-box; padding: 8px 12px; border-radius: 10px; background: #fff; animation: arrive .45s ease-out; }
      b { display: block; margin-bottom: 6px; } tea-item { margin-right: 14px; } progress { display: block; width: 100%; }
      @keyframes arrive { from { transform: translateX(320px); } }</style><div></div>`;
  }
  show(open, time) {
    const holder = this.shadowRoot.lastChild;
    if (open !== this.open) {
      holder.style.height = '100%';
      holder.innerHTML = !open ? '' : `<article><b>${open.order.id} pays ${open.order.reward}</b>
        ${open.order.requires.map(id => `<tea-item kind="${id}"></tea-item>`).join('')}<progress></progress></article>`;
    }
    this.open = open;
    if (open) holder.querySelector('progress').value = (open.due - time) / open.order.patience;
  }
}
customElements.define('tea-ticket', TeaTicket);

export const LAYOUT = `<style>
  :host { display: block; position: relative; width: 960px; height: 640px; } :host > * { position: absolute; margin: 0; }
  h1 { left: 24px; top: 16px; } #rent { left: 400px; top: 28px; }
  #coins { left: 790px; top: 16px; width: 146px; font: bold 24px/40px sans-serif; text-align: center; background: #f6d365; border-radius: 20px; }
  #shelf { left: 24px; top: 80px; width: 130px; display: grid; gap: 10px; grid-auto-rows: 106px; }
  button { font: inherit; border: 2px solid #7c8f5a; border-radius: 10px; background: #f4f8e8; cursor: pointer; }
  #tray { left: 176px; top: 80px; display: grid; gap: 10px; grid-template: repeat(4, 106px) / repeat(4, 106px); }
  #tickets { left: 652px; top: 80px; width: 284px; } #menu { left: 24px; top: 556px; width: 912px; line-height: 26px; }
  #ghost { transform: translate(-50%, -50%); }
  .toast { left: 283px; top: 290px; width: 240px; padding: 8px 0; text-align: center; border-radius: 18px; color: #fff; background: #33402cd0; pointer-events: none; animation: rise .9s forwards; }
  @keyframes rise { 60% { opacity: 1; } to { opacity: 0; transform: translateY(-60px); } }
  #end { inset: 0; padding-top: 220px; text-align: center; color: #fff; background: #26301fd8; } #end h2 { font-size: 44px; } #end button { padding: 14px 40px; }
  </style><h1></h1><p id="rent"></p><div id="coins"></div><div id="shelf"></div><div id="tray"></div><div id="tickets"></div>
  <p id="menu"></p><tea-item id="ghost"></tea-item><div id="end" hidden><h2></h2><button>Open again</button></div>`;
