function guard() {
  // Runs first in the game's frame, and closes what a content policy leaves open: WebRTC, and the connection that a
  // browser opens ahead of a request which it will then refuse. A nested frame would bring both back, so there are none.
  const FRAMES = 'iframe|frame|frameset|fencedframe|portal|object|embed';
  const isFrame = name => new RegExp(`(^|:)(${FRAMES})$`, 'i').test(name);
  const isHint = rel => /preconnect|prefetch|prerender/i.test(rel);

  function filterArguments(owner, name, filter) {
    owner[name] = new Proxy(owner[name], { apply: (target, self, args) => Reflect.apply(target, self, filter(args, self)) });
  }

  function filterSetter(owner, name, filter) {
    const property = Object.getOwnPropertyDescriptor(owner, name);
    filterArguments(property, 'set', ([value]) => [filter(`${value}`)]);
    Object.defineProperty(owner, name, property);
  }

  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'XSLTProcessor']) delete window[name];

  // Markup, from wherever it comes.
  const TAGS = new RegExp(`<(/?)(?:[\\w.-]+:)?(?:${FRAMES})(?=[\\s/>]|$)`, 'gi');
  const harmless = markup => markup
    .replace(TAGS, '<$1template')
    .replace(/<link\b[^>]*>/gi, tag => (isHint(tag) || /\brel\s*=[^=>]*&/i.test(tag) ? '' : tag))
    .replace(/<meta\b[^>]*http-equiv[^>]*>/gi, '')
    .replace(/\bshadowrootmode\b/gi, 'data-shadowrootmode');
  window.trustedTypes?.createPolicy('default', { createHTML: harmless, createScript: code => code, createScriptURL: url => url });

  // A tag may be written in pieces, so one that is not yet whole waits for the next.
  const { write } = Document.prototype;
  let unfinished = '';
  for (const [name, ending] of [['write', ''], ['writeln', '\n']]) {
    Document.prototype[name] = function (...pieces) {
      const markup = unfinished + pieces.join('') + ending, end = markup.search(/<[^>]*$/);
      unfinished = end < 0 ? '' : markup.slice(end);
      write.call(this, end < 0 ? markup : markup.slice(0, end));
    };
  }

  // Elements that a script makes.
  const renamed = position => args => args.map((arg, at) => (at !== position || !arg ? arg : isFrame(arg = `${arg}`) ? 'template' : arg));
  filterArguments(Document.prototype, 'createElement', renamed(0));
  filterArguments(Document.prototype, 'createElementNS', renamed(1));
  filterArguments(DOMImplementation.prototype, 'createDocument', renamed(1));
  filterArguments(CustomElementRegistry.prototype, 'define', ([name, kind, options]) => [name, kind, isFrame(options?.extends) ? {} : options]);
  filterSetter(XMLHttpRequest.prototype, 'responseType', type => (type === 'document' ? 'text' : type));
  Object.defineProperty(XMLHttpRequest.prototype, 'responseXML', { value: null });
  for (const name of ['rel', 'relList']) filterSetter(HTMLLinkElement.prototype, name, rel => (isHint(rel) ? '' : rel));
  filterSetter(HTMLMetaElement.prototype, 'httpEquiv', () => '');
  const isBarred = (name, value) => /^http-equiv$/i.test(name) || (/^rel$/i.test(name) && isHint(value));
  filterArguments(Element.prototype, 'setAttribute', args => (isBarred(...args) ? ['data-barred', ''] : args));
  filterArguments(Element.prototype, 'setAttributeNS', args => (isBarred(...args.slice(1)) ? [null, 'data-barred', ''] : args));
  filterArguments(DOMTokenList.prototype, 'add', args => args.filter(token => !/^(preconnect|dns-prefetch)$/i.test(token)));

  // A link leads nowhere, since a browser connects as soon as one is pressed.
  const outside = node => node instanceof Element && node.matches('a[href], area[href]') && /^\s*(https?:)?\/\//i.test(node.getAttribute('href'));
  const unlink = nodes => nodes.filter(outside).forEach(link => link.removeAttribute('href'));
  for (const type of ['pointerover', 'pointerdown', 'focusin', 'click']) addEventListener(type, event => unlink(event.composedPath()), true);
  filterArguments(HTMLElement.prototype, 'click', (args, element) => (unlink([element]), args));

  // Nor does a form.
  addEventListener('submit', event => { if (event.target.method !== 'dialog') event.preventDefault(); });
  HTMLFormElement.prototype.submit = () => {};

  // A game may take the Tab key, so Escape is the way out.
  addEventListener('keydown', event => { if (event.key === 'Escape') parent.postMessage('leave the game', '*'); }, true);

  // The game's own page is cleaned as a tree, since its scripts may hold what only looks like markup.
  function disarm(root) {
    for (const node of root.querySelectorAll('*')) {
      const isLoud = node.matches('meta[http-equiv], noscript') || (node.matches('link') && isHint(node.getAttribute('rel')));
      if (isLoud || isFrame(node.localName)) node.remove();
      if (node instanceof HTMLTemplateElement) disarm(node.content);
    }
  }

  const loader = window.trustedTypes?.createPolicy('loader', { createHTML: markup => markup });
  const trust = markup => loader?.createHTML(markup) ?? markup;
  return {
    parse(markup) {
      const page = new DOMParser().parseFromString(trust(markup), 'text/html');
      disarm(page);
      return page;
    },
    show: page => write.call(document, trust(page.documentElement.outerHTML)),
  };
}
