import {Renderer} from './renderer.js';
const canvas = document.querySelector('canvas'), menu = document.querySelector('#menu'), hud = document.querySelector('#hud');
const view = new Renderer(canvas), keys = {}, mouse = {x:480, y:0}, QUOTA = 12;
const stars = Array.from({length:70}, () => ({x:Math.random()*960, y:Math.random()*640}));
const newWorld = () => ({ship:{x:480, y:320}, hull:3, kills:0, drones:[], shots:[], spawn:0.5});
const dist = (a, b) => Math.hypot(a.x-b.x, a.y-b.y), angle = (a, b) => Math.atan2(b.y-a.y, b.x-a.x);
const advance = (o, a, d) => { o.x += Math.cos(a)*d; o.y += Math.sin(a)*d; return o; };
const clamp = (v, max) => Math.max(16, Math.min(max-16, v));
let world = newWorld(), live = false, prev = 0;
onkeydown = e => { keys[e.code] = 1; }; onkeyup = e => { keys[e.code] = 0; };
onmousemove = e => { mouse.x = e.pageX; mouse.y = e.pageY; };
canvas.onmousedown = () => { if (live) world.shots.push({...world.ship, a:angle(world.ship, mouse)}); };
menu.querySelector('button').onclick = () => { world = newWorld(); live = true; menu.hidden = true; };
function finish(title, note) { const [h, p, b] = menu.children; h.textContent = title; p.textContent = note; b.textContent = 'REDEPLOY'; menu.hidden = false; live = false; }
function update(w, dt) {
  w.ship.x = clamp(w.ship.x + ((keys.KeyD|0)-(keys.KeyA|0))*240*dt, 960);
  w.ship.y = clamp(w.ship.y + ((keys.KeyS|0)-(keys.KeyW|0))*240*dt, 640);
  if ((w.spawn -= dt) <= 0) { w.spawn = 1.4; w.drones.push(advance({x:480, y:320}, Math.random()*Math.PI*2, 590)); }
  for (const s of w.shots) advance(s, s.a, 620*dt);
  for (const d of w.drones) {
    advance(d, angle(d, w.ship), 80*dt);
    const hit = w.shots.find(s => !s.spent && dist(s, d) < 24);
    if (hit) { hit.spent = d.dead = true; w.kills++; } else if (dist(d, w.ship) < 32) { d.dead = true; w.hull--; }
  }
  w.drones = w.drones.filter(d => !d.dead); w.shots = w.shots.filter(s => !s.spent && s.x > 0 && s.x < 960 && s.y > 0 && s.y < 640);
  if (w.kills >= QUOTA) finish('SECTOR SECURED', 'Mission accomplished, pilot.');
  else if (w.hull <= 0) finish('SIGNAL LOST', `Your ship went down after ${w.kills} kills.`);
}
requestAnimationFrame(function tick(t) {
  if (live) update(world, Math.min(0.05, (t-prev)/1000));
  prev = t; view.clear(); view.discs(stars, 1.5, [.5,.5,.7]);
  view.discs(world.drones, 18, [1,.2,.5]); view.discs(world.shots, 5, [1,1,.3]); view.discs([world.ship], 16, [.2,1,1]);
  view.discs([advance({...world.ship}, angle(world.ship, mouse), 22)], 6, [1,1,1]);
  hud.textContent = `HULL ${world.hull}   DRONES ${world.kills}/${QUOTA}`;
  requestAnimationFrame(tick);
});
