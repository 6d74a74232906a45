import D from './data.js';
const IT=Object.fromEntries(D.items.map(i=>[i.id,i])),E=D.economy;let S,ac;
function beep(f){try{ac=ac||new AudioContext();const o=ac.createOscillator(),g=ac.createGain();o.frequency.value=f;g.gain.setValueAtTime(.1,ac.currentTime);g.gain.exponentialRampToValueAtTime(.001,ac.currentTime+.2);o.connect(g).connect(ac.destination);o.start();o.stop(ac.currentTime+.2)}catch(e){}}
function reset(phase){S={phase,time:0,coins:E.startCoins,cells:Array(D.cells).fill(null),orders:Array(D.orderSlots).fill(null),wait:Array.from({length:D.orderSlots},(_,i)=>.4+i*.6),rentAt:E.rentEvery};fx('reset')}
const recipe=(a,b)=>D.recipes.find(r=>r.inputs[0]===a&&r.inputs[1]===b||r.inputs[0]===b&&r.inputs[1]===a);
function match(o){const used=[];for(const id of o.requires){const k=S.cells.findIndex((c,j)=>c===id&&!used.includes(j));if(k<0)return null;used.push(k)}return used}
function buy(i){if(S.phase!=='playing')return;const s=D.supplies[i],free=S.cells.map((c,j)=>c?-1:j).filter(j=>j>=0);
if(S.coins<s.cost)return fx('toast','金币不足！');if(!free.length)return fx('toast','工作台已经放满啦！');
const k=free[Math.random()*free.length|0];S.coins-=s.cost;S.cells[k]=s.item;beep(440);fx('buy',k,s.cost,i)}
function merge(a,b){if(S.phase!=='playing'||a===b||!S.cells[a])return;const r=recipe(S.cells[a],S.cells[b]);
if(r){S.cells[a]=null;S.cells[b]=r.output;beep(660);fx('merge',b);fx('toast','合成了 '+IT[r.output].name+'！')}else{if(!S.cells[b]){S.cells[b]=S.cells[a];S.cells[a]=null;fx('move')}else fx('toast','这两样不能合成')}}
function serve(i){const o=S.orders[i];if(S.phase!=='playing'||!o)return;const u=match(o);if(!u)return fx('toast','还缺少材料哦～');
u.forEach(k=>S.cells[k]=null);S.coins+=o.reward;S.orders[i]=null;S.wait[i]=2.5;beep(880);fx('serve',i,o.reward);if(S.coins>=E.targetCoins)end('won')}
function end(p){S.phase=p;fx('end')}
function tick(dt){if(S.phase!=='playing')return;S.time+=dt;
if(S.time>=S.rentAt){S.rentAt+=E.rentEvery;if(S.coins<E.rent)return end('lost');S.coins-=E.rent;fx('rent');fx('toast','支付房租 -'+E.rent)}
S.orders.forEach((o,i)=>{if(o){o.left-=dt;if(o.left<=0){S.orders[i]=null;S.wait[i]=2.5;fx('toast','客人等不及走了…');fx('order')}}
else if((S.wait[i]-=dt)<=0){const d=D.orders[Math.random()*D.orders.length|0];S.orders[i]={...d,left:d.patience};fx('order',i)}})}
function snap(b){return{phase:S.phase,time:S.time,coins:S.coins,cells:S.cells.map((item,i)=>({item,box:b('c',i)})),supplies:D.supplies.map((s,i)=>({item:s.item,box:b('s',i)})),orders:S.orders.map((o,i)=>o&&{id:o.id,left:o.left,box:b('o',i)}),coinsBox:b('coins',''),startBox:S.phase==='ready'?b('btn',''):null,restartBox:S.phase==='won'||S.phase==='lost'?b('btn',''):null}}
const book=()=>D.recipes.map(r=>r.inputs.map(i=>IT[i].name).join('+')+'→'+IT[r.output].name);

