// One cell in full, or two side by side.
const MOMENTS = { start: 'At the start', middle: 'In play', won: 'After a win', lost: 'After a loss', failure: 'At the failure',
  goal: 'At the goal', run: 'The judge’s run, sped up' };
const LAST_MOVES = 8;
const dialog = document.querySelector('dialog');

// Each cell's details.js calls this.
function gotDetails(details) {
  document.currentScript.onDetails(details);
}

function withDetails(cell, onDetails, onerror) {
  const script = h('script', { src: fileOf(cell, 'details.js'), onDetails, onerror, onload: () => script.remove() });
  document.head.append(script);
}

function momentOf(shot) {
  const name = shot.split('/').at(-1).replace('.png', '');
  return Object.hasOwn(MOMENTS, name) ? MOMENTS[name] : `During the check “${name.replace(/-\d+$/, '').replaceAll('_', ' ')}”`;
}

function stageOf(cell) {
  const screen = h('div.screen', {}), caption = h('span.soft', {});
  const play = cell.has?.includes('play.html') && h('button.play', { onclick: () => (screen.querySelector('iframe') ? show(cell.cover) : start()) });
  function show(shot) {
    screen.replaceChildren(shot ? picture('img', cell, shot, { alt: momentOf(shot) }) : cover(cell));
    screen.hidden = !shot;
    caption.textContent = shot ? momentOf(shot) : '';
    if (play) play.textContent = '▶ Play the game';
  }
  function start() {
    const picture = screen.querySelector('img');
    screen.classList.toggle('tall', picture?.naturalHeight > picture?.naturalWidth);
    screen.replaceChildren(h('iframe', { sandbox: 'allow-scripts allow-modals allow-forms allow-pointer-lock', src: fileOf(cell, 'play.html'), title: `The game of ${nameOf(cell)}` }));
    screen.hidden = false;
    screen.scrollIntoView({ block: 'nearest' });
    caption.textContent = 'Escape leaves the game.';
    play.textContent = '■ Stop the game';
  }
  const thumbnail = shot => h('button', { onclick: () => show(shot), title: momentOf(shot) }, h('img', { src: fileOf(cell, shot), alt: momentOf(shot) }));
  show(cell.shots?.find(shot => shot.endsWith('/run.png')) ?? cell.cover);
  return h('div.stage', {}, screen, h('p.controls', {}, play, caption), cell.shots?.length > 1 && h('div.shots', {}, cell.shots.map(thumbnail)));
}

const code = (label, ...lines) => scroller(label, h('pre', {}, lines));

function movesOf(cell, moves) {
  const all = () => code('All moves', moves.join('\n'));
  if (cell.result !== 'kill') return fold(`The moves that were played (${moves.length})`, all);
  const last = moves.slice(Math.max(0, moves.findLastIndex(move => move.startsWith('loaded the game')))).slice(-LAST_MOVES);
  return [h('h4', {}, 'The moves that led there'), code('The last moves', last.join('\n')),
    moves.length > last.length && fold(`All ${moves.length} moves`, all)];
}

function fixOf({ fix, hadFix }) {
  if (!fix) return hadFix && [h('h4', {}, 'What the fix round changed'), h('p', {}, 'There was one, but this batch did not keep its changes.')];
  const line = text => h(text[0] === '+' ? 'ins' : text[0] === '-' ? 'del' : 'span', {}, `${text}\n`);
  return [h('h4', {}, 'What the fix round changed'),
    h('p', {}, 'The first version was sent back once, with this:'), list(fix.asked.map(reason => reason.replace(/^[\w.]+: /, ''))),
    fix.diff ? code('The changes', fix.diff.split('\n').map(line)) : h('p', {}, 'The model changed nothing.')];
}

function sourceOf({ path, bytes, text }) {
  return fold(`${path} (${counted(bytes, 'byte')})`, () => (text === null ? h('p.soft', {}, 'It is too large to show, or is not text.') : code(path, text)));
}

