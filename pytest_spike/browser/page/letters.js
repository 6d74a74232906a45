// Where the page claims to have text. A letter or a claim with `unsure` is drawn in a way that is not followed here:
// if it is not found, that box is a blind spot, and not an empty one.
const WORDY = /[\p{L}\p{N}]/u;
const UPRIGHT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Extended_Pictographic}\u00d7\uff01-\uff5e]/u;
const styleOf = (element, pseudo) => element.ownerDocument.defaultView.getComputedStyle(element, pseudo);
const fontOf = style =>
  `${style.fontStyle} ${style.fontVariantCaps === 'small-caps' ? 'small-caps' : ''} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;

function cased(letter, before, style) {
  if (style.textTransform === 'lowercase') return letter.toLowerCase();
  const isCapital = style.textTransform === 'uppercase' || (style.textTransform === 'capitalize' && !/\S$/.test(before));
  return isCapital ? letter.toUpperCase() : letter;
}

function inWindow(box, origin, margin = 0) {
  const { x, y } = origin.transformPoint(box);
  return [x - margin, y - margin, box.width + 2 * margin, box.height + 2 * margin];
}

// How an element turns and scales what is in it.
function twistOf(element, style, outer) {
  return element.getScreenCTM ? DOMMatrix.fromMatrix(element.getScreenCTM() ?? {}) : twisted(outer, style, element.localName === 'canvas');
}

function twisted(outer, style, isPicture = false) {
  const zoomed = outer.scale(style.zoom, style.zoom);
  const takesTransform = isPicture || !['inline', 'contents'].includes(style.display);
  if (!takesTransform) return zoomed;
  const [scaleX, scaleY = scaleX] = style.scale === 'none' ? [1] : style.scale.split(' ').map(Number);
  return zoomed.rotate(parseFloat(style.rotate) || 0).scale(scaleX, scaleY).multiply(new DOMMatrix(style.transform));
}

// The ways in which an element's letters are inked: 0 is filled, and any other number an outline of that width.
function outlinesOf(style) {
  const outline = parseFloat(style.stroke === 'none' ? style.webkitTextStrokeWidth : style.strokeWidth);
  return outline ? [0, outline] : [0];
}

// Whether a letter's box has the size that its font and twist give. It has not on a path, in perspective, or set vertically.
function isAsForeseen(box, width, height, { a, b, c, d }) {
  const wide = Math.abs(a * width) + Math.abs(c * height), high = Math.abs(b * width) + Math.abs(d * height);
  const kerning = 0.18 * high, rounding = 1 + 0.06 * high;
  return Math.abs(box.width - wide) < kerning && Math.abs(box.height - high) < rounding;
}

function standsUpright(letter, { textOrientation, textCombineUpright }) {
  if (textOrientation === 'sideways') return false;
  return textOrientation === 'upright' || textCombineUpright === 'all' || UPRIGHT.test(letter);
}

// Where a letter's baseline begins, given the middle of its box. `stance` is set for text that runs downwards.
function placeIn(middle, size, spacing, stance) {
  const drop = (size.fontBoundingBoxAscent - size.fontBoundingBoxDescent) / 2;
  if (stance === 'upright') return middle.translate(-size.width / 2, drop - spacing / 2);
  return middle.rotate(stance ? 90 : 0).translate(-(size.width + spacing) / 2, drop);
}

function spellNode(node, style, outline, twist, origin) {
  const font = fontOf(style), range = node.ownerDocument.createRange(), spacing = parseFloat(style.letterSpacing) || 0;
  const { a, b, c, d } = twist, isStretched = !!node.parentElement?.closest('[textLength]'), letters = [];
  Object.assign(ruler, { font, textBaseline: 'alphabetic', letterSpacing: '0px' });
  const isDownward = style.writingMode.startsWith('vertical');
  let before = '';
  for (const raw of lettersOf(node.data.slice(0, 5000))) {
    const letter = cased(raw, before, style), size = ruler.measureText(letter);
    range.setStart(node, before.length);
    before += raw;
    range.setEnd(node, before.length);
    const box = [...range.getClientRects()].at(-1);
    if (!box?.width) continue;
    const middle = origin.translate(box.left + box.width / 2, box.top + box.height / 2).multiply(new DOMMatrix([a, b, c, d, 0, 0]));
    const height = size.fontBoundingBoxAscent + size.fontBoundingBoxDescent;
    const isPlain = !isStretched && !isDownward && isAsForeseen(box, size.width + spacing, height, twist);
    const place = placeIn(middle, size, spacing, isDownward && (standsUpright(letter, style) ? 'upright' : 'sideways'));
    letters.push({ letter, font, outline, place, isDownward, unsure: isPlain ? null : inWindow(box, origin) });
  }
  return letters;
}

// Text that has no node to ask: CSS `content`, and what a form control shows. It is searched for around its element.
function* looseClaims(element, ownStyle, twist, origin) {
  const pseudos = ownStyle.display === 'list-item' ? ['::marker', '::before', '::after'] : ['::before', '::after'];
  for (const pseudo of pseudos) {
    const style = styleOf(element, pseudo), { content } = style, quoted = content.match(/"(\\.|[^"\\])*"/g) ?? [];
    if (content === 'none' || content.includes('url(')) continue;
    const margin = style.position === 'absolute' || pseudo === '::marker' ? 40 : 4;
    const around = inWindow(element.getBoundingClientRect(), origin, margin);
    const text = quoted.map(part => part.slice(1, -1).replace(/\\(.)/g, '$1')).join('');
    if (/counters?\(/.test(content)) yield { unsure: around };
    yield* searchFor(text, style, twisted(twist, style), around);
  }
  if (!element.matches('input, textarea, select')) return;
  const shown = element.selectedOptions ? element.selectedOptions[0]?.label : element.value || element.placeholder;
  yield* searchFor(shown ?? '', ownStyle, twist, inWindow(element.getBoundingClientRect(), origin, 4));
}

// Word by word as well, since it may wrap.
function* searchFor(content, style, { a, b, c, d }, within) {
  const whole = [...content].map((letter, index) => cased(letter, content.slice(0, index), style)).join('');
  const letterSpacing = `${parseFloat(style.letterSpacing) || 0}px`, place = new DOMMatrix([a, b, c, d, 0, 0]);
  const run = { font: fontOf(style), textBaseline: 'alphabetic', letterSpacing, outline: 0, place };
  const lettersIn = text => () => spell({ ...run, text }, new DOMMatrix());
  if (whole.trim()) yield { letters: lettersIn(whole), within, parts: whole.trim().split(/\s+/, 12).map(lettersIn) };
}

function reusesText(element) {
  const original = element.localName === 'use' && element.getRootNode().getElementById(element.href.baseVal.slice(1));
  return original && [original, ...original.querySelectorAll('text')].some(part => part.localName === 'text' && WORDY.test(part.textContent));
}

// `origin` is where the element's document begins in the window.
function* claimsIn(element, outer, origin) {
  const style = styleOf(element);
  if (style.display === 'none' || (style.opacity === '0' && element.parentElement)) return;
  const twist = twistOf(element, style, outer), isShown = style.visibility === 'visible';
  if (element.localName === 'canvas') {
    const isTurned = Math.abs(twist.b) + Math.abs(twist.c) > 0.005 && written.has(element);
    if (isShown && isTurned) yield { unsure: inWindow(element.getBoundingClientRect(), origin) };
    return yield* isShown ? claimsOfCanvas(element, origin) : [];
  }
  if (element.contentDocument?.documentElement) {
    const box = element.getBoundingClientRect(), inner = origin.translate(box.left + element.clientLeft, box.top + element.clientTop);
    return yield* claimsIn(element.contentDocument.documentElement, new DOMMatrix(), inner);
  }
  if (isShown) yield* looseClaims(element, style, twist, origin);
  if (isShown && reusesText(element)) yield { unsure: inWindow(element.getBoundingClientRect(), origin) };
  const shadow = roots.find(root => root.host === element), slotted = element.assignedNodes?.() ?? [];
  for (const node of slotted.length ? slotted : (shadow ?? element).childNodes) {
    if (node.nodeType === Node.ELEMENT_NODE) yield* claimsIn(node, twist, origin);
    if (node.nodeType !== Node.TEXT_NODE || !isShown || !node.data.trim()) continue;
    for (const outline of outlinesOf(style)) yield { letters: () => spellNode(node, style, outline, twist, origin) };
  }
}