const cv=document.querySelector('canvas'),g=cv.getContext('2d'),dpr=devicePixelRatio||1;cv.width=960*dpr;cv.height=640*dpr;g.scale(dpr,dpr);
const box=(k,i)=>({c:[260+i%5*88,90+(i/5|0)*88,80,80],s:[310+i*180,550,160,66],o:[720,90+i*140,220,125],coins:[780,18,160,44],btn:[390,380,180,56]})[k];
let P=[],pop={},toast,drag=-1,m=[0,0],shown=0,T=0,shake=0,endT=0;const mid=b=>[b[0]+b[2]/2,b[1]+b[3]/2],hit=b=>m[0]>=b[0]&&m[0]<=b[0]+b[2]&&m[1]>=b[1]&&m[1]<=b[1]+b[3],at=(k,a)=>a.findIndex((_,i)=>hit(box(k,i)));
function fx(k,a,b){if(k==='reset'){P=[];shown=S.coins;toast=null}if(k==='end')endT=T;if(k==='rent')shake=.3;if(k==='toast')toast={s:a,t:T};if(k==='buy'||k==='merge')pop[a]=T;
if(k==='merge'||k==='serve'){const[x,y]=mid(box(k==='merge'?'c':'o',a));for(let n=0;n<24;n++)P.push({x,y,u:Math.random()*300-150,v:Math.random()*-260,l:1.1});if(b)P.push({x,y,u:0,v:-200,l:1.3,s:'+'+b})}}
function rr(b,c,s){g.beginPath();g.roundRect(...b,12);g.fillStyle=c;g.fill();if(s){g.strokeStyle=s;g.lineWidth=3;g.stroke()}}
function tx(s,x,y,z=16,c='#fff'){g.font=`bold ${z}px sans-serif`;g.fillStyle=c;g.textAlign='center';g.textBaseline='middle';g.fillText(s,x,y)}
function item(id,x,y,r){const q=g.createRadialGradient(x-r/3,y-r/3,0,x,y,r);q.addColorStop(0,'#fff');q.addColorStop(.5,IT[id].color);g.fillStyle=q;g.beginPath();g.arc(x,y,r,0,7);g.fill();tx(IT[id].name,x,y+r/4,r*.55)}
const stars=Array.from({length:70},()=>[Math.random()*960,Math.random()*640]);
function draw(dt){const q=g.createLinearGradient(0,0,0,640);q.addColorStop(0,'#1a1040');q.addColorStop(1,'#43206a');g.fillStyle=q;g.fillRect(0,0,960,640);stars.forEach(([x,y],i)=>{g.fillStyle=`rgba(255,255,255,${.5+.5*Math.sin(T*2+i)})`;g.fillRect((x+T*6)%960,y,2,2)});
g.save();if((shake-=dt)>0)g.translate(Math.random()*8-4,Math.random()*8-4);tx(D.title,120,40,28,'#fd8');tx(`目标 ${E.targetCoins} · ${Math.ceil(S.rentAt-S.time)}秒后交租`,480,40);book().forEach((s,i)=>tx(s,125,120+i*32));
shown+=(S.coins-shown)*Math.min(1,dt*10);rr(box('coins'),'#0006','#fd8');tx('金币 '+Math.round(shown),860,40,22,'#fd8');
S.cells.forEach((c,i)=>{const b=box('c',i),[x,y]=mid(b);rr(b,hit(b)?'#ffffff30':'#ffffff14',drag>=0&&i!==drag&&recipe(c,S.cells[drag])?'#7f7':'#fff2');if(c&&i!==drag)item(c,x,y+Math.sin(T*2.5+i)*3,30*Math.min(1,.2+(T-(pop[i]??-9))*3))});
D.supplies.forEach((s,i)=>{const b=box('s',i);rr(b,hit(b)?'#85d':'#63a');item(s.item,b[0]+36,b[1]+33,24);tx(s.cost+' 金币',b[0]+110,b[1]+33)});
S.orders.forEach((o,i)=>{const b=box('o',i);rr(b,'#0005',o&&match(o)?`rgba(120,255,150,${.6+.4*Math.sin(T*7)})`:'#fff3');if(!o)return tx('等待顾客…',...mid(b),16,'#fff6');tx('报酬 '+o.reward,830,b[1]+20);o.requires.forEach((x,j)=>item(x,765+j*62,b[1]+65,25));rr([732,b[1]+104,196*o.left/o.patience,8],'#6e9')});
if(drag>=0&&S.cells[drag])item(S.cells[drag],...m,36);P=P.filter(p=>(p.l-=dt)>0);P.forEach(p=>{p.x+=p.u*dt;p.y+=(p.v+=260*dt)*dt;g.globalAlpha=Math.min(1,p.l);tx(p.s||'*',p.x,p.y,p.s?32:20,'#fe6')});g.globalAlpha=1;
if(toast&&T-toast.t<1.8){g.globalAlpha=Math.min(1,(1.8-T+toast.t)*3);rr([340,105,280,48],'#000d');tx(toast.s,480,129,20);g.globalAlpha=1}g.restore();
if(S.phase!=='playing'){g.globalAlpha=Math.min(1,(T-endT)*2);g.fillStyle='#000a';g.fillRect(0,0,960,640);rr([290,190,380,280],'#325','#fd8');tx(S.phase==='ready'?D.title:S.phase==='won'?'炼金大师！':'破产了…',480,265,38);tx('用时 '+S.time.toFixed(0)+' 秒 · 金币 '+S.coins,480,330);rr(box('btn'),'#e83');tx(S.phase==='ready'?'开始':'重新开始',480,408,22);g.globalAlpha=1}}
cv.onpointermove=e=>m=[e.offsetX,e.offsetY];cv.onpointerdown=e=>{m=[e.offsetX,e.offsetY];cv.setPointerCapture(e.pointerId);if(S.phase!=='playing'){if(hit(box('btn')))reset(S.phase==='ready'?'playing':'ready');return}let i;if((i=at('s',D.supplies))>=0)buy(i);else if((i=at('o',S.orders))>=0)serve(i);else if(S.cells[i=at('c',S.cells)])drag=i};
cv.onpointerup=()=>{const b=at('c',S.cells);if(drag>=0&&b>=0)merge(drag,b);drag=-1};
reset('ready');window.spike={snapshot:()=>snap(box)};let last;requestAnimationFrame(function f(t){const dt=Math.min((t-(last??t))/1000,.05);last=t;T+=dt;tick(dt);draw(dt);requestAnimationFrame(f)});