// What sticks out of the screen, in words, or null. A thing that moves in and out of a frame which fits does not count.
() => {
  const SLACK = 0.04;  // of the screen's side
  const view = visualViewport, page = document.documentElement;
  const width = Math.min(view.width, page.clientWidth), height = view.height;
  const sticksOut = (from, to, side) => from < -SLACK * side || to > (1 + SLACK) * side;
  const isTooWide = box => sticksOut(box.left + scrollX, box.right + scrollX, width);
  const isTooTall = box => sticksOut(box.top + scrollY, box.bottom + scrollY, height);
  const fits = box => !isTooWide(box) && !isTooTall(box);
  const meetsScreen = box => box.right > 0 && box.bottom > 0 && box.left < width && box.top < height;

  function ancestorsOf(element) {
    const parent = element.parentElement;
    return !parent || parent === document.body ? [] : [parent, ...ancestorsOf(parent)];
  }
  const isPlaced = element => {
    const { position, transform } = getComputedStyle(element);
    return position === 'absolute' || position === 'fixed' || transform !== 'none';
  };
  const isFrame = element => getComputedStyle(element).overflow !== 'visible' && fits(element.getBoundingClientRect());
  const scrolls = element => /auto|scroll/.test(getComputedStyle(element).overflow) && isFrame(element);
  const isPainted = element => {
    const style = getComputedStyle(element);
    return style.backgroundColor !== 'rgba(0, 0, 0, 0)' || style.backgroundImage !== 'none' || element.matches('svg, img, table');
  };

  // The root's own opacity says nothing, since the judge veils the page between its screenshots.
  const isClear = element => getComputedStyle(element).opacity === '0';
  const isShown = element => element.checkVisibility({ visibilityProperty: true }) && ![element, ...ancestorsOf(element)].some(isClear);
  for (const element of [...document.querySelectorAll('body *')].slice(0, 3000).filter(isShown)) {
    const box = element.getBoundingClientRect(), ancestors = ancestorsOf(element);
    if (fits(box) || !box.width || !box.height) continue;
    const isPutAway = [element, ...ancestors].some(isPlaced) && !meetsScreen(box);
    const isStage = element.localName === 'canvas' && box.width * box.height > 20000 && getComputedStyle(element).pointerEvents !== 'none';
    const isButton = element.matches('button, [role=button]') && !ancestors.some(scrolls);
    const isLayout = isTooWide(box) && isPainted(element) && !isPlaced(element) && !ancestors.some(isFrame);
    if (isPutAway || !(isStage || isButton || isLayout)) continue;
    const name = isButton ? `the button “${element.innerText.trim().slice(0, 20)}”` : `a <${element.localName}>`;
    const span = isTooWide(box) ? `x = ${Math.round(box.left)} to ${Math.round(box.right)}` : `y = ${Math.round(box.top)} to ${Math.round(box.bottom)}`;
    return `${name} reaches from ${span}, and the screen is ${Math.round(width)} × ${Math.round(height)}`;
  }
  return null;
}
