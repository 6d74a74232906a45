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

function followAddress() {
  const hash = location.hash.slice(1), whole = cellAt(hash);
  showCells(whole ? [whole] : hash.split('&').slice(0, 2).map(cellAt).filter(Boolean));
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
  else history.replaceState(null, '', location.pathname + location.search);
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
dialog.addEventListener('cancel', event => {
  event.preventDefault();
  leave();
});
dialog.addEventListener('close', () => { if (!dialog.open && dialog.firstChild) leave(); });
