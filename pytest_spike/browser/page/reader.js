// Believes a letter only if its shape is in the screenshot at its place. That one test drops hidden, covered, clipped,
// stale and same-coloured text.
const LEAST_FIT = 0.6, GOOD_FIT = 0.8, SURE_FIT = 0.93;
const LEAST_CONTRAST = 24, LARGEST = 400, MOST_SHAPES = 3000;
const NUDGES = [0, -1, 1].flatMap(dy => [0, -1, 1].map(dx => [dx, dy]));
const shapes = new Map();
const stencil = new OffscreenCanvas(LARGEST, LARGEST).getContext('2d', { willReadFrequently: true });
stencil.lineJoin = 'round';
const PICTURE = /\p{Extended_Pictographic}|\p{Regional_Indicator}/u;

// Setting a font is slow, even to the same one.
let stencilFont = '';
function useFont(font) {
  if (font === stencilFont) return;
  stencil.font = '10px sans-serif';  // in case the browser refuses the new one
  stencil.font = stencilFont = font;
}

// Some letters, drawn alone: how much ink each pixel of their box has.
function maskOf(letters) {
  const xs = [], ys = [];
  for (const { letter, font, outline, place } of letters) {
    useFont(font);
    const size = stencil.measureText(letter), edge = outline / 2;
    for (const x of [-size.actualBoundingBoxLeft - edge, size.actualBoundingBoxRight + edge]) {
      for (const y of [-size.actualBoundingBoxAscent - edge, size.actualBoundingBoxDescent + edge]) {
        xs.push(place.a * x + place.c * y + place.e);
        ys.push(place.b * x + place.d * y + place.f);
      }
    }
  }
  const x = floor(Math.min(...xs)) - 1, y = floor(Math.min(...ys)) - 1;
  const width = Math.min(LARGEST, Math.ceil(max(...xs)) + 1 - x), height = Math.min(LARGEST, Math.ceil(max(...ys)) + 1 - y);
  if (!(width > 2 && height > 2)) return null;
  stencil.resetTransform();
  stencil.clearRect(0, 0, width, height);
  for (const { letter, font, outline, place: { a, b, c, d, e, f } } of letters) {
    stencil.setTransform(a, b, c, d, e - x, f - y);
    useFont(font);
    stencil.lineWidth = outline || 1;
    apply(outline ? strokeLetters : fillLetters, stencil, [letter, 0, 0]);
  }
  return { x, y, width, height, pixels: stencil.getImageData(0, 0, width, height).data };
}

// The pixels by which a mask is told, as x, y and a value up to 255 in a row. What lies further than `reach` from any
// ink is left out.
function samplesOf(mask, reach) {
  const { width, height, pixels } = mask, samples = [], stride = 1 + floor(Math.sqrt(width * height) / 32);
  const ink = (x, y) => (x < 0 || y < 0 || x >= width || y >= height ? 0 : pixels[(y * width + x) * 4 + 3]);
  const isNearInk = (x, y) => max(ink(x, y), ink(x - reach, y), ink(x + reach, y), ink(x, y - reach), ink(x, y + reach)) > 99;
  for (let y = 0; y < height; y += stride) {
    for (let x = 0; x < width; x += stride) if (!reach || isNearInk(x, y)) samples.push(mask.x + x, mask.y + y, ink(x, y));
  }
  return new Int32Array(samples);
}

// An emoji is told by its own colours, not by its outline.
function coloursOf({ x, y, width, pixels }) {
  const samples = [];
  for (let at = 0; at < pixels.length / 4; at++) {
    if (pixels[at * 4 + 3] > 240) samples.push(x + at % width, y + floor(at / width), pixels[at * 4 + 1]);
  }
  return new Int32Array(samples);
}

// The correlation of the samples with the screen, in its clearest colour; 0 if they are too faint or cut by the window.
function fitAt({ data, width, height }, samples, dx, dy) {
  let best = 0;
  for (let colour = 0; colour < 3; colour++) {
    let count = 0, ink = 0, light = 0, inkSquared = 0, lightSquared = 0, both = 0;
    for (let at = 0; at < samples.length; at += 3) {
      const x = samples[at] + dx, y = samples[at + 1] + dy, value = samples[at + 2];
      if (x < 0 || y < 0 || x >= width || y >= height) continue;
      const seen = data[(y * width + x) * 4 + colour];
      count++;
      ink += value;
      light += seen;
      inkSquared += value * value;
      lightSquared += seen * seen;
      both += value * seen;
    }
    if (3 * count < 0.7 * samples.length) return 0;
    const together = Math.abs(both - ink * light / count), spread = inkSquared - ink * ink / count;
    const isClear = 255 * together / spread > LEAST_CONTRAST;
    if (isClear) best = max(best, together / Math.sqrt(spread * (lightSquared - light * light / count)));
    if (best >= SURE_FIT) break;
  }
  return best;
}

