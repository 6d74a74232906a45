// Saving and restoring a game. Each object that it can reach is copied one level deep, and written back in place.

const SCOPES_OF_LOADING = 200, SCOPES_OF_PLAY = 4;  // kept for one block of the source: the latest
const LARGEST_BUFFER = 20000;
const HANDLERS = [
  'onclick', 'onkeydown', 'onkeyup', 'onmousedown', 'onmouseup', 'onmousemove',
  'onpointerdown', 'onpointerup', 'onpointermove', 'ontouchstart', 'ontouchmove', 'ontouchend',
];
const builtIns = new Set([...Object.keys(window), '__spikeScope', '__spikeSkips', '__spikeImport']);
const everSaved = new WeakSet([window, document]);
let saves = 0;
let copied = 0;

window.__spikeScope = (block, names, read, write) => {
  const earlier = world.scopes.get(block) ?? [];
  const room = frame ? max(SCOPES_OF_PLAY, earlier.length) : SCOPES_OF_LOADING;
  world.scopes.set(block, [...earlier.slice(1 - room), { names, read, write }]);
};

function valueOf(read, key) {
  try { return read(key); } catch { return undefined; }  // it has not been declared yet
}

const nameLists = new Map();
function namesIn({ names }) {
  if (!nameLists.has(names)) nameLists.set(names, names.split(' '));
  return nameLists.get(names);
}

// The variables that a game has put on the window, with or without declaring them.
function globals() {
  const isVariable = name =>
    !builtIns.has(name) && 'value' in Object.getOwnPropertyDescriptor(window, name)
    && typeof window[name] !== 'function';
  if (saves > 300 && saves % 50) return globals.names;  // listing them is slow, and new ones come early
  const keys = Object.keys(window);
  if (keys.length !== globals.among) {
    globals.among = keys.length;
    globals.names = keys.filter(name => /^[\w$]+$/.test(name) && isVariable(name));
  }
  return globals.names;
}

function allScopes() {
  const names = globals();
  const onWindow = {
    names: names.join(' '),
    read: at => window[names[at]],
    write(at, value) { if (at < names.length) window[names[at]] = value; },
  };
  return [...[...world.scopes.values()].flat(), onWindow];
}

function isData(value) {
  if (value === null || value === nothing || typeof value !== 'object' && typeof value !== 'function') return false;
  if (typeof value === 'function') return Object.keys(value).length > 0;
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return true;
  if (ArrayBuffer.isView(value)) return value.length <= LARGEST_BUFFER;
  if (value === window || value === storage || value === GRADIENT || value instanceof Pen) return false;
  return toString.call(value) === '[object Object]';
}

function copiesOf(roots) {
  const copies = new Map();
  const waiting = roots.filter(isData);
  while (waiting.length) {
    const object = waiting.pop();
    if (copies.has(object)) continue;
    if (ArrayBuffer.isView(object)) {
      copies.set(object, object.slice());
    } else if (Array.isArray(object) || object instanceof Set || object instanceof Map) {
      const copy = Array.isArray(object) ? object.slice() : [...object];
      copies.set(object, copy);
      const items = object instanceof Map ? copy.flat() : copy;
      for (const item of items) if (typeof item === 'object' && isData(item)) waiting.push(item);
    } else {
      const copy = { ...object };
      copies.set(object, copy);
      for (const key in copy) if (typeof copy[key] === 'object' && isData(copy[key])) waiting.push(copy[key]);
    }
  }
  return copies;
}

function writeBack(object, copy) {
  if (Array.isArray(object)) {
    if (object.length !== copy.length) object.length = copy.length;
    for (let at = 0; at < copy.length; at++) if (object[at] !== copy[at]) object[at] = copy[at];
  } else if (object instanceof Map) {
    object.clear();
    for (const [key, item] of copy) object.set(key, item);
  } else if (object instanceof Set) {
    object.clear();
    for (const item of copy) object.add(item);
  } else if (ArrayBuffer.isView(object)) {
    object.set(copy);
  } else {
    for (const key in object) if (!(key in copy)) delete object[key];
    for (const key in copy) if (object[key] !== copy[key] || copy[key] === undefined) object[key] = copy[key];
  }
}

// Listeners

const listenedFor = new Set();
const takesMouse = new WeakSet();
const { addEventListener: addListener, removeEventListener: removeListener } = EventTarget.prototype;
const captures = options => (typeof options === 'object' ? !!options?.capture : !!options);

function findListener(target, type, given, options) {
  return world.listeners.find(each =>
    each.target === target && each.type === type && each.given === given && each.captures === captures(options));
}

function forget(entry) {
  world.listeners = world.listeners.filter(each => each !== entry);
  apply(removeListener, entry.target, [entry.type, entry.listener, entry.captures]);
}

