'use strict';
const FUGEN = /(Kamillen|blüten|Gebirgs|quell|Bienen|Spitz|wegerich|Wund|heil|Schlummer|Husten|linderungs|Kloster|apotheken)(?=\p{Ll})/gu;
const FORM = {
  bluete: '<circle cx="22" cy="11" r="8"/><circle cx="33" cy="20" r="8"/><circle cx="29" cy="33" r="8"/><circle cx="15" cy="33" r="8"/><circle cx="11" cy="20" r="8"/><circle cx="22" cy="23" r="6" fill="#e9b320"/>',
  tropfen: '<path d="M22 3C30 16 35 21 35 28a13 13 0 0 1-26 0C9 21 14 16 22 3Z"/>',
  wabe: '<path d="M22 3 39 13V31L22 41 5 31V13Z"/><path d="M22 14l7 4v8l-7 4-7-4v-8Z"/>',
  blatt: '<path d="M7 39C4 16 20 5 39 5 40 26 28 39 7 39ZM7 39 30 14"/>',
  tasse: '<path d="M5 16H33V26a14 12 0 0 1-28 0Z"/><path d="M33 19c10 0 8 11-1 11M14 12q-3-4 0-8M23 12q-3-4 0-8" fill="none"/>',
  kessel: '<path d="M8 14H36C45 30 34 39 22 39S-1 30 8 14ZM5 14H39"/><circle cx="18" cy="7" r="3"/>',
  tiegel: '<rect x="7" y="18" width="30" height="20" rx="5"/><rect x="5" y="10" width="34" height="8" rx="2" fill="#b98a44"/>',
  strauss: '<path d="M22 32 10 14M22 32V9M22 32 34 14M22 32l-5 10M22 32l5 10"/><circle cx="10" cy="15" r="7"/><circle cx="34" cy="15" r="7"/><circle cx="22" cy="9" r="7"/>',
  flasche: '<path d="M18 3h8V14l7 6V41H11V20l7-6Z"/><rect x="15" y="25" width="14" height="9" fill="#fdf4da"/>',
  kolben: '<path d="M18 3h8V15a13 13 0 1 1-8 0Z"/><path d="M22 21V35M16 27H28" stroke="#ffe7a3" stroke-width="3"/>'
};
const BILD = {kamille: ['bluete', '#fffbe8'], wasser: ['tropfen', '#7db7dd'], wachs: ['wabe', '#eab63a'], wegerich: ['blatt', '#79a848'], tee: ['tasse', '#e59a4a'],
  sud: ['kessel', '#4f8069'], salbe: ['tiegel', '#eab9a6'], kissen: ['strauss', '#b394d6'], saft: ['flasche', '#b23c34'], balsam: ['kolben', '#47509f']};
const KUNDE = {witwe: 'Witwe Holle', schmied: 'Der Hufschmied', kantor: 'Kantor Amsel', amme: 'Amme Gertrud', abt: 'Abt Anselm'};
const q = s => document.querySelector(s);
const zahl = n => n.toLocaleString('de-DE');
let plan, spiel, uhr, griff = -1, zettelUhr;
const faecher = [], plaetze = [], waren = [];

const name = id => plan.items.find(i => i.id === id).name;
const etikett = id => '<span class="name">' + name(id).replace(FUGEN, '$1&shy;') + '</span>';
const bild = id => `<svg viewBox="0 0 44 44" fill="${BILD[id][1]}" stroke="#4a2d12" stroke-width="1.7" stroke-linejoin="round">${FORM[BILD[id][0]]}</svg>`;
const laeuft = () => spiel.phase === 'playing';
function element(html, eltern) { eltern.insertAdjacentHTML('beforeend', html); return eltern.lastElementChild; }
function melde(text) {
  q('#zettel').textContent = text;
  q('#zettel').classList.add('an');
  clearTimeout(zettelUhr);
  zettelUhr = setTimeout(() => q('#zettel').classList.remove('an'), 1600);
}
/** Für jedes verlangte Stück das Fach, in dem es liegt, oder -1. */
function fundorte(auftrag) {
  const rest = spiel.regal.slice();
  return auftrag.requires.map(id => { const i = rest.indexOf(id); if (i >= 0) rest[i] = null; return i; });
}
function ergebnis(a, b) {
  for (const r of plan.recipes) {
    if (r.inputs[0] === a && r.inputs[1] === b) return r.output;
    if (r.inputs[0] === b && r.inputs[1] === a) return r.output;
  }
  return null;
}