function fitOf(screen, { mask, ways, samples }, x, y) {
  let best = 0;
  for (let way = 0; way < ways.length && best <= GOOD_FIT; way++) {
    samples[way] ??= ways[way](mask);
    for (const [dx, dy] of NUDGES) if (best < SURE_FIT) best = max(best, fitAt(screen, samples[way], x + dx, y + dy));
  }
  return best;
}

// A letter's look within its pixel. A screen has the same few again and again.
function shapeOf({ letter, font, outline, place: { a, b, c, d, e, f } }) {
  const place = { a, b, c, d, e: Math.round(4 * (e - floor(e))) / 4, f: floor(4 * (f - floor(f))) / 4 };
  const key = [letter, font, outline, ...Object.values(place)].join('|');
  if (shapes.size > MOST_SHAPES) shapes.clear();
  if (!shapes.has(key)) {
    const mask = letter.trim() ? maskOf([{ letter, font, outline, place }]) : null;
    const ways = [each => samplesOf(each, 0), each => samplesOf(each, 1)];  // the second finds outlined letters
    if (PICTURE.test(letter)) ways.unshift(coloursOf);
    useFont(font);
    const size = parseFloat(stencil.font.match(/[\d.]+px/)) * Math.hypot(c, d), advance = stencil.measureText(letter).width * a;
    shapes.set(key, { mask, ways, samples: [], size, advance });
  }
  return shapes.get(key);
}

// Moves letters whose place is not known to where in a box they fit best.
function searched(screen, letters, [left, top, width, height]) {
  const inked = letters.filter(({ letter }) => letter.trim()), mask = inked.length && maskOf(inked);
  if (!mask) return [];
  const samples = samplesOf(mask, 2), points = Array.from({ length: samples.length / 3 }, (_, at) => samples.subarray(3 * at, 3 * at + 3));
  const few = list => list.filter((_, index) => index % Math.ceil(list.length / 14) === 0);
  const offset = ([x, y]) => ((y - mask.y) * screen.width + x - mask.x) * 4;
  const darkest = max(...points.map(point => point[2]));
  const inks = few(points.filter(point => point[2] > 0.8 * darkest)).map(offset);
  const gaps = few(points.filter(point => point[2] < 26)).map(offset), pairs = Math.min(inks.length, gaps.length);
  const { data } = screen, lightAt = at => data[at] + 2 * data[at + 1] + data[at + 2];
  let best = { fit: LEAST_FIT + 0.1 };
  for (let y = max(0, floor(top)); y <= Math.min(screen.height, top + height) - mask.height + 2; y++) {
    for (let x = max(0, floor(left)); x <= Math.min(screen.width, left + width) - mask.width + 2; x++) {
      const corner = (y * screen.width + x) * 4;
      let lighter = 0, darker = 0;
      for (let pair = 0; pair < pairs && max(lighter, darker) >= pair - 2; pair++) {
        const step = lightAt(corner + inks[pair]) - lightAt(corner + gaps[pair]);
        if (step > LEAST_CONTRAST) lighter++;
        if (step < -LEAST_CONTRAST) darker++;
      }
      const fit = max(lighter, darker) >= max(1, pairs - 2) ? fitAt(screen, samples, x - mask.x, y - mask.y) : 0;
      if (fit > best.fit) best = { fit, shift: new DOMMatrix().translate(x - mask.x, y - mask.y) };
    }
    if (best.fit >= SURE_FIT) break;
  }
  return best.shift ? letters.map(each => ({ ...each, place: best.shift.multiply(each.place) })) : [];
}