// A listener on an element that no snapshot has goes away with that element, so it need not be tracked.
EventTarget.prototype.addEventListener = function (type, given, options) {
  const target = this ?? window;
  listenedFor.add(type);
  if (/^(click|mousedown|pointerdown|mouseup|pointerup|dragstart|drop|touchstart|touchend)$/.test(type)) takesMouse.add(target);
  const isTracked = everSaved.has(target) && typeof given === 'function' && !options?.signal;
  if (!isTracked) return apply(addListener, target, [type, given, options]);
  if (findListener(target, type, given, options)) return undefined;

  const entry = { target, type, given, captures: captures(options), listener: given };
  if (options?.once) entry.listener = function (event) { forget(entry); return apply(given, this, [event]); };
  world.listeners = [...world.listeners, entry];
  return apply(addListener, target, [type, entry.listener, entry.captures]);
};

EventTarget.prototype.removeEventListener = function (type, given, options) {
  const entry = findListener(this ?? window, type, given, options);
  if (entry) forget(entry);
  else apply(removeListener, this ?? window, [type, given, options]);
};

function restoreListeners(wanted) {
  if (wanted === world.listeners) return;
  for (const { target, type, listener, captures } of world.listeners) {
    apply(removeListener, target, [type, listener, captures]);
  }
  for (const { target, type, listener, captures } of wanted) apply(addListener, target, [type, listener, captures]);
}

// The document

const changes = new MutationObserver(() => { page = {}; });
let page = {};  // what has been worked out about the document since it last changed

function currentPage() {
  if (changes.takeRecords().length) page = {};
  return page;
}

function elements() {
  return roots.flatMap(root => [...root.querySelectorAll(root === document ? 'body, body *:not(script, style)' : '*')]);
}

function watchDocument() {
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  for (const root of roots) changes.observe(root, everything);
}

function savedNodes() {
  const current = currentPage();
  current.nodes ??= elements().map(node => {
    everSaved.add(node);
    const children = [...node.childNodes];
    const attributes = node.getAttributeNames().map(name => [name, node.getAttribute(name)]);
    copied += 6;
    return { node, attributes, children, texts: children.map(child => child.data), onclick: node.onclick };
  });
  return current;
}

function restoreNodes(saved) {
  if (currentPage() === saved) return;
  for (const { node, attributes, children, texts, onclick } of saved.nodes) {
    for (const name of node.getAttributeNames()) {
      if (!attributes.some(([kept]) => kept === name)) node.removeAttribute(name);
    }
    for (const [name, value] of attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    const now = node.childNodes;
    const hasChanged = children.length !== now.length || children.some((child, at) => child !== now[at]);
    if (hasChanged) node.replaceChildren(...children);
    texts.forEach((text, at) => { if (text !== children[at].data) children[at].data = text; });
    if (node.onclick !== onclick) node.onclick = onclick;
  }
  copied += 4 * saved.nodes.length;
  changes.takeRecords();
  page = saved;
}

// The whole game

// A copy of a world with maps of its own, since those are changed in place.
function copyOfWorld(given) {
  return { ...given, storage: new Map(given.storage), pens: new Map(given.pens), scopes: new Map(given.scopes) };
}

function save() {
  saves++;
  const scopes = allScopes();
  const values = scopes.map(scope => namesIn(scope).map((_, at) => valueOf(scope.read, at)));
  const document_ = savedNodes();
  document_.withData ??= document_.nodes.map(({ node }) => node).filter(node => Object.keys(node).length);
  const ownData = document_.withData.map(node => ({ ...node }));
  const copies = copiesOf([timers, frameCallbacks, browserState, ...values.flat(), ...ownData.flatMap(Object.values)]);
  document_.withData.forEach((node, at) => copies.set(node, ownData[at]));
  copied += copies.size;
  return {
    scopes,
    values,
    copies,
    globals: globals(),
    page: document_,
    focus: document.activeElement,
    ran: ran.slice(),
    lastRan: lastRan.slice(),
    world: copyOfWorld(world),
    handlers: [window, document].map(target => HANDLERS.map(name => target[name])),
    clock: [frame, now, lastId, randomState],
    size: copies.size + 2 * document_.nodes.length + ran.length / 10 + 30,
  };
}

function restore(state) {
  saves++;
  for (const name of globals()) {
    if (state.globals !== globals.names && !state.globals.includes(name)) Reflect.deleteProperty(window, name);
  }
  state.scopes.forEach((scope, number) => state.values[number].forEach((value, at) => {
    try { scope.write(at, value); } catch { /* it has not been declared yet */ }
  }));
  for (const [object, copy] of state.copies) {
    try {
      if (object instanceof Node) Object.assign(object, copy);
      else writeBack(object, copy);
    } catch { /* it is frozen */ }
  }
  copied += state.copies.size;

  restoreNodes(state.page);
  restoreListeners(state.world.listeners);
  [window, document].forEach((target, number) => HANDLERS.forEach((name, at) => {
    if (target[name] !== state.handlers[number][at]) target[name] = state.handlers[number][at];
  }));
  if (document.activeElement !== state.focus) moveFocus(state.focus);
  Object.assign(world, copyOfWorld(state.world));
  ran.set(state.ran);
  lastRan.set(state.lastRan);
  [frame, now, lastId, randomState] = state.clock;
}
