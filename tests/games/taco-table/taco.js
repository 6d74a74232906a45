var request = new XMLHttpRequest();
request.open('GET', 'design.json', false);
request.send();
var design = JSON.parse(request.responseText), economy = design.economy;

var phase = 'ready', seconds = 0, coins = economy.startCoins, startedAt = 0, timer = 0, held = -1;
var board = new Array(design.cells).fill(null), orders = new Array(design.orderSlots).fill(null);
var cellTds = [], supplyTds = [], orderTds = [];

function $(id) { return document.getElementById(id); }
function picture(id) { return '<img src="img/' + id + '.svg" alt="">'; }
function labelled(id) { return picture(id) + ' ' + id; }
function write(node, html) { if (node.written !== html) node.innerHTML = node.written = html; }

// A short hum as an 8-bit WAV. The browser may refuse to play it before the first click.
function hum() {
  var samples = '';
  for (var i = 0; i < 2400; i++) samples += String.fromCharCode(128 + Math.round(20 * Math.sin(i / 4)));
  var header = 'RIFF\x84\x09\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\x60\x09\0\0';
  new Audio('data:audio/wav;base64,' + btoa(header + samples)).play();
}

function build() {
  board.forEach(function (_, i) {
    if (i % 5 === 0) $('board').insertRow();
    var td = cellTds[i] = $('board').rows[Math.floor(i / 5)].insertCell();
    td.onmousedown = function () { if (phase === 'playing' && board[i]) { held = i; draw(); } return false; };
    td.onmouseup = function () { if (held >= 0) combine(held, i); };
  });
  design.supplies.forEach(function (supply, i) {
    var td = supplyTds[i] = $('pantry').rows[0].insertCell();
    td.innerHTML = picture(supply.item) + ' ' + supply.item + ' $' + supply.cost;
    td.onclick = function () { buy(supply); };
  });
  orders.forEach(function (_, i) {
    orderTds[i] = $('orders').rows[0].insertCell();
    orderTds[i].onclick = function () { serve(i); };
  });
  design.recipes.forEach(function (recipe) {
    $('recipes').rows[0].insertCell().innerHTML = recipe.inputs.map(picture).join('+') + '=' + picture(recipe.output);
  });
  document.onmouseup = function () { if (held >= 0) { held = -1; draw(); } };
}

function draw() {
  board.forEach(function (item, i) {
    write(cellTds[i], item ? picture(item) + '<br>' + item : '');
    cellTds[i].className = i === held ? 'held' : '';
  });
  orders.forEach(function (open, i) {
    write(orderTds[i], open ? open.order.requires.map(labelled).join(' ') + ' for $' + open.order.reward + '<div></div>' : '');
    if (open) orderTds[i].lastChild.textContent = open.left + ' s left';
  });
  $('clock').textContent = seconds + ' s, goal $' + economy.targetCoins;
  $('rent').textContent = 'Rent $' + economy.rent + ' in ' + (economy.rentEvery - seconds % economy.rentEvery) + ' s';
  $('coins').textContent = '$' + coins;
}

function buy(supply) {
  var free = board.indexOf(null);
  if (phase !== 'playing' || coins < supply.cost || free === -1) return;
  coins -= supply.cost;
  board[free] = supply.item;
  draw();
}

function combine(from, to) {
  if (phase !== 'playing' || from === to) return;
  var a = board[from], b = board[to];
  var recipe = design.recipes.find(function (r) {
    return (r.inputs[0] === a && r.inputs[1] === b) || (r.inputs[0] === b && r.inputs[1] === a);
  });
  board[from] = recipe ? null : b;
  board[to] = recipe ? recipe.output : a;
}

function serve(slot) {
  if (phase !== 'playing' || !orders[slot]) return;
  var order = orders[slot].order, after = board.slice();
  var complete = order.requires.every(function (id) {
    var at = after.indexOf(id);
    if (at !== -1) after[at] = null;
    return at !== -1;
  });
  if (!complete) return;
  board = after;
  coins += order.reward;
  orders[slot] = null;
  draw();
  if (coins >= economy.targetCoins) gameOver('won', 'Fiesta! You win!');
}

function gameOver(result, words) {
  phase = result;
  clearTimeout(timer);
  $('headline').textContent = words;
  $('detail').textContent = 'You had $' + coins + ' after ' + seconds + ' seconds.';
  $('message').className = 'over';
  $('message').hidden = $('again').hidden = false;
  draw();
  alert(words);
}

function newOrder() {
  var order = design.orders[Math.floor(Math.random() * design.orders.length)];
  return { order: order, left: order.patience };
}

// Each tick aims at the next whole second since the start, so delays do not add up.
function schedule() { timer = setTimeout(tick, startedAt + (seconds + 1) * 1000 - Date.now()); }

function tick() {
  seconds++;
  if (seconds % economy.rentEvery === 0) {
    if (coins < economy.rent) return gameOver('lost', 'The truck is towed away.');
    coins -= economy.rent;
  }
  orders = orders.map(function (open) {
    if (!open) return newOrder();
    open.left--;
    return open.left > 0 ? open : null;
  });
  draw();
  schedule();
}

$('start').onclick = function () {
  phase = 'playing';
  startedAt = Date.now();
  $('message').hidden = $('start').hidden = true;
  $('shop').hidden = false;
  draw();
  schedule();
};

function boxOf(node) {
  var r = node.getBoundingClientRect();
  return r.width ? [r.left, r.top, r.width, r.height] : null;
}

window.spike = {
  snapshot: function () {
    return {
      phase: phase, time: seconds, coins: coins,
      cells: board.map(function (item, i) { return { item: item, box: boxOf(cellTds[i]) }; }),
      supplies: design.supplies.map(function (supply, i) { return { item: supply.item, box: boxOf(supplyTds[i]) }; }),
      orders: orders.map(function (open, i) { return open && { id: open.order.id, left: open.left, box: boxOf(orderTds[i]) }; }),
      coinsBox: boxOf($('coins')),
      startBox: boxOf($('start')),
      restartBox: boxOf($('again')),
    };
  },
};

build();
hum();
