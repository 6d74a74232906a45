import {platforms, flag, overlaps} from './level.js';
import {spawn, step} from './player.js';
const g = document.querySelector('canvas').getContext('2d'), keys = new Set();
const clouds = Array.from({length:9}, (_, i) => ({x:i*170, y:60+Math.random()*160}));
let player = spawn(), lives = 3, scene = 'menu', last = 0;
addEventListener('keydown', e => {
  if (/Arrow|Space/.test(e.code)) e.preventDefault();
  keys.add(e.code);
  if (scene !== 'run' && e.code === 'Enter') { player = spawn(); lives = 3; scene = 'run'; }
});
addEventListener('keyup', e => keys.delete(e.code));
const rect = (c, x, y, w, h) => { g.fillStyle = c; g.fillRect(x, y, w, h); };
const label = (s, x, y, n) => { g.fillStyle = '#fff'; g.font = `bold ${n}px sans-serif`; g.textAlign = 'center'; g.fillText(s, x, y); };
function frame(t) {
  const dt = Math.min(0.033, (t-last)/1000); last = t;
  if (scene === 'run') {
    step(player, keys, dt);
    if (overlaps(player, flag)) scene = 'summit';
    else if (player.y > 700) { if (--lives) player = spawn(); else scene = 'fell'; }
  }
  const cam = Math.max(0, Math.min(1040, player.x-380));
  rect('#5aa9e6', 0, 0, 960, 640);
  for (const c of clouds) rect('#dff0ff', c.x-cam*0.3, c.y, 90, 26);
  for (const b of platforms) { rect('#7a5230', b.x-cam, b.y, b.w, b.h); rect('#4caf50', b.x-cam, b.y, b.w, 12); }
  rect('#eee', flag.x-cam, flag.y, 6, flag.h); rect('#e33', flag.x-cam+6, flag.y, 54, 34);
  rect('#ffb400', player.x-cam, player.y, 28, 40); rect('#222', player.x-cam+17, player.y+9, 5, 6);
  label(`Lives: ${lives}`, 70, 36, 22);
  if (scene !== 'run') {
    rect('#000a', 130, 180, 700, 240);
    label({menu:'HILL HOPPER', summit:'You reached the flag!', fell:'GAME OVER'}[scene], 480, 260, 46);
    if (scene === 'menu') label('← → run · Space jump · Get to the red flag', 480, 320, 22);
    label(scene === 'menu' ? 'Press ENTER to start' : 'Press ENTER for another go', 480, 375, 22);
  }
  requestAnimationFrame(frame);
}
requestAnimationFrame(frame);
