function origin(root) {
  // Runs in the game's frame, which has no origin, and stands in for what one would give: storage and an address.
  // Both are kept in the frame's name, which outlasts a reload.
  const name = Object.getOwnPropertyDescriptor(window, 'name');
  const kept = { page: 'index.html', localStorage: {}, sessionStorage: {}, ...JSON.parse(window.name || '{}') };
  const keep = () => name.set.call(window, JSON.stringify(kept));
  Object.defineProperty(window, 'name', { value: '', writable: true });

  function storage(items) {
    const methods = {
      getItem: key => (Object.hasOwn(items, key) ? items[key] : null),
      setItem(key, value) { items[key] = String(value); keep(); },
      removeItem(key) { delete items[key]; keep(); },
      clear: () => Object.keys(items).forEach(methods.removeItem),
      key: index => Object.keys(items)[index] ?? null,
      get length() { return Object.keys(items).length; },
    };
    return new Proxy(items, {
      get: (_, key) => (Object.hasOwn(methods, key) ? methods[key] : items[key]),
      set(_, key, value) { methods.setItem(key, value); return true; },
      deleteProperty(_, key) { methods.removeItem(key); return true; },
    });
  }

  for (const kind of ['localStorage', 'sessionStorage']) Object.defineProperty(window, kind, { value: storage(kept[kind]) });
  Object.defineProperty(document, 'cookie', { value: '', writable: true });

  // The loader points the game's scripts at this, since `location` itself cannot be replaced.
  const address = new URL(kept.page, root);
  function go(reference) {
    const url = new URL(reference, address);
    if (url.href.includes('#') && url.pathname === address.pathname) location.hash = url.hash;
    else if (url.href.startsWith(root)) parent.postMessage({ restartAs: JSON.stringify({ ...kept, page: url.href.slice(root.length) }) }, '*');
  }
  window.gameLocation = { get href() { return address.href; }, set href(reference) { go(reference); }, assign: go, replace: go, search: address.search };
  for (const method of ['pushState', 'replaceState']) history[method] = state => History.prototype.replaceState.call(history, state, '');

  addEventListener('click', event => {
    const link = event.composedPath().find(node => node.matches?.('a[href], area[href]'))?.getAttribute('href');
    if (link === undefined || event.defaultPrevented || /^\s*(javascript|blob|data):/i.test(link)) return;
    event.preventDefault();
    go(link);
  });
  addEventListener('error', ({ message }) => parent.postMessage({ threw: message }, '*'));
  return decodeURIComponent(address.pathname.slice(1)).replace(/(^|\/)$/, '$1index.html');
}
