// CSS, Web and SMIL animations. The document's timeline is frozen from outside; here they follow virtual time.
const roots = [document];
const ENDINGS = /^(finish|animation(end|iteration)|transitionend)$/;
const READINGS_OF_A_FOLLOWER = 20;  // of moving things, after which a game is taken to go by where they are
let movedAt = 0, logicFollowsMotion = false, countsLaps = false, eventsDue = false;
let readsBoxes = false, readingsOfMotion = 0;

after(Element.prototype, 'attachShadow', root => { roots.push(root); });
after(EventTarget.prototype, 'addEventListener', (_, type) => {
  logicFollowsMotion ||= ENDINGS.test(type);
  countsLaps ||= type === 'animationiteration';
});
for (const [owner, name, side] of [
  [Animation, 'finished', 'get'], [Animation, 'onfinish', 'set'],
  [HTMLElement, 'onanimationend', 'set'], [HTMLElement, 'ontransitionend', 'set'],
  [SVGElement, 'onanimationend', 'set'], [SVGElement, 'ontransitionend', 'set'],
]) {
  const property = Object.getOwnPropertyDescriptor(owner.prototype, name);
  if (!property) continue;
  after(property, side, () => { logicFollowsMotion = true; });
  Object.defineProperty(owner.prototype, name, property);
}

// A game may find collisions by asking where things are, so they must have moved by then.
const nativeStyleOf = getComputedStyle.bind(window);
function beforeReading(element) {
  if (!isGameRunning && !isTimePassing) return;
  readsBoxes = true;
  if (element instanceof Element && nativeStyleOf(element).animationName !== 'none') readingsOfMotion++;
  logicFollowsMotion ||= readingsOfMotion > READINGS_OF_A_FOLLOWER;
  if (movedAt < now && !isStandingIn) advanceAnimations();
}
for (const [owner, name] of [
  [window, 'getComputedStyle'], [Element.prototype, 'getBoundingClientRect'], [Element.prototype, 'getClientRects'],
  [HTMLElement.prototype, 'offsetLeft'], [HTMLElement.prototype, 'offsetTop'], [Document.prototype, 'elementFromPoint'],
]) {
  const property = Object.getOwnPropertyDescriptor(owner, name), side = property.get ? 'get' : 'value';
  const original = property[side];
  property[side] = function (...args) {
    beforeReading(owner === window ? args[0] : this);
    return apply(original, this, args);
  };
  Object.defineProperty(owner, name, property);
}

function advanceAnimations() {
  const elapsed = now - movedAt;
  movedAt = now;
  for (const root of roots) {
    if (root.host && !root.host.isConnected) continue;
    for (const animation of root.getAnimations()) {
      if (animation.playState !== 'running' || !animation.playbackRate) continue;
      const { endTime, currentIteration } = animation.effect.getComputedTiming();
      const time = animation.currentTime + elapsed * animation.playbackRate;
      if (animation.playbackRate > 0 ? time >= endTime : time <= 0) {
        animation.finish();
        eventsDue = true;
        logicFollowsMotion ||= !!animation.effect.target?.closest('[onanimationend], [ontransitionend]');
      } else {
        animation.currentTime = time;
        eventsDue ||= countsLaps && animation.effect.getComputedTiming().currentIteration !== currentIteration;
      }
    }
    const drawings = new Set();
    for (const node of root.querySelectorAll('animate, animateTransform, animateMotion, set')) {
      if (node.ownerSVGElement) drawings.add(node.ownerSVGElement);
    }
    for (const svg of drawings) if (!svg.animationsPaused()) svg.setCurrentTime(svg.getCurrentTime() + elapsed / 1000);
  }
}

async function moveAnimations() {
  advanceAnimations();
  // The browser sends the events of an animation only with a real frame.
  if (eventsDue && logicFollowsMotion) await new NativePromise(done => { nativeFrame(done); nativeTimeout(done, 2000); });
  eventsDue = false;
}
