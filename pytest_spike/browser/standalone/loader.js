function load(packed, guarded) {
  // Runs inside the sandboxed frame. It gives each file a blob address, points the game's references at those, and
  // then writes the game's own page.
  const ROOT = 'https://game.invalid/';
  const bytes = path => Uint8Array.from(atob(packed[path][1]), letter => letter.charCodeAt(0));
  const text = path => new TextDecoder().decode(bytes(path));
  const addresses = new Map();

  function find(reference, from = '') {
    try {
      const url = new URL(reference, ROOT + from), path = decodeURIComponent(url.pathname.slice(1));
      return url.href.startsWith(ROOT) && Object.hasOwn(packed, path) ? { path, hash: url.hash } : null;
    } catch {
      return null;
    }
  }

  function address(reference, from) {
    const found = /^(#|$)/.test(reference) ? null : find(reference, from);
    if (!found) return reference;
    const { path, hash } = found, type = packed[path][0];
    if (!addresses.has(path)) {
      addresses.set(path, '');  // style sheets may import each other
      const body = type.startsWith('text/css') ? style(text(path), path)
        : type.startsWith('text/javascript') ? script(text(path), path) : bytes(path);
      addresses.set(path, URL.createObjectURL(new Blob([body], { type })));
    }
    return addresses.get(path) + hash;
  }

  const style = (css, from) => css
    .replace(/url\(\s*(['"]?)([^'")]+)\1\s*\)/g, (whole, _, url) => (find(url, from) && url[0] !== '#' ? `url(${address(url, from)})` : whole))
    .replace(/@import\s+(['"])(.+?)\1/g, (_, quote, url) => `@import ${quote}${address(url, from)}${quote}`);

  // Modules import each other through an import map, since a blob has no folder.
  const script = (code, from) => code
    .replace(/\b(from\s*|import\s*\(?\s*)(['"])(\.\.?\/[^'"\n]+)\2/g, (_, before, quote, url) => before + quote + new URL(url, ROOT + from) + quote)
    .replace(/\bimport\.meta\.url\b/g, JSON.stringify(ROOT + from));

  function mend(node) {
    for (const name of ['src', 'href', 'xlink:href', 'poster', 'data', 'style']) {
      const value = node.getAttribute(name);
      const mended = value && (name === 'style' ? style(value) : address(value));
      if (mended !== value) node.setAttribute(name, mended);
    }
    const css = node.localName === 'style' && style(node.textContent);
    if (css && css !== node.textContent) node.textContent = css;
  }

  const mendAll = root => [root, ...root.querySelectorAll('*')].forEach(mend);
  const observer = new MutationObserver(changes => {
    for (const { type, target, addedNodes } of changes) {
      if (type === 'attributes') mend(target);
      for (const node of addedNodes) if (node.nodeType === Node.ELEMENT_NODE) mendAll(node);
    }
  });
  const watch = root => observer.observe(root, { subtree: true, childList: true, attributeFilter: ['src', 'href', 'style'] });

  function redirect(owner, name, position) {
    const mendArguments = args => args.map((arg, i) => (i === position ? address(arg?.url ?? String(arg)) : arg));
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, args) => Reflect.apply(target, self, mendArguments(args)),
      construct: (target, args, kind) => Reflect.construct(target, mendArguments(args), kind),
    });
  }

  for (const name of ['fetch', 'Audio', 'Worker']) redirect(window, name, 0);
  redirect(XMLHttpRequest.prototype, 'open', 1);
  for (const [kind, name] of [[HTMLImageElement, 'src'], [HTMLScriptElement, 'src'], [HTMLMediaElement, 'src'], [HTMLLinkElement, 'href']]) {
    const property = Object.getOwnPropertyDescriptor(kind.prototype, name);
    redirect(property, 'set', 0);
    Object.defineProperty(kind.prototype, name, property);
  }
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    watch(root);
    return root;
  };

  // A frame with no origin has no storage.
  for (const name of ['localStorage', 'sessionStorage']) {
    const store = Object.create({
      getItem: key => (Object.hasOwn(store, key) ? store[key] : null),
      setItem: (key, value) => { store[key] = String(value); },
      removeItem: key => { delete store[key]; },
      clear: () => Object.keys(store).forEach(store.removeItem),
    });
    Object.defineProperty(window, name, { value: store });
  }
  Object.defineProperty(document, 'cookie', { value: '', writable: true });

  const page = guarded.parse(packed['index.html'] ? text('index.html') : 'This game has no index.html.');
  mendAll(page.documentElement);
  for (const inline of page.querySelectorAll('script:not([src])')) inline.textContent = script(inline.textContent, '');
  const imports = Object.fromEntries(Object.keys(packed).filter(path => /\.(m?js|json)$/.test(path)).map(path => [new URL(path, ROOT), address(path)]));
  page.head.prepend(
    Object.assign(page.createElement('base'), { href: ROOT }),
    Object.assign(page.createElement('script'), { type: 'importmap', textContent: JSON.stringify({ imports }) }),
  );
  watch(document);
  guarded.show(page);
}
