(() => {
  const ITEMS = [
    {id:'cups', name:'Bigger cups (+$1 a sale)', base:10}, {id:'helper', name:'Hire a friend (+$3/s)', base:25},
    {id:'truck', name:'Lemon truck (+$15/s)', base:120}, {id:'factory', name:'Lemonade Factory', base:1000}
  ];
  const fresh = () => ({cash:0, seconds:0, cups:0, helper:0, truck:0, factory:0});
  const price = (s, item) => Math.round(item.base * 1.5 ** s[item.id]);
  const income = s => s.helper*3 + s.truck*15;
  const earn = (s, n) => ({...s, cash: s.cash + n});
  const reduce = (s, a) => {
    if (a.type === 'reset') return fresh();
    if (s.factory) return s;
    if (a.type === 'sell') return earn(s, 1 + s.cups);
    if (a.type === 'tick') return {...earn(s, income(s)/4), seconds: s.seconds + 0.25};
    const cost = price(s, a.item);
    return s.cash < cost ? s : {...s, cash: s.cash - cost, [a.item.id]: s[a.item.id] + 1};
  };
  const el = q => document.querySelector(q);
  let state = fresh();
  const dispatch = a => { state = reduce(state, a); render(); };
  const buttons = ITEMS.map(item => { const b = document.createElement('button'); b.onclick = () => dispatch({type:'buy', item}); return el('#shop').appendChild(b); });
  function render() {
    el('#cash').textContent = '$' + Math.floor(state.cash);
    el('#rate').textContent = `$${1 + state.cups} a cup · $${income(state)} a second`;
    ITEMS.forEach((it, i) => { buttons[i].textContent = `${it.name}: $${price(state, it)}`; buttons[i].disabled = state.cash < price(state, it); });
    el('main').hidden = !!state.factory; el('#ending').hidden = !state.factory;
    el('#summary').textContent = `From stand to factory in ${Math.round(state.seconds)} seconds.`;
  }
  el('#squeeze').onclick = () => dispatch({type:'sell'});
  el('#reset').onclick = () => dispatch({type:'reset'});
  setInterval(() => dispatch({type:'tick'}), 250); render();
})();
