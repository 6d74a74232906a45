function failureGroup(cause, failed) {
  const example = failed.find(cell => cell.cover) ?? failed[0], byRow = new Map();
  for (const cell of failed) byRow.set(cell.row, (byRow.get(cell.row) ?? 0) + 1);
  const worst = [...byRow].sort((a, b) => b[1] - a[1]).map(([row, times]) => `${row.name}: ${times}`);
  return h('li.cause', {}, cover(example), h('div', {},
    h('h3', {}, h('span.badge.bad', {}, tries(failed.length)), ' ', data.gallery.causes[cause]),
    h('p.soft', {}, worst.slice(0, 6).join(' · '), worst.length > 6 && ` · and ${worst.length - 6} more`),
    h('p', {}, 'For example, ', linkTo(example, nameOf(example)), example.why && `: ${example.why}`),
    h('button', { onclick: () => showCause(cause) }, 'Show these games')));
}

function failures() {
  const groups = data.gallery.causes.map((_, cause) => [cause, cells.filter(cell => cell.cause === cause)]);
  groups.sort((a, b) => b[1].length - a[1].length);
  return section('failures', 'Why games failed',
    groups.length ? h('ul.causes', {}, groups.map(group => failureGroup(...group))) : h('p', {}, 'None has failed.'));
}
