// Lines, dots and curves. A view is {rows, measure, x, y, by, logX, logY}.

const markOf = (rows, ...shown) => ({ rows, text: describe(rows, shown) });
const errorBars = (margins, colour) => ({ array: margins, color: colour, thickness: 1, width: 3 });

// Of the keys that are on no axis: those that get lines or panels, and those that are averaged over.
function splitKeys({ rows, by }, onAxes, most) {
  const others = varyingIn(rows).filter((key) => !onAxes.includes(key));
  const wanted =
    by === "all" ? [...others].sort((one, other) => one.rank - other.rank) : others.filter((key) => key === by);
  const apart = [];
  for (const key of wanted) if (groupsOf(rows, [...apart, key]).length <= most) apart.push(key);
  const averaged = others.filter((key) => !apart.includes(key));
  const note = averaged.length
    ? ` Averaged over ${namesOf(averaged)}: filter to one value of each for single points and their intervals.`
    : "";
  return { apart: others.filter((key) => apart.includes(key)), note };
}

function publishedMarks(rows, measure, place) {
  const known = rows.filter((row) => measure.published?.[row] != null);
  if (!known.length) return [];
  const mark = (k) => ({ rows: [known[k]], text: `${pointName(known[k])}\nPublished: ${measure.published[known[k]]}` });
  const [x, y] = [0, 1].map((side) => known.map((row) => place(row, measure.published[row])[side]));
  return [
    {
      name: "published",
      x,
      y,
      mode: "markers",
      marker: { symbol: "x-thin", size: 10, line: { width: 2, color: "#1c2128" } },
      mark,
    },
  ];
}

function linesChart(view) {
  const { rows, measure, x } = view;
  const { apart, note } = splitKeys(view, [x], data.limits.lines);
  const lines = groupsOf(rows, apart);
  const levels = groupsOf(rows, [x]).map(([row]) => x.value(row));
  const traces = lines.flatMap((line, number) => {
    const groups = new Map(groupsOf(line, [x]).map((group) => [x.value(group[0]), group]));
    const places = x.numeric ? [...groups.keys()] : levels; // a line must not pass over a name that it lacks
    const marks = places.map((place) => summarise(groups.get(place) ?? [], measure));
    const [means, margins] = ["mean", "margin"].map((name) => marks.map((mark) => mark[name]));
    const style = { mode: marks.length <= 40 ? "lines+markers" : "lines", mark: (k) => markOf(marks[k].rows, measure) };
    return lineWithBand(places, means, margins, colourOf(number), style);
  });
  const crosses = publishedMarks(rows, measure, (row, value) => [x.value(row), value]);
  return {
    traces: [...traces, ...crosses],
    layout: { xaxis: axisFor(x, view.logX, rows), yaxis: axisFor(measure, view.logY) },
    legend: apart.length ? lines.map(([row], number) => [colourOf(number), settingsOf(row, apart)]) : [],
    note:
      (note.trim() || "Means, with 95% confidence bands.") + (crosses.length ? " Crosses are published values." : ""),
  };
}

function dotsChart({ rows: all, measure, logX }) {
  const rows = all.slice(0, data.limits.dots);
  const varying = varyingIn(rows);
  const names = rows.map((row) => varying.map((key) => escaped(isolated(key.text(row)))).join(", "));
  const places = rows.map((_, place) => place);
  const dots = {
    name: "mean",
    x: rows.map(measure.value),
    y: places,
    mode: "markers",
    marker: { size: 9, color: COLOURS[0] },
    error_x: errorBars(rows.map(measure.margin), COLOURS[0]),
    mark: (k) => markOf([rows[k]], measure),
  };
  const crosses = publishedMarks(rows, measure, (row, value) => [value, rows.indexOf(row)]);
  const yaxis = { ...numberAxis("", false), tickvals: places, ticktext: names, range: [rows.length - 0.5, -0.5] };
  const some = all.length > rows.length ? ` These are the first ${rows.length} points: filter to see others.` : "";
  return {
    traces: [dots, ...crosses],
    layout: { height: 80 + 32 * rows.length, xaxis: axisFor(measure, logX), yaxis },
    note: `Means with 95% intervals${varying.length ? `, by ${namesOf(varying)}` : ""}.${crosses.length ? " Crosses are published values." : ""}${some}`,
  };
}

function curvesChart(curves, measure, log) {
  const traces = curves.flatMap(({ row, games, means, margins }, number) => {
    const text = (k) => `${pointName(row)}\nAfter ${counted(games[k], "game")}: ${withInterval(means[k], margins[k])}`;
    const style = { mode: games.length > 1 ? "lines" : "markers", mark: (k) => ({ rows: [row], text: text(k) }) };
    return lineWithBand(games, means, margins, colourOf(number), style);
  });
  const yaxis = numberAxis({ text: escaped(measure.title), standoff: 8 }, false);
  const [low, high] = extent(traces.filter((trace) => trace.mark).flatMap((trace) => trace.y));
  if (low >= 0 && high <= 1) yaxis.range = [-0.01, 1.01];
  return {
    traces,
    layout: { xaxis: numberAxis({ text: "games", standoff: 8 }, log), yaxis },
    legend: sweptKeys.length ? curves.map(({ row }, number) => [colourOf(number), pointName(row)]) : [],
  };
}
