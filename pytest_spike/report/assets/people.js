const DISAGREEMENTS_AT_FIRST = 12;

function disagreements() {
  const lines = cells.filter(cell => cell.disagreement).map(cell => [linkTo(cell, nameOf(cell)), `: ${cell.disagreement}`]);
  const rest = lines.slice(DISAGREEMENTS_AT_FIRST);
  return lines.length > 0 && [h('h3', {}, 'Where people differ from the judge'), list(lines.slice(0, DISAGREEMENTS_AT_FIRST)),
    rest.length > 0 && fold(`${rest.length} more`, () => list(rest))];
}

function people() {
  const [header, rows, note] = data.people ?? [], differences = disagreements();
  if (!header && !differences) return null;
  return section('people', 'What people say', header && [table('People’s ratings', [header, ...rows], 'stacks'), h('p.soft', {}, note)], differences);
}
