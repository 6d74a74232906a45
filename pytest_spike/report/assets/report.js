// Everything that comes from the data is added as text, never as markup.
const data = JSON.parse(document.getElementById('data').textContent);
const $ = id => document.getElementById(id);
const MARKS = { accept: '✓', kill: '✕', shelved: '!', partial: '…', untouched: '', 'not needed': '' };
const SYSTEMS = { presentation: '#2563c9', merge: '#e08a00', order: '#0f9b8e', resource: '#c5372c', none: '#8d97a6' };
const HEADLINES = { go: `use ${data.decision.model}`, inconclusive: 'not settled yet', check_task: 'check the task',
  scaffold: 'supply a system', upgrade: 'use a stronger tier', no_go: 'no model is good enough' };

function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = Object.assign(document.createElement(name), { className: classes.join(' ') }, properties);
  for (const child of children.flat(2)) if (child || child === 0) element.append(child);
  return element;
}

const percent = share => `${(100 * share).toFixed(1)}%`;
const span = (kind, from, to, colour = '') => h(`i.${kind}`, { style: `left:${percent(from)};width:${percent(to - from)};background:${colour}` });
const mark = (kind, at) => h(`i.${kind}`, { style: `left:${percent(at)}` });
const key = entries => h('p.key', {}, entries.map(([colour, text]) => h('span', {}, h('i', { style: `background:${colour}` }), text)));
const row = (name, value, ...marks) => [h('div.label', {}, name, h('b', {}, value)), h('div.track', {}, marks)];

function charts() {
  const baselines = data.models.filter(model => model.baseline), others = data.models.filter(model => !model.baseline);
  const ranked = others.length ? others : baselines;
  const lines = (field, scale) => baselines.filter(b => b[field] !== null).map(b => mark('baseline', b[field] / scale));
  const named = column => baselines.map(b => ['var(--base)', `${b.name} (baseline): ${b.row[column]}`]);
  const largest = field => Math.max(...data.models.map(model => model[field] ?? 0)) || 1;
  const bars = (field, column) => ranked.map(model =>
    row(model.name, model.row[column], span('bar', 0, (model[field] ?? 0) / largest(field)), lines(field, largest(field))));
  const failures = model => Object.values(model.systems).reduce((a, b) => a + b, 0);
  const most = Math.max(1, ...ranked.map(failures));
  const stack = (model, from = 0) => Object.entries(model.systems).sort().reverse().map(([system, times]) =>
    span('part', from, from += times / most, Object.hasOwn(SYSTEMS, system) ? SYSTEMS[system] : SYSTEMS.none));
  return [
    h('div.card.chart', {}, h('h2', {}, 'Pass rate, with its 95% interval'),
      ranked.map(model => row(model.name, `${model.row[2]} · ${model.row[1]}`,
        model.rate !== null && [span('range', ...model.ci), mark('dot', model.rate)], mark('target', data.target), lines('rate', 1))),
      h('div.axis.soft', {}, ['0%', '50%', '100%'].map(text => h('span', {}, text))),
      key([['var(--ink)', `target: ${Math.round(100 * data.target)}%`], ...named(2)])),
    h('div.card.chart', {}, h('h2', {}, 'Yuan per success'), bars('price', 4), h('p.soft', {}, 'Failed cells are included.'), key(named(4))),
    h('div.card.chart', {}, h('h2', {}, 'Median repairs among successes'), bars('repairs', 5), key(named(5)),
      h('h3', {}, 'Failures by system'), ranked.map(model => row(model.name, `${failures(model)}`, stack(model))),
      key(Object.entries(SYSTEMS).map(([system, colour]) => [colour, system]))),
  ];
}

function open(cell) {
  const dialog = $('cell'), stage = h('div', {});
  const file = name => `${cell.folder}/${cell.id}/${name}`.split('/').map(encodeURIComponent).join('/');
  const frame = (name, sandbox) => () => {
    stage.replaceChildren(h('iframe', { sandbox, src: file(name), title: name }));
    stage.scrollIntoView({ block: 'nearest' });
  };
  const [read, cached, written, repairs, seconds] = (cell.figures ?? []).map(value => value?.toLocaleString('en', { maximumFractionDigits: 0 }) ?? 'unknown');
  dialog.replaceChildren(h('div', {},
    h('button.close', { onclick: () => dialog.close() }, 'Close'),
    h('h2', {}, `${cell.id}: ${cell.result}`, cell.title && ` · ${cell.title}`),
    [cell.why, cell.publication].map(text => text && h('p', {}, text)),
    h('p.soft', {}, cell.cost && `Cost ${cell.cost}`, cell.figures && ` · ${read} tokens in (${cached} cached), ${written} out · repairs ${repairs} · ${seconds} s`),
    h('p', {}, data.gates[cell.gates].map(([name, passed]) => h(`span.gate.${passed}`, {}, `${passed ? '✓' : passed === null ? '–' : '✕'} ${name}`))),
    cell.playable && h('button.play', { onclick: frame('play.html', 'allow-scripts allow-modals') }, 'Play the game'),
    cell.folder && h('button.transcript', { onclick: frame('transcript.txt', '') }, 'Transcript'),
    stage,
    h('div.shots', {}, (cell.shots ?? []).map(name =>
      h('a', { href: file(name), target: '_blank' }, h('img', { src: file(name), alt: name }), h('small', {}, name)))),
  ));
  dialog.showModal();
}

function grid(model, variants) {
  const tile = cell => h(`button.tile.${cell.result.replace(' ', '-')}`, { title: `${cell.id}: ${cell.result}`, onclick: () => open(cell) }, MARKS[cell.result]);
  const score = cells => `${cells.filter(c => c.result === 'accept').length}/${cells.filter(c => c.figures).length}`;
  const stages = Object.entries(model.stages).map(entry => entry.join(' ')).join(', ');
  return [h('h3', {}, model.name, stages && h('small', {}, ` · failures by stage: ${stages}`)),
    h(variants.some(([, cells]) => cells.length > 60) ? 'div.variants.dense' : 'div.variants', {},
      variants.map(([name, cells]) => h('div', {}, h('small', {}, `${name} ${score(cells)}`), h('div.tiles', {}, cells.map(tile)))))];
}

document.title = `${data.name}: ${data.decision.verdict}`;
$('decision').className = data.decision.verdict;
$('decision').append(h('small', {}, `pytest-spike · ${data.name}`, data.purpose && ` · ${data.purpose}`),
  h('h1', {}, `${data.decision.verdict}: ${HEADLINES[data.decision.verdict]}`), h('p', {}, data.decision.why));
$('alerts').append(...data.alerts.map(text => h(text.startsWith('PUBLISHING') ? 'p.alert.frozen' : 'p.alert', {}, text)));
$('charts').append(...charts());
$('models').append(h('div.scroll', {}, h('table', {}, h('tr', {}, data.columns.map(text => h('th', {}, text))),
  data.models.map(model => h('tr', {}, model.row.map(text => h('td', {}, text)))))), h('p.soft', {}, data.footnote));
$('matrix').append(h('p.soft', {}, `${data.accounting}. Click a cell for its screenshots, gates, transcript and game.`),
  ...data.models.flatMap((model, i) => grid(model, data.matrix[i])),
  h('p.key', {}, Object.keys(MARKS).map(result => h('span', {}, h(`i.${result.replace(' ', '-')}`, {}), result))));
$('notes').append(...Object.entries(data.sections).flatMap(([title, lines]) => [h('h3', {}, title), h('ul', {}, lines.map(line => h('li', {}, line)))]));
$('cell').addEventListener('close', event => { if (!event.target.open) event.target.replaceChildren(); });
