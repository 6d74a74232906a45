let D,S; const on={}; const emit=(n,...a)=>on[n]&&on[n](...a);
function fresh(phase){S={phase,time:0,coins:D.economy.startCoins,cells:Array(D.cells).fill(null),orders:Array(D.orderSlots).fill(null),wait:Array(D.orderSlots).fill(0).map((_,i)=>.3+i*.4),rents:0};emit('reset')}
function end(p){S.phase=p;emit('end',p)}
function tick(dt){if(S.phase!='playing')return;S.time+=dt;
 while(S.time>=(S.rents+1)*D.economy.rentEvery){S.rents++;if(S.coins<D.economy.rent)return end('lost');S.coins-=D.economy.rent;emit('rent')}
 S.orders.forEach((o,i)=>{if(o){o.left-=dt;if(o.left<=0){S.orders[i]=null;S.wait[i]=1;emit('expire',i)}}else if((S.wait[i]-=dt)<=0){const d=D.orders[Math.random()*D.orders.length|0];S.orders[i]={d,left:d.patience,born:S.time};emit('open',i)}})}
function buy(k){if(S.phase!='playing')return;const s=D.supplies[k],i=S.cells.indexOf(null);if(i<0)return emit('no','The board is full!');if(S.coins<s.cost)return emit('no','Not enough coins!');S.coins-=s.cost;S.cells[i]=s.item;emit('buy',k,i)}
function merge(a,b){if(S.phase!='playing'||a==b||!S.cells[a])return;const x=S.cells[a],y=S.cells[b],r=D.recipes.find(r=>r.inputs[0]==x&&r.inputs[1]==y||r.inputs[0]==y&&r.inputs[1]==x);
 if(r){S.cells[a]=null;S.cells[b]=r.output;emit('merge',b)}else{S.cells[a]=y;S.cells[b]=x;if(y)emit('no','Those do not mix');else emit('move')}}
function serve(k){const o=S.orders[k];if(S.phase!='playing'||!o)return;const c=S.cells.slice();for(const it of o.d.requires){const i=c.indexOf(it);if(i<0)return emit('no','Missing ingredients');c[i]=null}
 S.cells=c;S.coins+=o.d.reward;S.orders[k]=null;S.wait[k]=1;emit('serve',k,o.d);if(S.coins>=D.economy.targetCoins)end('won')}
const idx=id=>D.items.findIndex(i=>i.id==id),nm=id=>D.items[idx(id)].name,col=id=>`hsl(${idx(id)*137%360} 65% 58%)`;
function boot(init,draw,B){fetch('design.json').then(r=>r.json()).then(d=>{D=d;fresh('ready');init();let l=performance.now();
 window.spike={snapshot:()=>({phase:S.phase,time:S.time,coins:S.coins,cells:S.cells.map((item,i)=>({item,box:B.cell(i)})),supplies:D.supplies.map((s,i)=>({item:s.item,box:B.sup(i)})),orders:S.orders.map((o,i)=>o&&{id:o.d.id,left:o.left,box:B.ord(i)}),coinsBox:B.coins(),startBox:S.phase=='ready'?B.start():null,restartBox:/won|lost/.test(S.phase)?B.restart():null})};
 (function f(){const n=performance.now(),dt=(n-l)/1e3;l=n;tick(dt);draw(dt);requestAnimationFrame(f)})()})}
