// Sound on the virtual clock. Nothing is heard, but its time and its events are what a game may go by.
const MS_BETWEEN_TIME_UPDATES = 250;

const announce = (target, type) => browserState.mail.push(() => target.dispatchEvent(new Event(type)));

// Web Audio. A context runs only once the player has given some input.

function clockOf(context) {
  if (!browserState.soundClocks.has(context)) {
    const state = browserState.hasHadInput ? 'running' : 'suspended';
    browserState.soundClocks.set(context, { state, since: now, seconds: 0, isHeld: false, sources: [] });
  }
  return browserState.soundClocks.get(context);
}

function secondsOf(context) {
  const clock = clockOf(context);
  return clock.seconds + (clock.state === 'running' ? (now - clock.since) / 1000 : 0);
}

function setSoundState(context, state) {
  const clock = clockOf(context);
  if (clock.state === state || clock.state === 'closed') return;
  Object.assign(clock, { seconds: secondsOf(context), since: now, state });
  announce(context, 'statechange');
  clock.sources.forEach(source => awaitEnd(context, source));
}

// A browser lets a context that it has held back run when a sound is started.
function wakeSound(context) {
  if (context instanceof AudioContext && browserState.hasHadInput && !clockOf(context).isHeld) setSoundState(context, 'running');
}

function awaitEnd(context, source) {
  const clock = clockOf(context);
  timers.delete(source.timer);
  if (clock.state !== 'running' || source.end === Infinity) return;
  source.timer = addTimer(window, () => {
    clock.sources = clock.sources.filter(other => other !== source);
    source.node.dispatchEvent(new Event('ended'));
  }, Math.ceil(1000 * (source.end - secondsOf(context))), []);
}

function startSound(node, when = 0, offset = 0, duration = Infinity) {
  const { context, buffer } = node;
  wakeSound(context);
  const whole = buffer && !node.loop ? buffer.duration - offset : Infinity;
  const length = Math.min(whole, duration) / (node.playbackRate?.value || 1);
  const source = { node, end: max(when, secondsOf(context)) + length, timer: 0 };
  clockOf(context).sources.push(source);
  awaitEnd(context, source);
}

function stopSound(node, when = 0) {
  const source = clockOf(node.context).sources.find(each => each.node === node);
  if (!source) return;
  source.end = Math.min(source.end, when);
  awaitEnd(node.context, source);
}

// The browser's own context stays suspended, so that it sends no event of its own. An offline one is left alone.
const suspendSound = AudioContext.prototype.suspend;
window.AudioContext = new Proxy(AudioContext, {
  construct(Context, args, kind) {
    const context = construct(Context, args, kind);
    apply(suspendSound, context, []).catch(() => {});
    apply(listen, context, ['statechange', event => event.isTrusted && event.stopImmediatePropagation()]);
    clockOf(context);
    return context;
  },
});
getter(AudioContext.prototype, 'currentTime', function () { return secondsOf(this); });
getter(AudioContext.prototype, 'state', function () { return clockOf(this).state; });
for (const [name, state] of [['resume', 'running'], ['suspend', 'suspended'], ['close', 'closed']]) {
  AudioContext.prototype[name] = async function () {
    clockOf(this).isHeld = state !== 'running';
    if (state === 'running' && !browserState.hasHadInput) await new NativePromise(go => waitingForInput.push(go));
    setSoundState(this, state);
  };
}
for (const kind of [AudioScheduledSourceNode, AudioBufferSourceNode]) {
  after(kind.prototype, 'start', function (_, ...times) { if (this.context instanceof AudioContext) startSound(this, ...times); });
}
after(AudioScheduledSourceNode.prototype, 'stop', function (_, when) {
  if (this.context instanceof AudioContext) stopSound(this, when);
});

// Audio and video elements. A video keeps its first picture.

function trackOf(element) {
  if (!browserState.tracks.has(element)) browserState.tracks.set(element, { seconds: 0, since: null, timer: 0 });
  return browserState.tracks.get(element);
}

function positionOf(element) {
  const { seconds, since } = trackOf(element);
  const played = since === null ? 0 : element.playbackRate * (now - since) / 1000;
  return Math.min(seconds + played, element.duration || Infinity);
}

function moveTrack(element, seconds, isPlaying) {
  const track = trackOf(element);
  timers.delete(track.timer);
  Object.assign(track, { seconds, since: isPlaying ? now : null });
  if (!isPlaying) return;
  const left = 1000 * ((element.duration || Infinity) - seconds) / element.playbackRate;
  track.timer = addTimer(window, () => playOn(element), Math.min(Math.ceil(left), MS_BETWEEN_TIME_UPDATES), []);
}

function playOn(element) {
  const position = positionOf(element), isAtEnd = position >= element.duration - 1e-6;
  const ends = isAtEnd && !element.loop;
  moveTrack(element, isAtEnd && element.loop ? 0 : position, !ends);
  for (const type of ends ? ['timeupdate', 'pause', 'ended'] : ['timeupdate']) announce(element, type);
}

// Time stands still until the length of the element's file is known.
function withLength(element) {
  const hasSource = element.src || element.srcObject || element.querySelector('source');
  if (!hasSource || element.readyState || element.error || element.networkState === element.NETWORK_NO_SOURCE && element.currentSrc) return null;
  element.preload = 'auto';
  waitsForEvent(element, ['loadedmetadata', 'error', 'emptied']);
  return new NativePromise(go => ['loadedmetadata', 'error'].forEach(type => apply(listen, element, [type, go, true])));
}

const media = HTMLMediaElement.prototype;
media.play = async function () {
  if (!browserState.hasHadInput && !this.muted) throw new DOMException('play() needs the player to give input first', 'NotAllowedError');
  if (!this.paused) return;
  moveTrack(this, this.ended ? 0 : positionOf(this), true);
  announce(this, 'play');
  await withLength(this);
  if (!this.readyState && !this.srcObject) {
    moveTrack(this, 0, false);
    throw new DOMException('The element has no supported sources', 'NotSupportedError');
  }
  if (this.paused) return;
  moveTrack(this, positionOf(this), true);
  announce(this, 'playing');
};
media.pause = function () {
  if (!this.paused) announce(this, 'pause');
  moveTrack(this, positionOf(this), false);
};
getter(media, 'paused', function () { return trackOf(this).since === null; });
getter(media, 'ended', function () { return this.paused && positionOf(this) >= this.duration - 1e-6; });
Object.defineProperty(media, 'currentTime', {
  get() { return positionOf(this); },
  set(seconds) {
    moveTrack(this, +seconds, !this.paused);
    announce(this, 'seeked');
  },
});
