const SYSTEMS = { presentation: '#2563c9', merge: '#e08a00', order: '#0f9b8e', resource: '#c5372c', other: '#8d97a6' };
const RATE = 2, PRICE = 4, REPAIRS = 5;  // columns of a model's row

const percent = share => `${(100 * share).toFixed(1)}%`;
const span = (kind, from, to, colour = '') => h(`i.${kind}`, { style: `left:${percent(from)};width:${percent(to - from)};background:${colour}` });
const mark = (kind, at) => h(`i.${kind}`, { style: `left:${percent(at)}` });
const legend = entries => h('p.key', {}, entries.map(([colour, text]) => h('span', {}, h('i', { style: `background:${colour}` }), text)));
const track = (name, value, ...marks) => [h('div.label', {}, name, h('b', {}, value)), h('div.track', {}, marks)];
const axis = (...labels) => h('div.axis.soft', {}, labels.map(text => h('span', {}, text)));
const chart = (title, note, ...children) => h('div.chart', {}, h('h3', {}, title), h('p.soft', {}, note), children);

function failuresBySystem(models) {
  const failures = model => Object.values(model.systems).reduce((a, b) => a + b, 0);
  const most = Math.max(1, ...models.map(failures));
  function stack(model) {
    let from = 0;
    return Object.entries(model.systems).sort().reverse().map(([system, times]) => {
      from += times / most;
      return span('part', from - times / most, from, Object.hasOwn(SYSTEMS, system) ? SYSTEMS[system] : SYSTEMS.other);
    });
  }
  if (models.every(model => Object.keys(model.systems).every(system => system === 'other'))) return null;
  return chart('Failures by part of the game', 'The part in which each failed game broke.',
    models.map(model => track(model.name, `${failures(model)}`, stack(model))),
    legend(Object.entries(SYSTEMS).map(([system, colour]) => [colour, system])));
}

function chartsOfModels() {
  const baselines = data.models.filter(model => model.baseline), others = data.models.filter(model => !model.baseline);
  const ranked = others.length ? others : baselines;
  const lines = (field, scale) => baselines.filter(model => model[field] !== null).map(model => mark('baseline', model[field] / scale));
  const inLegend = column => baselines.map(model => ['var(--base)', `${model.name} (baseline): ${model.row[column]}`]);
  function bars(field, column) {
    const largest = Math.max(...data.models.map(model => model[field] ?? 0)) || 1;
    const bar = model => track(model.name, model.row[column], span('bar', 0, (model[field] ?? 0) / largest), lines(field, largest));
    return [ranked.map(bar), legend(inLegend(column))];
  }
  const isKnown = field => data.models.some(model => model[field] !== null);
  const rate = model => track(model.name, `${model.row[RATE]} · ${model.row[1]}`,
    model.rate !== null && [span('range', ...model.ci), mark('dot', model.rate)], mark('target', data.target), lines('rate', 1));
  return h('div.charts', {},
    chart('Pass rate', 'The band is where the true rate lies, with 95% confidence.', ranked.map(rate), axis('0%', '50%', '100%'),
      legend([['var(--ink)', `target: ${Math.round(100 * data.target)}%`], ...inLegend(RATE)])),
    isKnown('price') && chart('Cost of a game that works', 'Failed tries are paid for too.', bars('price', PRICE)),
    isKnown('repairs') && chart('Repairs in a game that works', 'Rounds of changes after a failed check; the median.', bars('repairs', REPAIRS)),
    failuresBySystem(ranked));
}

function chartOfChanges() {
  const place = change => (change + 1) / 2;
  const change = model => track(model.name, model.verdict,
    span('range', ...model.ci.map(place)), mark('dot', place(model.difference)), mark('target', place(0)));
  const causes = model => model.causes.length > 0 && [
    h('h4', {}, model.name), list(model.causes.map(([cause, shares]) => [h('b', {}, shares), ` of its tries. ${cause}`]))];
  const moved = data.changes.map(causes).filter(Boolean);
  return h('div.charts', {},
    chart('Change in pass rate', 'A change is real if its band misses the line in the middle.',
      data.changes.map(change), axis('−100 points', 'no change', '+100 points')),
    chart('Causes of failure that moved', moved.length ? 'From the old batch to the new.' : 'None did.', moved));
}

function breakdown([header, rows, leftOut]) {
  return [table(sentence(header[0]), [header, ...rows]), leftOut && h('p.soft', {}, leftOut)];
}

function figures() {
  return section('figures', 'The figures', data.changes ? chartOfChanges() : chartsOfModels(),
    table('Models', data.table, 'stacks'), h('p.soft', {}, data.footnote), data.remarks.length > 0 && list(data.remarks), data.breakdowns.map(breakdown));
}
