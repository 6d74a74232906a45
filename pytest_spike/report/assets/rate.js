// One game at a time. Everything that comes from the data is added as text, never as markup.
const data = JSON.parse(document.getElementById('data').textContent);
const ui = Object.fromEntries([...document.querySelectorAll('[id]')].map(element => [element.id, element]));
const SETTLING_MS = 300;  // in which the second half of a double click is not an answer to the next game

// Each keeper takes a turn, { by } or { by, name, works, stars, note }, and returns { game, rated, worth }.
const server = {
  async take(turn) {
    const request = { method: 'POST', headers: { 'x-secret': location.hash.slice(1) }, body: JSON.stringify(turn) };
    const response = await fetch('/', request).catch(() => {
      throw new Error('`spike rate` has stopped. Start it again, and open the address that it prints.');
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  },
};

const thisBrowser = {
  key: `spike ratings ${data.id}`,
  answers() {
    return JSON.parse(localStorage.getItem(this.key) ?? '[]');
  },
  take(turn) {
    const answers = this.answers().filter(each => each.name !== turn.name);
    if (typeof turn.works === 'boolean') answers.push(turn);
    localStorage.setItem(this.key, JSON.stringify(answers));
    ui.save.hidden = !answers.length;
    const left = data.games.filter(game => !answers.some(each => each.name === game.name));
    return { game: left[0], rated: answers.length, worth: Math.max(0, Math.min(data.worth, data.games.length) - (data.games.length - left.length)) };
  },
  save() {
    // A spreadsheet would run text that begins like a formula.
    const field = value => `"${`${value ?? ''}`.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
    const line = each => [each.name, each.works ? 'yes' : 'no', rater(), each.stars, each.note].map(field).join(',');
    const text = ['\ufeffrun_id,works,by,stars,note', ...this.answers().map(line), ''].join('\r\n');
    const href = URL.createObjectURL(new Blob([text], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: 'ratings.csv' }).click();
  },
};

const keeper = data.games ? thisBrowser : server;
const given = [];  // the answers of this visit
let game = null, stars = null, isBusy = false, shownAt = 0;

function setStars(number) {
  stars = number;
  [...ui.stars.children].forEach((button, index) => {
    button.textContent = index < stars ? '★' : '☆';
    button.ariaPressed = `${index + 1 === stars}`;
  });
}

const toggleStars = number => setStars(number === stars ? null : number);

function progressOf({ rated, worth }) {
  const sentences = [`You have rated ${rated}.`];
  if (worth) sentences.push(`${worth} more ${worth === 1 ? 'is' : 'are'} worth rating.`);
  else if (game) sentences.push('No more are needed, but you can go on.');
  if (keeper === thisBrowser) sentences.push('When you stop, save your answers and send the file back.');
  return sentences.join(' ');
}

function show(told, draft) {
  game = told.game;
  shownAt = performance.now();
  ui.progress.textContent = progressOf(told);
  ui.brief.textContent = game ? `The brief: ${game.brief}` : 'There is no game left to rate. Thank you.';
  ui.note.value = draft.note ?? '';
  setStars(draft.stars ?? null);
  ui.yes.disabled = ui.no.disabled = !game;
  ui.undo.disabled = !given.length;
  ui.stage.replaceChildren();
  ui.answer.focus();
  if (!game) return;
  const frame = Object.assign(document.createElement('iframe'), { title: 'The game', src: `rate/${game.name}.html` });
  frame.sandbox = 'allow-scripts allow-modals allow-forms allow-pointer-lock';
  ui.stage.append(frame);
}

// The next game is shown only once the turn is stored. `stored` is then called, and may return a draft for it.
async function take(turn, stored = () => {}) {
  if (isBusy) return;
  isBusy = true;
  try {
    const told = await keeper.take(turn);
    ui.problem.hidden = true;
    show(told, stored() ?? {});
  } catch (error) {
    ui.problem.hidden = false;
    ui.problem.textContent = `${turn.name ? 'That was not saved. ' : ''}${error.message}`;
  } finally {
    isBusy = false;
  }
}

function rater() {
  ui.by.value = ui.by.value.trim() || `rater-${Math.random().toString(36).slice(2, 6)}`;
  localStorage.setItem('spike rater', ui.by.value);
  return ui.by.value;
}

function answer(works) {
  if (!game) return;
  const turn = { by: rater(), name: game.name, works, stars, note: ui.note.value.trim() };
  take(turn, () => { given.push(turn); });
}

function undo() {
  const last = given.at(-1);
  if (last) take({ by: last.by, name: last.name, works: null }, () => given.pop());
}

for (const number of [1, 2, 3, 4, 5]) {
  const ariaLabel = number === 1 ? '1 star' : `${number} stars`;
  ui.stars.append(Object.assign(document.createElement('button'), { ariaLabel, onclick: () => toggleStars(number) }));
}
const isSecondClick = event => event.detail > 1 && performance.now() - shownAt < SETTLING_MS;
ui.yes.onclick = event => isSecondClick(event) || answer(true);
ui.no.onclick = event => isSecondClick(event) || answer(false);
ui.undo.onclick = undo;
ui.save.onclick = () => thisBrowser.save();
ui.by.onchange = rater;

addEventListener('keydown', event => {
  const key = event.key.toLowerCase();
  if (event.target instanceof HTMLInputElement) {
    if (['escape', 'enter'].includes(key) && !event.isComposing) ui.answer.focus();
    return;
  }
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === 'y' || key === 'n') answer(key === 'y');
  if (key === 'u') undo();
  if (/^[1-5]$/.test(key)) toggleStars(Number(key));
});

// This is all that a game can ask of the page.
addEventListener('message', event => {
  if (event.data === 'leave the game' && event.source === ui.stage.firstChild?.contentWindow) ui.answer.focus();
});

ui.by.value = localStorage.getItem('spike rater') ?? '';
take({ by: rater() });
