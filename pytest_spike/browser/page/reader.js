// Believes a letter only if its shape is in the screenshot at its place. That one test drops hidden, covered, clipped,
// stale and same-coloured text.
const LEAST_FIT = 0.6, LEAST_CONTRAST = 24, LARGEST = 400;
const stencil = new OffscreenCanvas(LARGEST, LARGEST).getContext('2d', { willReadFrequently: true });
const PICTURE = /\p{Extended_Pictographic}|\p{Regional_Indicator}/u;

// Some letters, drawn alone: how much ink each pixel of their box has.
function maskOf(letters) {
  stencil.reset();
  const corners = letters.flatMap(({ letter, font, outline, place }) => {
    stencil.font = font;
    const size = stencil.measureText(letter), edge = outline / 2;
    const xs = [-size.actualBoundingBoxLeft - edge, size.actualBoundingBoxRight + edge];
    const ys = [-size.actualBoundingBoxAscent - edge, size.actualBoundingBoxDescent + edge];
    return xs.flatMap(x => ys.map(y => place.transformPoint({ x, y })));
  });
  const [xs, ys] = ['x', 'y'].map(axis => corners.map(corner => corner[axis]));
  const x = floor(Math.min(...xs)) - 1, y = floor(Math.min(...ys)) - 1;
  const width = Math.min(LARGEST, Math.ceil(max(...xs)) + 1 - x), height = Math.min(LARGEST, Math.ceil(max(...ys)) + 1 - y);
  if (!(width > 2 && height > 2)) return null;
  for (const { letter, font, outline, place } of letters) {
    stencil.setTransform(new DOMMatrix().translate(-x, -y).multiply(place));
    Object.assign(stencil, { font, lineWidth: outline || 1, lineJoin: 'round' });
    apply(outline ? strokeLetters : fillLetters, stencil, [letter, 0, 0]);
  }
  return { x, y, width, height, pixels: stencil.getImageData(0, 0, width, height).data };
}

// The pixels by which a mask is told, as [x, y, value]. What lies further than `reach` from any ink is left out.
function samplesOf(mask, reach) {
  const { width, height, pixels } = mask, samples = [], stride = 1 + floor(Math.sqrt(width * height) / 32);
  const ink = (x, y) => (x < 0 || x >= width ? 0 : pixels[(y * width + x) * 4 + 3] ?? 0);
  const isNearInk = (x, y) => max(ink(x, y), ink(x - reach, y), ink(x + reach, y), ink(x, y - reach), ink(x, y + reach)) > 99;
  for (let y = 0; y < height; y += stride) {
    for (let x = 0; x < width; x += stride) if (!reach || isNearInk(x, y)) samples.push([mask.x + x, mask.y + y, ink(x, y) / 255]);
  }
  return samples;
}

// An emoji is told by its own colours, not by its outline.
function coloursOf({ x, y, width, pixels }) {
  const samples = [];
  for (let at = 0; at < pixels.length / 4; at++) {
    if (pixels[at * 4 + 3] > 240) samples.push([x + at % width, y + floor(at / width), pixels[at * 4 + 1] / 255]);
  }
  return samples;
}

// The correlation of the samples with the screen, in its clearest colour; 0 if they are too faint or cut by the window.
function fitAt(screen, samples, dx, dy) {
  let best = 0;
  for (let colour = 0; colour < 3; colour++) {
    let count = 0, ink = 0, light = 0, inkSquared = 0, lightSquared = 0, both = 0;
    for (const [x, y, value] of samples) {
      if (x + dx < 0 || y + dy < 0 || x + dx >= screen.width || y + dy >= screen.height) continue;
      const seen = screen.data[((y + dy) * screen.width + x + dx) * 4 + colour];
      count++;
      ink += value;
      light += seen;
      inkSquared += value * value;
      lightSquared += seen * seen;
      both += value * seen;
    }
    if (count < 0.7 * samples.length) return 0;
    const together = Math.abs(both - ink * light / count), spread = inkSquared - ink * ink / count;
    const isClear = together / spread > LEAST_CONTRAST;
    if (isClear) best = max(best, together / Math.sqrt(spread * (lightSquared - light * light / count)));
  }
  return best;
}

function fitOf(screen, mask, letter) {
  const ways = [() => samplesOf(mask, 0), () => samplesOf(mask, 1)];  // the second finds outlined letters
  if (PICTURE.test(letter)) ways.unshift(() => coloursOf(mask));
  let best = 0;
  for (const way of ways) {
    const samples = way();
    for (const dy of [0, -1, 1]) for (const dx of [0, -1, 1]) if (best < 0.93) best = max(best, fitAt(screen, samples, dx, dy));
    if (best > 0.8) break;
  }
  return best;
}

// Moves letters whose place is not known to where in a box they fit best.
function searched(screen, letters, [left, top, width, height]) {
  const inked = letters.filter(({ letter }) => letter.trim()), mask = inked.length && maskOf(inked);
  if (!mask) return [];
  const samples = samplesOf(mask, 2), few = list => list.filter((_, index) => index % Math.ceil(list.length / 14) === 0);
  const offset = ([x, y]) => ((y - mask.y) * screen.width + x - mask.x) * 4;
  const darkest = max(...samples.map(sample => sample[2]));
  const inks = few(samples.filter(sample => sample[2] > 0.8 * darkest)).map(offset);
  const gaps = few(samples.filter(sample => sample[2] < 0.1)).map(offset), pairs = Math.min(inks.length, gaps.length);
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
  }
  return best.shift ? letters.map(each => ({ ...each, place: best.shift.multiply(each.place) })) : [];
}

function look(screen, { letter, font, outline, place }) {
  const isInView = place.e > -LARGEST && place.f > 0 && place.e < screen.width && place.f < screen.height + LARGEST;
  const mask = letter.trim() && isInView ? maskOf([{ letter, font, outline, place }]) : null;
  stencil.font = font;
  const size = parseFloat(stencil.font.match(/[\d.]+px/)) * Math.hypot(place.c, place.d), advance = stencil.measureText(letter).width;
  const box = mask ? [mask.x + 1, mask.y + 1, mask.width - 2, mask.height - 2] : [place.e, place.f, 0, 0];
  return { letter, box, size, left: place.e, right: place.e + advance * place.a, base: place.f, fit: mask ? fitOf(screen, mask, letter) : 0 };
}

// Each run that may be on the screen, with how well each of its letters fits. Answers in JSON.
async function readScreen(png) {
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), letter => letter.charCodeAt(0))]));
  const pen = new OffscreenCanvas(picture.width, picture.height).getContext('2d', { willReadFrequently: true });
  apply(copyImage, pen, [picture, 0, 0]);
  const screen = pen.getImageData(0, 0, picture.width, picture.height), runs = [];
  for (const claim of claimsIn(document.documentElement, new DOMMatrix(), new DOMMatrix())) {
    const letters = claim.within ? searched(screen, claim.letters(), claim.within) : claim.letters();
    const first = letters.find(({ letter }) => /[\p{L}\p{N}]/u.test(letter));
    if (claim.isOld && first && look(screen, first).fit < LEAST_FIT) continue;
    runs.push({ isOld: !!claim.isOld, letters: letters.map(letter => look(screen, letter)) });
  }
  return stringify(runs);
}
