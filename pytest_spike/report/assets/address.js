// The address says what is open: #KEY for a cell, and #KEY&KEY for two.
let stepsAtOpening = null;  // the length of the history, if this page opened the dialog

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// A key may hold a %, and people paste it without encoding that.
const cellAt = part => cells.find(cell => cell.key === decoded(part)) ?? cells.find(cell => decoded(cell.key) === decoded(part));
const addressOf = shown => `#${shown.map(cell => encodeURIComponent(cell.key)).join('&')}`;

const notFound = h('p.alert', { hidden: true, role: 'alert' });
const dropHash = () => history.replaceState(null, '', location.pathname + location.search);

function followAddress() {
  followFilters();
  const hash = location.hash.slice(1), isSection = document.getElementById(hash)?.matches('section');
  const parts = cellAt(hash) ? [hash] : hash.split('&').slice(0, 2).filter(Boolean);
  const unknown = isSection ? [] : parts.filter(part => !cellAt(part));
  showCells(parts.map(cellAt).filter(Boolean));
  notFound.hidden = !unknown.length;
  notFound.textContent = unknown.length ? `This report has no try called “${unknown.map(decoded).join('” or “')}”. The link may be for another batch.` : '';
  if (unknown.length) notFound.scrollIntoView({ block: 'nearest' });
  if (isSection) {
    dropHash();  // or the browser would jump there again whenever a cell is closed
    jumpTo(hash);
  }
}

function visit(shown) {
  history.pushState(null, '', addressOf(shown));
  stepsAtOpening = history.length;
  showCells(shown);
}

// Back is the natural way out, unless the reader came by a link or a game has added steps of its own.
function leave() {
  const canGoBack = stepsAtOpening === history.length;
  stepsAtOpening = null;
  showCells([]);
  if (canGoBack) history.back();
  else dropHash();
}

function linkTo(cell, ...children) {
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit([cell]);
  }
  return h('a', { href: addressOf([cell]), onclick }, children);
}

function jumpTo(id) {
  document.getElementById(id).scrollIntoView();
  document.querySelector(`#${id} h2`).focus();
}

addEventListener('popstate', followAddress);
addEventListener('pageshow', followFilters);
dialog.addEventListener('cancel', event => {
  event.preventDefault();
  leave();
});
dialog.addEventListener('close', () => { if (!dialog.open && dialog.firstChild) leave(); });