function stelle(i, id) {
  spiel.regal[i] = id;
  faecher[i].innerHTML = id ? `<div class="glas" draggable="true" style="--ton:${BILD[id][1]}">${bild(id)}${etikett(id)}</div>` : '';
}
function buche(betrag) {
  spiel.taler += betrag;
  q('#taler').textContent = zahl(spiel.taler);
  waren.forEach((w, i) => w.classList.toggle('teuer', plan.supplies[i].cost > spiel.taler));
}
function hakeAb() {
  spiel.briefe.forEach((b, i) => {
    if (!b.auftrag) return;
    const orte = fundorte(b.auftrag);
    plaetze[i].querySelectorAll('.posten').forEach((p, k) => p.classList.toggle('da', orte[k] >= 0));
    plaetze[i].firstElementChild.classList.toggle('bereit', !orte.includes(-1));
  });
}
function neuerBrief(i) {
  if (!spiel.stapel.length) {
    spiel.stapel = plan.orders.slice();
    for (let k = spiel.stapel.length - 1; k > 0; k--) { const j = Math.floor(Math.random() * (k + 1)); [spiel.stapel[k], spiel.stapel[j]] = [spiel.stapel[j], spiel.stapel[k]]; }
  }
  const auftrag = spiel.stapel.shift();
  spiel.briefe[i] = {auftrag, bis: spiel.zeit + auftrag.patience};
  const posten = auftrag.requires.map(id => `<div class="posten">${bild(id)}${etikett(id)}</div>`).join('');
  plaetze[i].innerHTML = `<div class="brief"><div class="kopf"><span>${KUNDE[auftrag.id]}</span><span class="lohn">${zahl(auftrag.reward)} Taler</span></div><div class="waren">${posten}</div><div class="docht"></div></div>`;
  hakeAb();
}
function legeAb(i) { spiel.briefe[i] = {auftrag: null, bis: spiel.zeit + 1.4}; plaetze[i].innerHTML = ''; }

function kaufe(angebot) {
  if (!laeuft()) return;
  if (angebot.cost > spiel.taler) return melde('Dafür reicht die Kasse nicht.');
  const frei = spiel.regal.indexOf(null);
  if (frei === -1) return melde('Kein Fach ist mehr frei.');
  buche(-angebot.cost);
  stelle(frei, angebot.item);
  hakeAb();
}
function mische(von, nach) {
  if (!laeuft() || von < 0 || von === nach || !spiel.regal[von]) return;
  const a = spiel.regal[von], b = spiel.regal[nach], neu = ergebnis(a, b);
  stelle(von, neu ? null : b);
  stelle(nach, neu || a);
  if (neu) faecher[nach].animate({boxShadow: ['0 0 26px 10px #ffe38a', '0 0 0 0 #ffe38a00']}, 600);
  hakeAb();
}
function liefere(i) {
  const auftrag = spiel.briefe[i].auftrag;
  if (!laeuft() || !auftrag) return;
  const orte = fundorte(auftrag);
  if (orte.includes(-1)) return melde('Es fehlt noch etwas.');
  orte.forEach(f => stelle(f, null));
  buche(auftrag.reward);
  legeAb(i);
  hakeAb();
  melde(`Vergelt’s Gott! ${zahl(auftrag.reward)} Taler erhalten.`);
  if (spiel.taler >= plan.economy.targetCoins) schluss('won');
}
function schluss(phase) {
  spiel.phase = phase;
  q('#urkunde h3').textContent = plan.endings[phase] + '!';
  q('#urkunde p').textContent = phase === 'won'
    ? `Mit ${zahl(spiel.taler)} Talern in der Truhe ernennt Euch der Rat zum Hoflieferanten.`
    : 'Die Pacht blieb unbezahlt, und der Büttel versiegelt Eure Tür.';
  q('#urkunde').showModal();
}
function takt() {
  const jetzt = performance.now(), w = plan.economy;
  const dt = (jetzt - uhr) / 1000;
  uhr = jetzt;
  if (!laeuft()) return;
  spiel.zeit += dt;
  while (spiel.zeit >= spiel.zahltag) {
    if (spiel.taler < w.rent) return schluss('lost');
    buche(-w.rent);
    spiel.zahltag += w.rentEvery;
    melde(`Der Vogt holt ${zahl(w.rent)} Taler Pacht.`);
  }
  spiel.briefe.forEach((b, i) => {
    if (spiel.zeit >= b.bis) return b.auftrag ? legeAb(i) : neuerBrief(i);
    if (b.auftrag) plaetze[i].querySelector('.docht').style.width = 92 * (b.bis - spiel.zeit) / b.auftrag.patience + '%';
  });
  q('#pacht').innerHTML = `Ziel: ${zahl(w.targetCoins)} Taler<br>Pacht: ${zahl(w.rent)} Taler in ${Math.ceil(spiel.zahltag - spiel.zeit)} s`;
}
function eroeffne() {
  spiel = {phase: 'playing', zeit: 0, taler: 0, zahltag: plan.economy.rentEvery, regal: faecher.map(() => null), stapel: [], briefe: []};
  faecher.forEach((_, i) => stelle(i, null));
  plaetze.forEach((_, i) => neuerBrief(i));
  buche(plan.economy.startCoins);
  q('#urkunde').close();
  uhr = performance.now();
}
function loslassen() {
  griff = -1;
  document.querySelectorAll('.ziel,.gehoben').forEach(e => e.classList.remove('ziel', 'gehoben'));
}

