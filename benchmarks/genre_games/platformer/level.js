export const platforms = [
  {x:0, y:540, w:400, h:100}, {x:490, y:500, w:260, h:140}, {x:850, y:450, w:240, h:30},
  {x:1200, y:510, w:280, h:130}, {x:1570, y:470, w:430, h:170}
];
export const flag = {x:1850, y:310, w:20, h:160};
export const overlaps = (a, b) => a.x < b.x+b.w && a.x+a.w > b.x && a.y < b.y+b.h && a.y+a.h > b.y;
