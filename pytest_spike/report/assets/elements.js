// Everything that comes from the data is added as text, never as markup.
const data = JSON.parse(document.getElementById('data').textContent);
const cells = data.gallery.rows.flatMap(row => row.cells.map(cell => Object.assign(cell, { row })));

const RESULTS = {
  accept: { tone: 'good', label: '✓ Passed' },
  kill: { tone: 'bad', label: '✕ Failed' },
  shelved: { tone: 'open', label: 'Error', note: 'An outage or a fault of the test stopped it. It counts against no model.' },
  partial: { tone: 'open', label: 'Unfinished', note: 'It is begun, and in no figure yet.' },
  untouched: { tone: 'idle', label: 'Not begun' },
  'not needed': { tone: 'idle', label: 'Not needed' },
};

// h('p.soft', { id: 'x' }, 'text', child): an element with classes, properties and children.
function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const counted = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
const tries = number => (number === 1 ? '1 try' : `${number.toLocaleString('en')} tries`);
const sentence = text => text.replace(/^[a-z](?=[a-z]*\s)/, letter => letter.toUpperCase());
const pathTo = path => path.split('/').map(encodeURIComponent).join('/');
const fileOf = (cell, name) => pathTo(`${cell.folder}/${name}`);
// A brief that was given no name goes by its first words.
const labelOf = brief => (/^b\d{8}(_\d+)?$/.test(brief) && data.gallery.briefs[brief]?.replace(/^(.{48}).+/su, '$1…')) || brief;
const nameOf = cell => `${cell.row.name} · ${labelOf(cell.brief)} · try ${cell.repeat + 1}`;
const causeOf = cell => data.gallery.causes[cell.cause];
const badge = cell => h(`span.badge.${RESULTS[cell.result].tone}`, {}, RESULTS[cell.result].label, cell.isOverruled && ' (overruled)');
const section = (id, title, ...children) => h('section.card', { id }, h('h2', { tabIndex: -1 }, title), children);
const list = lines => h('ul', {}, lines.map(line => h('li', {}, line)));

// What scrolls must take the keyboard too.
const scroller = (label, ...children) => h('div.scroll', { tabIndex: 0, role: 'group', ariaLabel: label }, children);

// On a narrow screen, one of the kind 'stacks' shows each row as a block, with a label on each value.
function table(label, [header, ...rows], kind = 'scrolls') {
  function field(value, number) {
    const element = h('td', {}, value);
    element.dataset.label = header[number + 1];
    return element;
  }
  const line = ([name, ...values]) => h('tr', {}, h('th', { scope: 'row' }, name), values.map(field));
  return scroller(label, h(`table.${kind}`, {}, h('tr', {}, header.map(text => h('th', { scope: 'col' }, text))), rows.map(line)));
}

// Its contents are made when it is first opened.
function fold(title, contents) {
  const details = h('details', {}, h('summary', {}, title));
  details.addEventListener('toggle', () => details.append(contents()), { once: true });
  return details;
}

const MISSING = 'The pictures and games are missing. They are in the folder that this page was in, so ask for the whole folder, as a zip file.';
const missingFiles = h('p.alert', { hidden: true, role: 'alert' }, MISSING);

function picture(kind, cell, shot, properties) {
  function onerror() {
    missingFiles.hidden = false;
    this.replaceWith(h('div.cover.blank', {}, 'Picture missing'));
  }
  return h(kind, { ...properties, src: fileOf(cell, shot), onerror });
}

function whyNoPicture(cell) {
  if (cell.figures) return 'No picture';
  return cell.has?.includes('play.html') ? 'Built, not judged yet' : 'No game yet';
}

function cover(cell) {
  if (!cell.cover) return h('div.cover.blank', {}, whyNoPicture(cell));
  return picture('img.cover', cell, cell.cover, { loading: 'lazy', alt: '' });
}
