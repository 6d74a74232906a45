// Where the page claims to have text. A run is some letters in one font; `place` maps its baseline to the window.
const MOST_RUNS = 600;  // on one canvas, of which the oldest are forgotten
const written = new WeakMap();
const textures = new Set();
const ruler = new OffscreenCanvas(1, 1).getContext('2d');
const { fillText: fillLetters, strokeText: strokeLetters, drawImage: copyImage } = OffscreenCanvasRenderingContext2D.prototype;
const graphemes = new Intl.Segmenter();
const NEVER_JOINED = /^[ -~\u00d7\u3001\u3002\u4e00-\u9fff\uff01-\uff5e]*$/;  // for these, the slow segmenter is not needed
const lettersOf = text => (NEVER_JOINED.test(text) ? [...text] : [...graphemes.segment(text)].map(piece => piece.segment));

function remember(canvas, run) {
  if (!written.has(canvas)) written.set(canvas, new Map());
  const runs = written.get(canvas), key = `${run.text}|${run.place.e | 0}|${run.place.f | 0}|${run.outline > 0}`;
  runs.delete(key);
  runs.set(key, run);
  if (runs.size > MOST_RUNS) runs.delete(runs.keys().next().value);
}

function watchWriting(methods) {
  for (const name of ['fillText', 'strokeText']) {
    after(methods, name, function (_, text, x, y, widest) {
      if (canvases.get(this)?.muted || text === '') return;
      const { font, textAlign, textBaseline, letterSpacing } = this, outline = name === 'strokeText' ? this.lineWidth : 0;
      const place = this.getTransform().translateSelf(x, y);
      remember(this.canvas, { text: `${text}`, font, textAlign, textBaseline, letterSpacing, outline, widest, place, frame });
    });
  }
  after(methods, 'drawImage', function (_, source, ...box) {
    if (!written.has(source) || source === this.canvas || canvases.get(this)?.muted) return;
    const whole = [0, 0, source.width, source.height, box[0], box[1], box[2] ?? source.width, box[3] ?? source.height];
    const [left, top, width, height, x, y, toWidth, toHeight] = box.length === 8 ? box : whole;
    const copy = this.getTransform().translate(x, y).scale(toWidth / width, toHeight / height).translate(-left, -top);
    for (const run of written.get(source).values()) {
      const { e, f } = run.place, isCopied = e >= left - 1 && e <= left + width + 1 && f >= top - 1 && f <= top + height + 1;
      if (isCopied) remember(this.canvas, { ...run, place: copy.multiply(run.place), frame });
    }
  });
}

function watchTextures(methods) {
  for (const name of ['texImage2D', 'texSubImage2D']) {
    after(methods, name, function (...args) {
      const source = args.at(-1);
      if (!written.has(source)) return;
      textures.delete(source);
      textures.add(source);
      if (textures.size > 60) textures.delete(textures.values().next().value);
    });
  }
}

// The letters of a run that was drawn on a canvas, each with a place of its own.
function spell(run, toWindow) {
  Object.assign(ruler, { font: run.font, textAlign: 'left', textBaseline: run.textBaseline, letterSpacing: run.letterSpacing });
  const whole = ruler.measureText(run.text), squeeze = run.widest < whole.width ? run.widest / whole.width : 1;
  const left = -whole.width * squeeze * ({ center: 0.5, right: 1, end: 1 }[run.textAlign] ?? 0);
  const start = toWindow.multiply(run.place).translate(left, -whole.alphabeticBaseline).scale(squeeze, 1);
  let before = '';
  return lettersOf(run.text).map(letter => {
    before += letter;
    const place = start.translate(ruler.measureText(before).width - ruler.measureText(letter).width, 0);
    return { letter, font: run.font, outline: run.outline, place };
  });
}