function detailsOf(cell, details) {
  const remarks = [...details.warnings, ...details.notes];
  return h('div', {}, details.moves.length > 0 && movesOf(cell, details.moves), fixOf(details),
    remarks.length > 0 && fold(`Warnings and notes (${remarks.length})`, () => list(remarks)),
    details.sources.length > 0 && [h('h4', {}, 'Source files'), details.sources.map(sourceOf)]);
}

function checksOf(cell) {
  const checks = data.gallery.checks[cell.checks];
  const tally = [[true, 'passed'], [false, 'failed'], [null, 'not reached']]
    .map(([result, words]) => [checks.filter(([, , ok]) => ok === result).length, words])
    .filter(([times]) => times).map(each => each.join(' '));
  const item = ([name, meaning, ok]) => h(`li.${ok}`, { title: name }, h('b', {}, ok ? '✓ passed' : ok === null ? '– not reached' : '✕ failed'), ' ', meaning);
  return checks.length > 0 && fold(`The checks (${tally.join(', ')})`, () => h('ul.checks', {}, checks.map(item)));
}

function billOf(cell) {
  const [read, cached, written, repairs, seconds] = (cell.figures ?? []).map(value => value?.toLocaleString('en', { maximumFractionDigits: 0 }));
  const parts = [cell.cost && `Cost ${cell.cost}`, read && `${read} tokens read (${cached ?? 'unknown how many'} cached)`,
    written && `${written} written`, repairs && `repairs: ${repairs}`, seconds && `${seconds} s`, cell.publication];
  return parts.filter(Boolean).join(' · ');
}

function panelOf(cell) {
  const details = h('div.details', {});
  const transcript = () => h('iframe.transcript', { sandbox: '', src: fileOf(cell, 'transcript.txt'), title: `The transcript of ${nameOf(cell)}` });
  const stage = stageOf(cell);
  const conversation = cell.has?.includes('transcript.txt') ? fold('The conversation with the model', transcript) : null;
  function sayWhatIsMissing() {
    stage.replaceChildren(h('p.alert', {}, MISSING));
    conversation?.remove();
  }
  if (cell.has?.includes('details.js')) withDetails(cell, loaded => details.append(detailsOf(cell, loaded)), sayWhatIsMissing);
  const facts = h('div.facts', {},
    [causeOf(cell), RESULTS[cell.result].note].map(text => text && h('p', {}, h('b', {}, text))),
    cell.why && h('p', {}, sentence(cell.why)),
    cell.ratings && [h('h4', {}, 'Blind ratings'), list(cell.ratings)],
    data.gallery.briefs[cell.brief] && h('p', {}, h('b', {}, 'Brief: '), data.gallery.briefs[cell.brief]),
    cell.tags && h('p.soft', {}, cell.tags.map(tag => data.gallery.tags[tag]).join(' · ')),
    h('p.soft', {}, billOf(cell)),
    cell.feed && h('p', {}, h('a', { href: pathTo(cell.feed) }, 'See it among the published games')),
    checksOf(cell), conversation, details);
  facts.dataset.of = nameOf(cell);
  return h('article', {},
    h('h3', {}, badge(cell), ' ', nameOf(cell), cell.title && ` · ${cell.title}`),
    stage,
    facts);
}

function showCells(shown) {
  if (!shown.length) {
    dialog.replaceChildren();
    return dialog.close();
  }
  const title = shown.length > 1 ? 'Side by side' : shown[0].key;
  dialog.replaceChildren(
    h('header', {}, h('h2', { id: 'dialog-title' }, title), h('button.close', { onclick: leave, autofocus: true }, 'Close')),
    h(shown.length > 1 ? 'div.panels.two' : 'div.panels.one', {}, shown.map(panelOf)));
  if (!dialog.open) dialog.showModal();
}

addEventListener('message', event => {
  const frame = [...dialog.querySelectorAll('iframe')].find(each => each.contentWindow === event.source);
  if (event.data === 'leave the game') frame?.closest('.stage').querySelector('.play').focus();
});
