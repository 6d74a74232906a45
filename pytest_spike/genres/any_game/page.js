// Puts the page in order before a gesture or a screenshot, and says what there is to click.
deaf => {
  const START = /\b(start|play|begin|go|new game|continue|easy|normal|1 ?player|single)\b|开始|進入|进入|スタート|▶/i;
  const CHROME = /start|begin|new game|new round|pause|resume|reset|again|retry|mute|sound|music|audio|setting|option|help|how to|about|theme|share|screen|开始|暂停|继续|重|声音|音效|设置|帮助/i;
  const labelOf = element => (element.innerText || element.value || element.ariaLabel || element.title || '').trim();
  const isField = element => element?.matches?.('input:not([type=button], [type=submit]), textarea, [contenteditable]');

  if (!window.spikeGuard) {
    window.spikeGuard = {};
    // What the browser does by itself is no response: following a link, scrolling, selecting, dragging a picture.
    addEventListener('click', event => {
      const link = event.target.closest?.('a[href]');
      const isAway = link && !/^(#|javascript:)/.test(link.getAttribute('href'));
      if (isAway && !(link.origin === origin && START.test(labelOf(link)))) event.preventDefault();
    }, true);
    // A `keydown` that is prevented has no `keypress`, to which some games listen.
    addEventListener('keydown', event => {
      const pressesButton = [' ', 'Enter'].includes(event.key) && event.target.matches?.('button, a, input, select, summary');
      const hasKeypress = event.key.length === 1 || event.key === 'Enter';
      if (!isField(event.target) && (pressesButton || !hasKeypress)) event.preventDefault();
    });
    addEventListener('keypress', event => { if (!isField(event.target)) event.preventDefault(); });
    const types = 'click dblclick mousedown mouseup mousemove mouseover mouseout mouseenter mouseleave pointerdown pointerup '
      + 'pointermove pointerover pointerout pointerenter pointerleave touchstart touchmove touchend dragstart drop input change submit';
    for (const type of types.split(' ')) {
      addEventListener(type, event => { if (spikeGuard.deaf) event.stopImmediatePropagation(); }, true);
    }
    const calm = new CSSStyleSheet();
    calm.replaceSync('* { caret-color: transparent !important; user-select: none !important; outline: none !important }');
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, calm];
  }
  spikeGuard.deaf = deaf;
  if (document.activeElement?.matches('button, a, input[type=button], select')) document.activeElement.blur();

  const isShown = element => element.checkVisibility({ visibilityProperty: true }) && element.getBoundingClientRect().width > 4;
  const area = element => element.offsetWidth * element.offsetHeight;
  const canvas = [...document.querySelectorAll('canvas')].filter(isShown).sort((a, b) => area(b) - area(a))[0];
  const hasStage = canvas && area(canvas) > 20000;
  scrollTo({ left: 0, top: 0, behavior: 'instant' });
  if (hasStage) canvas.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });

  const boxOf = element => {
    const { left, top, right, bottom } = element.getBoundingClientRect(), x = Math.max(0, left), y = Math.max(0, top);
    return [x, y, Math.max(0, Math.min(right, innerWidth) - x), Math.max(0, Math.min(bottom, innerHeight) - y)];
  };
  const pointsAt = element => element && getComputedStyle(element).cursor === 'pointer';
  const isControl = element => !element.disabled && isShown(element)
    && (element.matches('button, input, textarea, [contenteditable], [role=button], [onclick]') || element.onclick || (pointsAt(element) && !pointsAt(element.parentElement)));
  const isOnTop = element => {
    const { left, top, width, height } = element.getBoundingClientRect(), hit = document.elementFromPoint(left + width / 2, top + height / 2);
    return !hit || element.contains(hit);
  };
  const all = [...document.querySelectorAll('body *')].slice(0, 3000), controls = all.filter(isControl).filter(isOnTop);
  const pathOf = element => (element.parentElement
    ? `${pathOf(element.parentElement)} > :nth-child(${[...element.parentElement.children].indexOf(element) + 1})` : 'html');
  const isChrome = element => labelOf(element).length < 30 && (CHROME.test(labelOf(element)) || /^\W*play\W*$/i.test(labelOf(element)));
  const isStart = element => labelOf(element).length < 40 && START.test(labelOf(element)) && !/how to|auto/i.test(labelOf(element));
  const pieces = controls.filter(element => element !== canvas && !isChrome(element) && !element.matches('a[href]:not([href^="#"])'));
  const isSprite = element => getComputedStyle(element).position !== 'static' && area(element) > 300 && area(element) < 40000
    && !labelOf(element) && isShown(element) && isOnTop(element);
  return {
    stage: hasStage ? boxOf(canvas) : [0, 0, innerWidth, innerHeight],
    starts: controls.filter(isStart).map(pathOf),
    chrome: controls.filter(isChrome).map(boxOf),
    pieces: (pieces.length ? pieces : all.filter(isSprite)).map(pathOf),
  };
}