function look(screen, claimed) {
  const { letter, place: { e: left, f: base } } = claimed, shape = shapeOf(claimed), x = floor(left), y = floor(base);
  const isInView = left > -LARGEST && base > 0 && left < screen.width && base < screen.height + LARGEST;
  const mask = isInView ? shape.mask : null;
  const box = mask ? [x + mask.x + 1, y + mask.y + 1, mask.width - 2, mask.height - 2] : [left, base, 0, 0];
  return { letter, box, size: shape.size, left, right: left + shape.advance, base, fit: mask ? fitOf(screen, shape, x, y) : 0 };
}

// A letter whose place within its box is not certain is searched for there.
function lookAround(screen, claimed) {
  const seen = look(screen, claimed);
  if (seen.fit >= GOOD_FIT || !claimed.unsure || !WORDY.test(claimed.letter)) return seen;
  const [x, y, width, height] = claimed.unsure;
  const [moved] = searched(screen, [claimed], [x - 3, y - 3, width + 6, height + 6]);
  const found = moved && look(screen, moved);
  return found?.fit > max(seen.fit, GOOD_FIT) ? found : seen;
}

// The screen as it would be at an enlarged canvas's own size.
function shrunk(screen, { toWindow: { a, d, e, f }, width, height }) {
  const data = new Uint8Array(4 * width * height), from = new Uint32Array(screen.data.buffer), to = new Uint32Array(data.buffer);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const column = floor(e + a * (x + 0.5)), row = floor(f + d * (y + 0.5));
      if (column >= 0 && column < screen.width) to[y * width + x] = from[row * screen.width + column];
    }
  }
  return { data, width, height };
}

function lookOnGrid(screen, grid, claimed) {
  grid.screen ??= shrunk(screen, grid);
  const { letter, box: [x, y, width, height], size, left, right, base, fit } = look(grid.screen, claimed), { a, d, e, f } = grid.toWindow;
  const box = [e + a * x, f + d * y, a * width, d * height];
  return { letter, box, size: d * size, left: e + a * left, right: e + a * right, base: f + d * base, fit };
}

async function pixelsOf(png) {
  const text = atob(png), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const decoder = new ImageDecoder({ data: bytes, type: 'image/png', colorSpaceConversion: 'none' });
  const { image } = await decoder.decode(), { displayWidth: width, displayHeight: height } = image;
  const data = new Uint8Array(image.allocationSize());  // red and blue may have changed places, which no test minds
  await image.copyTo(data);
  image.close();
  decoder.close();
  return { data, width, height };
}

// The letters of a claim at their places, as one run, or as several if only its parts are found.
function placed(screen, claim) {
  if (!claim.within) return [claim.letters()];
  const whole = searched(screen, claim.letters(), claim.within);
  return whole.length || !(claim.parts?.length > 1) ? [whole] : claim.parts.map(part => searched(screen, part(), claim.within));
}

// Letters that were missed for a reason of the reader's own, and those on their side, whose order it does not follow.
function* blindSpotsOf(letters, seen) {
  for (const [at, { letter, unsure, place }] of letters.entries()) {
    if (!WORDY.test(letter)) continue;
    if (seen[at].fit < LEAST_FIT && unsure) yield unsure;
    if (seen[at].fit >= LEAST_FIT && Math.abs(place.b) > Math.abs(place.a)) yield seen[at].box;
  }
}

// Each run that may be on the screen, with how well each of its letters fits, and the blind spots. Answers in JSON.
async function readScreen(png) {
  const screen = await pixelsOf(png), runs = [], blindSpots = [], spotsRead = new Set();
  for (const claim of claimsIn(document.documentElement, new DOMMatrix(), new DOMMatrix())) {
    if (claim.unsure) blindSpots.push(claim.unsure);
    if (claim.unsure || spotsRead.has(claim.spot)) continue;  // the latter is the outline under a text that has been read
    const lookAt = letter => (claim.grid ? lookOnGrid(screen, claim.grid, letter) : lookAround(screen, letter));
    for (const letters of placed(screen, claim)) {
      const first = letters.find(({ letter }) => WORDY.test(letter));
      if (claim.isOld && first && lookAt(first).fit < LEAST_FIT) continue;
      const seen = letters.map(lookAt);
      runs.push({ isOld: !!claim.isOld, isDownward: !!letters[0]?.isDownward, letters: seen });
      blindSpots.push(...blindSpotsOf(letters, seen));
      if (claim.spot && seen.every(({ letter, fit }) => fit > GOOD_FIT || !letter.trim())) spotsRead.add(claim.spot);
    }
  }
  return stringify({ runs, blindSpots });
}
