import {node, group, line, plate, MID} from './svg.js';
export const LOOK = {
  mochi: ['🍚', '#fffdf6'], azuki: ['🫘', '#f0d2c8'], sakura: ['🌸', '#ffe4ee'], matcha: ['🍵', '#dcefc4'], ichigo: ['🍓', '#ffd4d0'],
  sakuramochi: ['🍥', '#ffc6dc'], dango: ['🍢', '#f6e2b4'], daifuku: ['🥟', '#e8e2f6'], hanamidango: ['🍡', '#d6f1ea'],
  ichigodaifuku: ['🍓', '#ffb9c0'], matchadaifuku: ['🍈', '#bfe0a4'], yokan: ['🍮', '#cbdcc8']
};
export const GUEST = {neko: ['🐱', 'ねこさん'], usagi: ['🐰', 'うさぎさん'], tanuki: ['🦝', 'たぬきさん'], kitsune: ['🦊', 'きつねさん'], kaeru: ['🐸', 'かえるさん']};
/** Long names break after their first part, so that they fit on a dish. */
const BREAK = {matchadaifuku: 4, yokan: 2};
export function sweet(parent, id, name) {
  const g = node(parent, 'g', {class: 'sweet'}), [emoji, tint] = LOOK[id];
  plate(g, 124, 94, {x: 4, y: 4, fill: tint, stroke: '#d9b25c', 'stroke-width': 2});
  const cut = BREAK[id], rows = cut ? [name.slice(0, cut), name.slice(cut)] : [name];
  line(g, 66, cut ? 38 : 51, cut ? 27 : 38, emoji, MID);
  line(g, 66, cut ? 66 : 86, 19, rows.map((s, k) => [s, {x: 66, dy: k ? 23 : 0}]), MID);
  return g;
}
export function scenery(svg) {
  node(svg, 'rect', {width: 1200, height: 800, fill: 'url(#sky)'});
  node(svg, 'path', {d: 'M0 690Q300 610 620 680T1200 650V800H0Z', fill: '#c5dfae'});
  for (let i = 0; i < 26; i++) node(svg, 'circle', {cx: i * 49, cy: 84 + (i * 37) % 34, r: 30 + (i * 13) % 20, fill: i % 2 ? '#f9bfd2' : '#fcd5e1', opacity: .8});
  const petals = Array.from({length: 12}, () => node(svg, 'use', {href: '#petal', fill: '#f492b4'}));
  return t => petals.forEach((p, i) => p.setAttribute('transform', `translate(${(i * 173 + t * 18) % 1200 + Math.sin(t + i) * 16} ${(i * 131 + t * (34 + i * 2)) % 800}) rotate(${t * 50 + i * 40})`));
}
export function burst(parent, x, y) {
  const g = group(parent, x, y);
  for (let i = 0; i < 9; i++) node(g, 'use', {href: '#petal', fill: '#ff7fae'}).animate({transform: [`rotate(${i * 40}deg) translateY(10px)`, `rotate(${i * 40 + 50}deg) translateY(84px)`], opacity: [1, 0]}, {duration: 600, fill: 'forwards'});
  setTimeout(() => g.remove(), 650);
}
