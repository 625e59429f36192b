// The result's tables, as page_data.py packs them. A row is a point, and a column is a key or a measure.

const data = JSON.parse(document.getElementById("data").textContent);
const allRows = data.points.map((_, row) => row);

async function unpack(base64, Type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(inflated).arrayBuffer());
}

// `place(row)` counts a key's different values, and `value(row)` is where the row lies on an axis.
function asKey(key) {
  const place = (row) => key.places[row];
  const value = key.numeric ? (row) => Number(key.levels[place(row)]) : place;
  return { ...key, title: key.name, place, value, text: (row) => key.names[place(row)] };
}

const keys = data.keys.map(asKey);
const sweptKeys = keys.filter((key) => key.swept && key.levels.length > 1);

async function asMeasure(measure) {
  const means = await unpack(measure.means, Float64Array);
  const margins = await unpack(measure.margins, Float32Array);
  const text = (row) =>
    measure.isLabel ? formatted(means[row], 0) : withMargin(means[row], margins[row]) + ofSomeRuns(row, measure);
  return {
    ...measure,
    isMeasure: true,
    numeric: true,
    value: (row) => means[row],
    margin: (row) => margins[row],
    text,
  };
}

const measures = await Promise.all(data.measures.map(asMeasure));
const drawableMeasures = measures.filter((measure) => !measure.isLabel);
const columnNamed = (name) => [...keys, ...measures].find((column) => column.name === name);

const hasCurve = (measure) => Object.hasOwn(data.curves.measures, measure.name);

// A block holds its points' means, and then their margins.
async function curveOf(row, measure) {
  const { block, starts, times, timesOf } = data.curves;
  const numbers = await unpack(data.curves.measures[measure.name][Math.floor(row / block)], Float32Array);
  const games = times[timesOf[row]];
  const start = starts[row] - starts[row - (row % block)];
  const from = (first) => [...numbers.subarray(first, first + games.length)];
  return { row, games, means: from(start), margins: from(start + numbers.length / 2) };
}

// The mean over some points. Only a single point has an interval: points share their seeds, so theirs do not add up.
function summarise(rows, measure) {
  const values = rows.map(measure.value).filter((value) => !Number.isNaN(value));
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return { rows, values, mean, margin: rows.length === 1 ? measure.margin(rows[0]) : NaN };
}

// The rows that agree in all of these keys, in the order of the keys' values.
function groupsOf(rows, by) {
  const groups = new Map();
  for (const row of rows) {
    const name = by.map((key) => key.place(row)).join();
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(row);
  }
  const compare = (one, other) => by.map((key) => key.place(one[0]) - key.place(other[0])).find(Boolean) ?? 0;
  return [...groups.values()].sort(compare);
}

const varyingIn = (rows) => sweptKeys.filter((key) => rows.some((row) => key.place(row) !== key.place(rows[0])));

function evenChoice(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, k) => items[Math.round((k * (items.length - 1)) / (most - 1))]);
}

function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [finite.reduce((a, b) => Math.min(a, b), Infinity), finite.reduce((a, b) => Math.max(a, b), -Infinity)];
}
