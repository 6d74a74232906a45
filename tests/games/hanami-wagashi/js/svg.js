const NS = 'http://www.w3.org/2000/svg';
export function node(parent, tag, attrs = {}, content) {
  const el = document.createElementNS(NS, tag);
  for (const [k, v] of Object.entries(attrs)) el.setAttribute(k, v);
  if (content !== undefined) el.textContent = content;
  parent.appendChild(el);
  return el;
}
export const group = (parent, x = 0, y = 0, attrs = {}) => node(parent, 'g', {transform: `translate(${x} ${y})`, ...attrs});
export const plate = (parent, width, height, attrs) => node(parent, 'rect', {width, height, rx: 14, ...attrs});
/** One line of text. `runs` is a string, or a list of [text, attributes] that become tspans. */
export function line(parent, x, y, size, runs, attrs = {}) {
  const t = node(parent, 'text', {x, y, 'font-size': size, fill: '#46242c', ...attrs});
  if (Array.isArray(runs)) runs.forEach(([s, a]) => node(t, 'tspan', a, s));
  else t.textContent = runs;
  return t;
}
export const MID = {'text-anchor': 'middle'}, END = {'text-anchor': 'end'};
export function toWindow(svg, [x, y, w, h]) {
  const m = svg.getScreenCTM();
  return [x * m.a + m.e, y * m.d + m.f, w * m.a, h * m.d];
}
export const toStage = (svg, e) => new DOMPoint(e.clientX, e.clientY).matrixTransform(svg.getScreenCTM().inverse());
export const inside = (p, [x, y, w, h]) => p.x >= x && p.x <= x + w && p.y >= y && p.y <= y + h;
