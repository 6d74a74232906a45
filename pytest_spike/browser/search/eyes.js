// What the search sees: the words that the page claims to show, a hash of its picture, and places to click.

const SHOWN = { opacityProperty: true, visibilityProperty: true };
const LEAST_STAGE_AREA = 20000;
const MOST_CLICKABLE = 1500;
const BUTTONS = 'button, input, select, summary, a[href^="#"], a[href^="javascript"], '
  + '[role=button], [onclick], [draggable=true]';

// A transition would hold a faded-in banner at its start, since only the judge's clock moves it.
function skipTransitions() {
  const instant = new CSSStyleSheet();
  instant.replaceSync(`*, ::before, ::after {
    transition: none !important; animation-duration: 0s !important; animation-delay: 0s !important
  }`);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, instant];
}

// The document's visible lines and a hash of its looks, which are kept until it changes.
function readDocument() {
  const current = currentPage();
  if (current.lines) return current;
  let hash = 0;
  let line = '';
  const lines = [];
  const endLine = () => {
    if (line.trim()) lines.push(line.replace(/\s+/g, ' ').trim());
    line = '';
  };
  const visit = element => {
    copied += 3;
    if (element.localName === 'script' || element.localName === 'style') return;
    if (!element.checkVisibility(SHOWN) && element.localName !== 'slot') return;
    const isInline = /^(span|b|i|em|strong|output|kbd|small|tspan|u)$/.test(element.localName);
    hash = mixed(mixed(hash, hashOf(`#${element.getAttribute('class')}`)), hashOf(`#${element.getAttribute('style')}`));
    if (!isInline) endLine();
    for (let node = (element.shadowRoot ?? element).firstChild; node; node = node.nextSibling) {
      if (node.nodeType === Node.ELEMENT_NODE) visit(node);
      else if (node.nodeType === Node.TEXT_NODE) line += node.data;
    }
    if (isInline) line += ' ';
    else endLine();
  };
  visit(document.body);
  return Object.assign(current, { lines, hash: lines.reduce((sum, each) => mixed(sum, hashOf(each)), hash) });
}

function linesOnScreen() {
  const lines = [...readDocument().lines];
  const drawings = [...world.pens];
  // With no flat canvas in the page, WebGL shows them as textures.
  const isComposed = drawings.some(([pen]) => pen.canvas.isConnected);
  for (const [pen, { words }] of drawings) if (pen.canvas.isConnected || !isComposed) lines.push(...words);
  for (const canvas of config.search.paints ? document.querySelectorAll('canvas') : []) {
    const runs = [...written.get(canvas)?.values() ?? []];
    lines.push(...runs.filter(run => run.frame === runs.at(-1).frame).map(run => run.text));
  }
  if (world.dialog) lines.push(world.dialog);
  return lines;
}

function picture() {
  let hash = readDocument().hash;
  for (const drawing of world.pens.values()) hash = mixed(hash, drawing.hash);
  return hash;
}

function listensFor(...types) {
  const handles = target => types.some(type => target[`on${type}`]);
  return types.some(type => listenedFor.has(type)) || [window, document, ...elements()].some(handles);
}

function boxOf(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  const x = max(0, left);
  const y = max(0, top);
  return [x, y, Math.min(right, innerWidth - 1) - x, Math.min(bottom, innerHeight - 1) - y];
}

// The largest canvas, or else the window.
function stage() {
  const current = currentPage();
  current.stage ??= [...document.querySelectorAll('canvas')]
    .map(boxOf)
    .filter(box => box[2] * box[3] > LEAST_STAGE_AREA)
    .sort((a, b) => b[2] * b[3] - a[2] * a[3])[0] ?? [0, 0, innerWidth, innerHeight];
  return current.stage;
}

// Each target is x, y, its words, and whether it is a button.
function targetsInDocument() {
  const current = currentPage();
  if (current.targets) return current.targets;
  const listens = element =>
    takesMouse.has(element) || element.onclick || element.onmousedown || element.onpointerdown || element.ontouchstart;
  const isDelegated = element => !!element && (listens(element) || isDelegated(element.parentElement));
  const all = elements().slice(0, MOST_CLICKABLE);
  const pageListens = listens(document) || listens(window);
  const isControl = element => element.matches(BUTTONS) || listens(element) || element.ondrop;
  const isPiece = element =>
    !element.firstElementChild && (pageListens || isDelegated(element)) && !element.parentElement.closest(BUTTONS);
  const takesClicks = element =>
    element.localName !== 'canvas' && !element.disabled && (isControl(element) || isPiece(element));
  copied += 4 * all.length;
  current.targets = all
    .filter(element => takesClicks(element) && element.checkVisibility(SHOWN))
    .map(element => [boxOf(element), element])
    .filter(([box]) => box[2] > 5 && box[3] > 5)
    .map(([[x, y, width, height], element]) => {
      const words = String(element.value || element.textContent).trim().slice(0, 60);
      return [Math.round(x + width / 2), Math.round(y + height / 2), words, element.matches('button')];
    });
  return current.targets;
}

function targetsOnCanvases() {
  const targets = [];
  for (const [{ canvas }, { spots }] of world.pens) {
    if (!canvas.isConnected) continue;
    const box = canvas.getBoundingClientRect();
    const across = box.width / canvas.width;
    const down = box.height / canvas.height;
    for (const [x, y, words = ''] of spots) {
      const target = [Math.round(box.left + x * across), Math.round(box.top + y * down), words];
      if (target[0] > 0 && target[1] > 0 && target[0] < innerWidth && target[1] < innerHeight) targets.push(target);
    }
  }
  return targets;
}