fetch('design.json').then(r => r.json()).then(json => {
  plan = json;
  for (let i = 0; i < plan.cells; i++) {
    const fach = element('<div class="fach"></div>', q('#regal'));
    fach.addEventListener('dragstart', e => {
      if (!laeuft() || !spiel.regal[i]) return e.preventDefault();
      griff = i;
      e.dataTransfer.setData('text/plain', String(i));
      e.dataTransfer.effectAllowed = 'move';
      fach.firstElementChild.classList.add('gehoben');
      faecher.forEach((f, k) => f.classList.toggle('ziel', k !== i && !!ergebnis(spiel.regal[i], spiel.regal[k])));
    });
    fach.addEventListener('dragenter', e => e.preventDefault());
    fach.addEventListener('dragover', e => e.preventDefault());
    fach.addEventListener('drop', e => { e.preventDefault(); const von = griff; loslassen(); mische(von, i); });
    fach.addEventListener('dragend', loslassen);
    faecher.push(fach);
  }
  for (let i = 0; i < plan.orderSlots; i++) {
    plaetze.push(element('<div class="platz"></div>', q('#briefe')));
    plaetze[i].addEventListener('click', () => liefere(i));
  }
  for (const a of plan.supplies) {
    const knopf = element(`<button class="ware">${bild(a.item)}<span>${etikett(a.item)}<span class="preis">${zahl(a.cost)} Taler</span></span></button>`, q('#markt'));
    knopf.addEventListener('click', () => kaufe(a));
    waren.push(knopf);
  }
  for (const r of plan.recipes) element(`<p><b>${name(r.output)}</b>${r.inputs.map(name).join(' + ')}</p>`, q('#buch'));
  q('#neu').addEventListener('click', eroeffne);
  q('#urkunde').addEventListener('cancel', e => e.preventDefault());
  eroeffne();
  setInterval(takt, 50);

  const kasten = el => { const r = el.getBoundingClientRect(); return [r.left, r.top, r.width, r.height]; };
  window.spike = {
    snapshot() {
      return {
        phase: spiel.phase, time: spiel.zeit, coins: spiel.taler,
        cells: spiel.regal.map((item, i) => ({item, box: kasten(faecher[i])})),
        supplies: plan.supplies.map((a, i) => ({item: a.item, box: kasten(waren[i])})),
        orders: spiel.briefe.map((b, i) => b.auftrag ? {id: b.auftrag.id, left: Math.max(0, b.bis - spiel.zeit), box: kasten(plaetze[i])} : null),
        coinsBox: kasten(q('#kasse')),
        startBox: null,
        restartBox: laeuft() ? null : kasten(q('#neu'))
      };
    }
  };
});
