function load({ files, libraries = {} }, guarded, origin, finger) {
  // Runs inside the sandboxed frame. It gives each file a blob address, points the game's references at those, and
  // then writes the game's own page.
  const ROOT = 'https://game.invalid/';
  const PAGE = origin(ROOT);
  const packed = { ...files, ...libraries };  // a library goes by its whole address
  const urlOf = path => (Object.hasOwn(libraries, path) ? path : ROOT + path);
  const bytes = path => Uint8Array.from(atob(packed[path][1]), letter => letter.charCodeAt(0));
  const text = path => new TextDecoder(encodingOf(path)).decode(bytes(path));

  // Text that is not UTF-8 is in the encoding that it declares, or else in that of its page.
  function encodingOf(path) {
    if (packed[path][0].endsWith('utf-8')) return 'utf-8';
    const declared = file => /charset\s*=?\s*["']?([\w-]+)/i.exec(atob(packed[file][1]).slice(0, 1024))?.[1];
    return declared(path) ?? declared(PAGE) ?? 'utf-8';
  }
  const addresses = new Map();

  function find(reference, from = PAGE) {
    try {
      const url = new URL(reference, urlOf(from)), path = decodeURIComponent(url.pathname.slice(1));
      if (Object.hasOwn(libraries, url.href)) return { path: url.href, hash: '' };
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
      addresses.set(path, URL.createObjectURL(new Blob([body], { type: typeof body === 'string' ? `${type.split(';')[0]}; charset=utf-8` : type })));
    }
    return addresses.get(path) + hash;
  }

  const style = (css, from) => css
    .replace(/url\(\s*(['"]?)([^'")]+)\1\s*\)/g, (whole, _, url) => (find(url, from) && url[0] !== '#' ? `url(${address(url, from)})` : whole))
    .replace(/@import\s+(['"])(.+?)\1/g, (_, quote, url) => `@import ${quote}${address(url, from)}${quote}`);

  // Modules import each other through an import map, since a blob has no folder.
  const script = (code, from) => code
    .replace(/\b(from\s*|import\s*)(['"])(\.\.?\/[^'"\n?#]+)[^'"\n]*\2/g, (_, before, quote, url) => before + quote + new URL(url, urlOf(from)) + quote)
    .replace(/(?<![.\w$])import\s*\((?=\s*['"`]\.)/g, `importFrom(${JSON.stringify(from)}, `)
    .replace(/(?<![.\w$])(?:(?:window|document)\.)?location\.(href|search|assign(?=\()|replace(?=\())\b/g, 'gameLocation.$1')
    .replace(/(?<![.\w$])(?:window|document)\.location(?=\s*=[^=])/g, 'gameLocation.href')
    .replace(/\bimport\.meta\.url\b/g, JSON.stringify(urlOf(from)));

  window.importFrom = (from, reference, options) => import(address(reference, from), options);

  function mend(node) {
    for (const { name, value } of [...node.attributes].filter(({ name }) => name.startsWith('on'))) {
      if (value.includes('location')) node.setAttribute(name, script(value, PAGE));
    }
    for (const name of ['src', 'href', 'xlink:href', 'poster', 'data', 'style']) {
      const value = node.getAttribute(name);
      if (name === 'href' && node.matches('a, area')) continue;
      const mended = value && (name === 'style' ? style(value) : address(value));
      if (mended === value) continue;
      node.removeAttribute('integrity');
      node.setAttribute(name, mended);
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

  // The game's own import map joins ours. One of its names may stand for a whole folder.
  function importsOf(page) {
    const modules = Object.keys(packed).filter(path => /^(text\/javascript|application\/json)/.test(packed[path][0]));
    const imports = Object.fromEntries(modules.map(path => [new URL(path, ROOT), address(path, '')]));
    for (const map of page.querySelectorAll('script[type=importmap]')) {
      for (const [name, target] of Object.entries(JSON.parse(map.textContent).imports ?? {})) {
        const { href } = new URL(target, ROOT + PAGE);
        if (!name.endsWith('/')) imports[name] = address(target);
        else for (const url of Object.keys(imports).filter(url => url.startsWith(href))) imports[name + url.slice(href.length)] = imports[url];
      }
      map.remove();
    }
    return imports;
  }

  finger?.();
  const page = guarded.parse(packed[PAGE] ? text(PAGE) : 'This game has no such page.');
  const imports = importsOf(page);
  mendAll(page.documentElement);
  for (const inline of page.querySelectorAll('script:not([src], [type*=json])')) inline.textContent = script(inline.textContent, PAGE);
  page.head.prepend(
    Object.assign(page.createElement('base'), { href: ROOT + PAGE }),
    Object.assign(page.createElement('script'), { type: 'importmap', textContent: JSON.stringify({ imports }) }),
  );
  watch(document);
  guarded.show(page);
}
