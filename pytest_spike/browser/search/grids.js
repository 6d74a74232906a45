// A guide for games in which the player fills a board, and nothing is scored until much of it is in order.

const isRow = row => (Array.isArray(row) || ArrayBuffer.isView(row)) && row.length >= 5 && row.length <= 40;
const isGrid = rows => Array.isArray(rows) && rows.length >= 5 && rows.length <= 60 && rows.every(isRow);

// A way to read each table that the game keeps in a variable, or in a field of one.
function grids() {
  const found = [];
  for (const scope of allScopes()) {
    namesIn(scope).forEach((_, at) => {
      const value = valueOf(scope.read, at);
      if (isGrid(value)) found.push(() => scope.read(at));
      if (!isData(value) || Array.isArray(value)) return;
      for (const key of Object.keys(value).slice(0, 80)) if (isGrid(value[key])) found.push(() => scope.read(at)[key]);
    });
  }
  return found;
}

// One of the game's tables, and a measure of how well it is filled.
class Board {
  constructor(read) {
    this.read = read;
    this.blank = read()[0][2];
  }

  get rows() {
    const rows = valueOf(this.read);
    return isGrid(rows) ? rows : [];
  }

  get filled() {
    return this.rows.reduce((count, row) => count + row.filter(cell => cell !== this.blank).length, 0);
  }

  // Fuller rows and cleared cells count for the board, and each edge between a filled and an empty cell against it.
  order() {
    const { rows, blank } = this;
    let fullness = 0;
    let edges = 0;
    let filled = 0;
    rows.forEach((row, y) => {
      let inRow = 0;
      for (let x = 0; x < row.length; x++) {
        if (row[x] !== blank) {
          inRow++;
          continue;
        }
        const isRoofed = y > 0 && rows[y - 1][x] !== blank;
        edges += (row[x - 1] !== blank) + (row[x + 1] !== blank) + (rows[y + 1]?.[x] !== blank) + 3 * isRoofed;
      }
      fullness += inRow ** 2 / row.length;
      filled += inRow;
    });
    const wasCleared = filled < world.filled && world.filled - filled <= 4 * rows[0]?.length && filled > 0;
    if (wasCleared) world.cleared += world.filled - filled + 4;
    world.filled = filled;
    return Math.round(3 * fullness + 4 * world.cleared - edges);
  }
}

// The board, if the game has one that begins nearly empty and that play fills.
async function findBoard(start, controls) {
  restore(start);
  const boards = grids().map(read => new Board(read)).filter(board => board.filled < 3 * board.rows.length);
  const before = boards.map(board => board.filled);
  for (let tries = 0; boards.length && tries < 40; tries++) {
    const style = new Style(controls);
    for (let move = 0; move < 10; move++) await perform(style.next());
    const grown = boards.find((board, at) => board.filled > before[at] + 6);
    if (grown) return grown;
  }
  return null;
}
