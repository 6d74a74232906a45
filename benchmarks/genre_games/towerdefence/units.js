export const PATH = [[-20,200],[280,200],[280,440],[600,440],[600,200],[920,200]];
export class Raider {
  #leg = 1; x = PATH[0][0]; y = PATH[0][1];
  constructor(hp) { this.hp = this.max = hp; this.speed = 105 + Math.random()*20; }
  get arrived() { return this.#leg >= PATH.length; }
  update(dt) {
    const [x, y] = PATH[this.#leg], d = Math.hypot(x-this.x, y-this.y), s = this.speed*dt;
    if (d <= s) { this.x = x; this.y = y; this.#leg++; } else { this.x += (x-this.x)/d*s; this.y += (y-this.y)/d*s; }
  }
}
export class Tower {
  #cooldown = 0; target = null;
  constructor(x, y) { this.x = x; this.y = y; }
  get firing() { return this.#cooldown > 0.45; }
  update(dt, raiders) {
    if ((this.#cooldown -= dt) > 0) return;
    this.target = raiders.find(r => r.hp > 0 && Math.hypot(r.x-this.x, r.y-this.y) < 160);
    if (this.target) { this.target.hp -= 1; this.#cooldown = 0.6; }
  }
}
