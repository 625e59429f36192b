// A dot for each point. Its axes and its colour are keys or measures.

const MOST_BARS = 64; // more would hide the dots
const MOST_MARKERS = 2000; // Plotly makes an element for each, which is slow
const UNNAMED = "#c9ced4"; // for the values that get no colour of their own
const LAYERS = 8; // so that no colour lies on top of all others
// prettier-ignore
const VIRIDIS = ["#440154", "#482878", "#3e4989", "#31688e", "#26828e", "#1f9e89", "#35b779", "#6ece58", "#b5de2b", "#fde725"];

function scatterChart({ rows, x, y, by, logX, logY }) {
  const shown = [...new Set([y, x, by])].filter((column) => column.isMeasure);
  const isCategory = by !== "none" && !by.numeric;
  const marker = { size: Math.max(3.5, Math.min(9, 140 / Math.sqrt(rows.length))), color: COLOURS[0] };
  const levels = isCategory ? groupsOf(rows, [by]).map(([row]) => row) : [];
  const named = levels.slice(0, COLOURS.length);
  const colours = new Map(named.map((row, number) => [by.place(row), COLOURS[number]]));
  if (isCategory) marker.color = rows.map((row) => colours.get(by.place(row)) ?? UNNAMED);
  if (by.numeric)
    Object.assign(marker, { color: rows.map(by.value), colorscale: "Viridis", colorbar: colourBar(by.title) });
  const bars = (column) =>
    column.isMeasure && rows.length <= MOST_BARS ? errorBars(rows.map(column.margin), "#b6bec7") : {};
  const dots = {
    name: "mean",
    x: rows.map(x.value),
    y: rows.map(y.value),
    mode: "markers",
    marker,
    error_x: bars(x),
    error_y: bars(y),
    mark: (k) => markOf([rows[k]], ...shown),
  };
  const { traces, shapes } = rows.length > MOST_MARKERS ? asPaths(dots, logX, logY) : { traces: [dots] };
  const legend = named.map((row, number) => [COLOURS[number], settingsOf(row, [by])]);
  if (levels.length > named.length) legend.push([UNNAMED, counted(levels.length - named.length, "other value")]);
  const meanings = shown.map((measure) => `${capitalised(measure.title)}: ${measure.meaning}`);
  return {
    traces,
    layout: { height: isNarrow() ? 380 : 500, xaxis: axisFor(x, logX, rows), yaxis: axisFor(y, logY, rows), shapes },
    legend,
    note: ["A dot for each point.", ...meanings].join(" "),
  };
}

// Many dots as a few paths, whose strokes have no length and round ends. The trace stays, unseen, for the pointer.
function asPaths(dots, logX, logY) {
  const { x, y, marker } = dots;
  const [low, high] = marker.colorscale ? extent(marker.color) : [];
  const shade = (value) => VIRIDIS[Math.round(((value - low) / (high - low || 1)) * (VIRIDIS.length - 1))] ?? "#999";
  const colourAt = (k) =>
    marker.colorscale ? shade(marker.color[k]) : Array.isArray(marker.color) ? marker.color[k] : marker.color;
  const fits = (value, log) => Number.isFinite(value) && (!log || value > 0);
  const drawn = [...x.keys()].filter((k) => fits(x[k], logX) && fits(y[k], logY));
  const layers = Array.from({ length: LAYERS }, () => ({}));
  for (const k of drawn) {
    const paths = layers[Math.floor((k * LAYERS) / x.length)];
    paths[colourAt(k)] = `${paths[colourAt(k)] ?? ""}M${x[k]},${y[k]}H${x[k]}`;
  }
  const shapes = layers
    .flatMap(Object.entries)
    .map(([color, path]) => ({ type: "path", path, layer: "between", line: { color, width: marker.size } }));
  // Two unseen markers carry the colour bar, and keep the outermost dots clear of the edges.
  const corners = {
    x: extent(drawn.map((k) => x[k])),
    y: extent(drawn.map((k) => y[k])),
    mode: "markers",
    marker: { ...marker, color: marker.colorscale && [low, high], opacity: 0 },
  };
  return { traces: [{ ...dots, mode: "none", marker: {} }, corners], shapes };
}
