import {platforms, overlaps} from './level.js';
const SPEED = 280, JUMP = 680, GRAVITY = 1700;
export const spawn = () => ({x:60, y:500, w:28, h:40, vy:0, grounded:false});
export function step(p, keys, dt) {
  const held = (...codes) => codes.some(c => keys.has(c));
  const dir = held('ArrowRight', 'KeyD') - held('ArrowLeft', 'KeyA');
  if (p.grounded && held('Space', 'ArrowUp', 'KeyW')) p.vy = -JUMP;
  p.x = Math.max(0, Math.min(1970, p.x + dir*SPEED*dt));
  for (const b of platforms) if (overlaps(p, b)) p.x = dir > 0 ? b.x-p.w : b.x+b.w;
  p.vy += GRAVITY*dt; p.y += p.vy*dt; p.grounded = false;
  for (const b of platforms) if (overlaps(p, b)) { p.grounded = p.vy > 0; p.y = p.grounded ? b.y-p.h : b.y+b.h; p.vy = 0; }
}