function scaleOfCanvas(canvas, origin) {
  const box = canvas.getBoundingClientRect(), style = styleOf(canvas), zoom = box.width / canvas.offsetWidth;
  const [left, top, right, bottom] = ['Left', 'Top', 'Right', 'Bottom'].map(side =>
    zoom * (parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`])));
  const width = box.width - left - right, height = box.height - top - bottom;
  let scaleX = width / canvas.width, scaleY = height / canvas.height;
  if (style.objectFit === 'contain') scaleX = scaleY = Math.min(scaleX, scaleY);
  const x = box.left + left + (width - scaleX * canvas.width) / 2, y = box.top + top + (height - scaleY * canvas.height) / 2;
  return origin.translate(x, y).scale(scaleX, scaleY);
}

function* claimsOfCanvas(canvas, origin) {
  const toWindow = scaleOfCanvas(canvas, origin), runs = [...written.get(canvas)?.values() ?? []].reverse();
  for (const run of runs) {
    const spot = [run.text, run.font, run.textAlign, run.textBaseline, toWindow.multiply(run.place)].join('|');
    yield { letters: () => spell(run, toWindow), isOld: run.frame < runs[0].frame, spot };
  }
  if (written.has(canvas)) return;
  // Where WebGL puts a texture is not known, so its text is searched for, at the size at which it was written.
  const { x, y } = toWindow.transformPoint(), within = [x, y, canvas.width * toWindow.a, canvas.height * toWindow.d];
  for (const texture of textures) {
    const all = [...written.get(texture).values()], latest = all.filter(run => run.frame === all.at(-1).frame);
    const filled = latest.filter(run => !run.outline), runs = filled.length ? filled : latest;
    yield { letters: () => runs.flatMap(run => spell(run, toWindow)), within };
  }
}

const styleOf = (element, pseudo) => element.ownerDocument.defaultView.getComputedStyle(element, pseudo);
const fontOf = style =>
  `${style.fontStyle} ${style.fontVariantCaps === 'small-caps' ? 'small-caps' : ''} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;

function cased(letter, before, style) {
  if (style.textTransform === 'lowercase') return letter.toLowerCase();
  const isCapital = style.textTransform === 'uppercase' || (style.textTransform === 'capitalize' && !/\S$/.test(before));
  return isCapital ? letter.toUpperCase() : letter;
}

// How an element turns and scales what is in it.
function twistOf(element, style, outer) {
  if (element.getScreenCTM) return DOMMatrix.fromMatrix(element.getScreenCTM() ?? {});
  const [scaleX, scaleY = scaleX] = style.scale === 'none' ? [1] : style.scale.split(' ').map(Number);
  const own = new DOMMatrix().rotate(parseFloat(style.rotate) || 0).scale(scaleX * style.zoom, scaleY * style.zoom);
  return outer.multiply(own).multiply(new DOMMatrix(style.transform));
}

function spellNode(node, style, twist, origin) {
  const font = fontOf(style), range = node.ownerDocument.createRange(), spacing = parseFloat(style.letterSpacing) || 0;
  const outline = style.fill === 'none' ? parseFloat(style.strokeWidth) : 0, { a, b, c, d } = twist, letters = [];
  Object.assign(ruler, { font, textAlign: 'left', textBaseline: 'alphabetic', letterSpacing: '0px' });
  let before = '';
  for (const raw of lettersOf(node.data.slice(0, 5000))) {
    const letter = cased(raw, before, style), size = ruler.measureText(letter);
    range.setStart(node, before.length);
    before += raw;
    range.setEnd(node, before.length);
    const box = [...range.getClientRects()].at(-1);
    if (!box?.width) continue;
    const middle = origin.translate(box.left + box.width / 2, box.top + box.height / 2).multiply(new DOMMatrix([a, b, c, d, 0, 0]));
    const place = middle.translate(-(size.width + spacing) / 2, (size.fontBoundingBoxAscent - size.fontBoundingBoxDescent) / 2);
    letters.push({ letter, font, outline, place });
  }
  return letters;
}

// Text that has no node to ask: CSS `content`, and what a form control shows. It is searched for around its element.
function* looseClaims(element, twist, origin) {
  const pieces = ['::before', '::after'].map(pseudo => {
    const style = styleOf(element, pseudo), quoted = style.content.match(/"(\\.|[^"\\])*"/g) ?? [];
    return [style.content.includes('url(') ? '' : quoted.map(text => text.slice(1, -1).replace(/\\(.)/g, '$1')).join(''), style];
  });
  if (element.matches('input, textarea')) pieces.push([element.value || element.placeholder, styleOf(element)]);
  if (element.matches('select')) pieces.push([element.selectedOptions[0]?.label ?? '', styleOf(element)]);
  for (const [content, style] of pieces.filter(([content]) => content.trim())) {
    const box = element.getBoundingClientRect(), { a, b, c, d } = twist, { x, y } = origin.transformPoint(box);
    const text = [...content].map((letter, index) => cased(letter, content.slice(0, index), style)).join('');
    const letterSpacing = `${parseFloat(style.letterSpacing) || 0}px`;
    const run = { text, font: fontOf(style), textBaseline: 'alphabetic', letterSpacing, outline: 0, place: new DOMMatrix([a, b, c, d, 0, 0]) };
    const margin = style.position === 'absolute' ? 30 : 4;
    yield { letters: () => spell(run, new DOMMatrix()), within: [x - margin, y - margin, box.width + 2 * margin, box.height + 2 * margin] };
  }
}

// `origin` is where the element's document begins in the window.
function* claimsIn(element, outer, origin) {
  const style = styleOf(element);
  if (style.display === 'none' || (style.opacity === '0' && element.parentElement)) return;
  const twist = twistOf(element, style, outer), isShown = style.visibility === 'visible';
  if (element.localName === 'canvas') return yield* isShown ? claimsOfCanvas(element, origin) : [];
  if (element.contentDocument?.documentElement) {
    const box = element.getBoundingClientRect(), inner = origin.translate(box.left + element.clientLeft, box.top + element.clientTop);
    return yield* claimsIn(element.contentDocument.documentElement, new DOMMatrix(), inner);
  }
  if (isShown) yield* looseClaims(element, twist, origin);
  const shadow = roots.find(root => root.host === element), slotted = element.assignedNodes?.() ?? [];
  for (const node of slotted.length ? slotted : (shadow ?? element).childNodes) {
    if (node.nodeType === Node.ELEMENT_NODE) yield* claimsIn(node, twist, origin);
    else if (node.nodeType === Node.TEXT_NODE && isShown && node.data.trim()) yield { letters: () => spellNode(node, style, twist, origin) };
  }
}

if (config.readsText) {
  watchWriting(CanvasRenderingContext2D.prototype);
  watchWriting(OffscreenCanvasRenderingContext2D.prototype);
  for (const kind of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) if (kind) watchTextures(kind.prototype);
  after(OffscreenCanvas.prototype, 'transferToImageBitmap', function (bitmap) {
    if (written.has(this)) written.set(bitmap, new Map(written.get(this)));
  });
}
