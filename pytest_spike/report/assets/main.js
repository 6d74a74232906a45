const whatPeopleSay = people();

function heading() {
  const { tone, headline, why } = data.verdict, [reasons, command] = why.split(' Next, run: ');
  const links = [['The games', '#games'], ['Why games failed', '#failures'], ['The figures', '#figures'],
    ...(whatPeopleSay ? [['What people say', '#people']] : []),
    ...data.links.map(([text, path]) => [text, pathTo(path)])];
  return h(`header.card.${tone}`, {},
    h('small', {}, `pytest-spike · ${data.name}`, data.purpose && ` · ${data.purpose}`),
    h('h1', {}, headline), h('p', {}, reasons), command && h('p', {}, 'Next, run: ', h('code', {}, command)),
    h('nav', { ariaLabel: 'In this report' }, links.map(([text, href]) => h('a', { href }, text))));
}

function smallPrint() {
  const parts = Object.entries(data.sections).map(([title, lines]) => h('details', {}, h('summary', {}, title), list(lines)));
  return parts.length > 0 && section('notes', 'For the record', parts);
}

document.title = `${data.name}: ${data.verdict.headline}`;
const alerts = data.alerts.map(text => h(text.startsWith('PUBLISHING') ? 'p.alert.frozen' : 'p.alert', {}, text));
const sections = data.changes ? [figures(), gallery(), failures()] : [gallery(), failures(), figures(), whatPeopleSay, smallPrint()];
document.querySelector('main').append(h('div', {}, heading(), notFound, missingFiles, alerts, sections));
followAddress();
