// Each item names a shape and two colours in design.json.
const SHAPES = {
  sack: (a, b) => `<path d="M20 8h24l-4 10q14 10 13 30q0 8-8 8H19q-8 0-8-8q-1-20 13-30z" fill="${a}"/><path d="M23 18h18" stroke="${b}" stroke-width="4"/><circle cx="32" cy="39" r="8" fill="${b}"/>`,
  bottle: (a, b) => `<path d="M26 12h12v8l8 10v24q0 4-4 4H22q-4 0-4-4V30l8-10z" fill="${a}"/><rect x="24" y="5" width="16" height="8" rx="2" fill="${b}"/><rect x="18" y="36" width="28" height="12" fill="${b}"/>`,
  fruit: (a, b) => `<circle cx="32" cy="37" r="21" fill="${a}"/><path d="M32 18q2-14 16-11q-2 13-16 11z" fill="${b}"/><path d="M19 33q2-7 8-9" stroke="#fff9" stroke-width="3" fill="none"/>`,
  beans: (a, b) => [[21, 42], [43, 42], [32, 22]].map(([x, y]) => `<ellipse cx="${x}" cy="${y}" rx="11" ry="13" fill="${a}"/><path d="M${x} ${y - 9}q-4 9 0 18" stroke="${b}" fill="none"/>`).join(''),
  cube: (a, b) => `<path d="M32 8l22 11v26L32 57L10 45V19z" fill="${a}"/><path d="M32 8l22 11L32 31L10 19z" fill="${b}"/><path d="M32 31v26"/>`,
  cup: (a, b) => `<path d="M46 28q13-1 12 9t-14 8" fill="none" stroke-width="4"/><path d="M9 24h39v16q0 16-19 16T9 40z" fill="${a}"/><ellipse cx="28.500" cy="24" rx="19.500" ry="6" fill="${b}"/><path d="M22 13q-4-4 0-9m12 9q-4-4 0-9" fill="none" opacity=".4"/>`,
  glass: (a, b) => `<path d="M36 20l5-15h9" fill="none" stroke="${b}" stroke-width="4"/><path d="M15 16h34l-5 42H20z" fill="#fff"/><path d="M16.500 26h31L44 58H20z" fill="${a}"/><circle cx="17" cy="17" r="8" fill="${b}"/>`,
  bowl: (a, b) => `<path d="M6 30h52q-1 20-17 24v4H23v-4Q7 50 6 30z" fill="${b}"/><ellipse cx="32" cy="30" rx="26" ry="9" fill="${a}"/><circle cx="23" cy="26" r="5" fill="#fff6e0"/><circle cx="38" cy="25" r="6" fill="${a}"/>`,
  loaf: (a, b) => `<path d="M6 44q0-28 26-28t26 28q0 7-8 7H14q-8 0-8-7z" fill="${a}"/><path d="M21 25l4 11m7-13l3 12m8-9l2 9" stroke="${b}" stroke-width="4"/>`,
  cake: (a, b) => `<path d="M8 28h48v26H8z" fill="${a}"/><path d="M8 24q24-10 48 0v12q-6 7-12 0q-6 7-12 0q-6 7-12 0q-6 7-12 0z" fill="${b}"/><circle cx="32" cy="14" r="6" fill="#e5413e"/>`,
  skewer: (a, b) => `<path d="M7 58L57 6" stroke="#c99a5b" stroke-width="4"/>${[0, 1, 2].map(i => `<circle cx="${21 + i * 12}" cy="${43 - i * 12}" r="10" fill="${i % 2 ? b : a}"/>`).join('')}`,
};

function drawItem({ name, art: [shape, main, accent] }) {
  return `<div class="item"><svg viewBox="0 0 64 64" stroke="#5b3d28" stroke-width="1.8" stroke-linejoin="round" stroke-linecap="round">${SHAPES[shape](main, accent)}</svg>${name}</div>`;
}
