// The gallery shows a few cells of each model, and more on request, so it stays quick however many there are.
const ACROSS = 5, AT_FIRST = 30, MORE = 60;
const shelves = h('div', {}), found = h('p.soft', { role: 'status' }), pickedBar = h('div.picked', { hidden: true, role: 'status' });
let picked = null;

function filter(name, any, choices) {
  const options = choices.map(([text, value]) => h('option', { value }, text));
  return h('select', { name, autocomplete: 'off', onchange: storeFilters }, h('option', { value: '' }, any), options);
}

const briefs = [...new Set(cells.map(cell => cell.brief))];
const results = Object.keys(RESULTS).filter(result => cells.some(cell => cell.result === result));
const named = texts => texts.map(text => [text, text]);
const filters = {
  Model: filter('model', 'All', named(data.gallery.rows.map(row => row.name))),
  Brief: filter('brief', 'All', briefs.map(brief => [labelOf(brief), brief])),
  ...(data.gallery.tags.length > 0 && { Tag: filter('tag', 'All', named(data.gallery.tags).sort()) }),
  Outcome: filter('outcome', 'All that began', results.map(result => [RESULTS[result].label, result])),
  Cause: filter('cause', 'All', named(data.gallery.causes)),
};

const chosenFilters = () => new URLSearchParams(Object.values(filters).filter(select => select.value).map(select => [select.name, select.value]));

// The address has the filters, so that Back and a shared link show the same games.
function storeFilters() {
  const query = `${chosenFilters()}`;
  history.replaceState(null, '', query ? `?${query}` : location.pathname);
  showGallery();
}

function followFilters() {
  const query = new URLSearchParams(location.search);
  for (const select of Object.values(filters)) {
    select.value = query.get(select.name) ?? '';
    if (select.selectedIndex < 0) select.value = '';
  }
  if (shelves.query !== `${chosenFilters()}`) showGallery();
}

function fits(cell, { model, brief, tag, outcome, cause }) {
  return (!model || cell.row.name === model)
    && (!brief || cell.brief === brief)
    && (!tag || cell.tags?.some(number => data.gallery.tags[number] === tag))
    && (outcome ? cell.result === outcome : RESULTS[cell.result].tone !== 'idle')
    && (!cause || causeOf(cell) === cause);
}

function labelPickButton(button) {
  const isPicked = button.cell === picked;
  button.textContent = isPicked ? 'Picked' : picked ? 'Compare with this' : 'Compare';
  button.ariaLabel = `${button.textContent}: ${nameOf(button.cell)}`;
  button.ariaPressed = `${isPicked}`;
}

function pick(cell) {
  const first = picked;
  picked = first ? null : cell;
  document.querySelectorAll('.pick').forEach(labelPickButton);
  pickedBar.hidden = !picked;
  if (picked) pickedBar.replaceChildren(`Picked ${nameOf(cell)}. Pick another to see both.`, h('button', { onclick: () => pick(cell) }, 'Cancel'));
  if (first && first !== cell) visit([first, cell]);
}

function card(cell) {
  const button = h('button.pick', { cell, onclick: () => pick(cell) });
  labelPickButton(button);
  return h('li.tile', {},
    linkTo(cell, cover(cell), badge(cell), h('span.caption', {}, h('b', {}, labelOf(cell.brief)), ` · try ${cell.repeat + 1}`, cell.title && ` · ${cell.title}`)),
    causeOf(cell) && h('small', {}, causeOf(cell)), button);
}

function shelf(row, wanted, atFirst) {
  const tiles = h('ul.tiles', {}), more = h('button.more', {});
  function add(number) {
    const added = wanted.slice(tiles.children.length, tiles.children.length + number).map(card);
    tiles.append(...added);
    const left = wanted.length - tiles.children.length;
    more.hidden = !left;
    more.textContent = left > MORE ? `Show ${MORE} more of ${left.toLocaleString('en')}` : `Show ${left} more`;
    return added;
  }
  more.onclick = () => add(MORE)[0].querySelector('a').focus();
  add(atFirst);
  return h('div.shelf', {}, h('h3', {}, row.name, ' ', h('small', {}, row.score)), tiles, more);
}

function showGallery() {
  const chosen = Object.fromEntries(chosenFilters());
  shelves.query = `${chosenFilters()}`;
  const rows = data.gallery.rows.map(row => [row, row.cells.filter(cell => fits(cell, chosen))]).filter(([, wanted]) => wanted.length);
  const total = rows.reduce((sum, [, wanted]) => sum + wanted.length, 0);
  const atFirst = total <= AT_FIRST ? total : ACROSS * Math.max(1, Math.floor(AT_FIRST / ACROSS / rows.length));
  found.textContent = total ? `${tries(total)}. Open one to play it, or pick two to compare.` : 'No try fits these filters.';
  shelves.replaceChildren(...rows.map(([row, wanted]) => shelf(row, wanted, atFirst)));
}

function showCause(cause) {
  for (const select of Object.values(filters)) select.value = '';
  filters.Cause.value = data.gallery.causes[cause];
  storeFilters();
  jumpTo('games');
}

function gallery() {
  return section('games', 'The games',
    h('p.soft', {}, 'A try, or cell, is one game by one model for one brief.', cells.some(cell => cell.cover) && ' A program played each, and took these pictures.'),
    h('div.filters', {}, Object.entries(filters).map(([name, select]) => h('label', {}, name, select))), found, shelves, pickedBar);
}
