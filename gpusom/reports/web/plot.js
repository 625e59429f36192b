// What all charts share. A chart is {traces, layout, legend, note}, in Plotly's terms.

const COLOURS = [
  "#1f77b4",
  "#ff7f0e",
  "#2ca02c",
  "#d62728",
  "#9467bd",
  "#8c564b",
  "#e377c2",
  "#7f7f7f",
  "#bcbd22",
  "#17becf",
  "#393b79",
  "#e7ba52",
];
const colourOf = (number) => COLOURS[number % COLOURS.length];
const isNarrow = () => matchMedia("(max-width: 40rem)").matches;

function axisFor(column, log, rows) {
  const title = { text: escaped(column.isMeasure ? `final ${column.title}` : column.title), standoff: 8 };
  if (column.numeric) return numberAxis(title, log);
  const levels = evenChoice(groupsOf(rows, [column]), 30).map(([row]) => row);
  return {
    ...numberAxis(title, false),
    tickvals: levels.map(column.place),
    ticktext: levels.map((row) => escaped(column.text(row))),
  };
}

function numberAxis(title, log) {
  return {
    title,
    type: log ? "log" : "linear",
    automargin: true,
    zeroline: false,
    gridcolor: "#e8ebee",
    exponentformat: "SI",
    minexponent: 4,
    minorloglabels: "complete",
    separatethousands: true,
  };
}

const colourBar = (title) => ({
  orientation: "h",
  thickness: 10,
  ...(isNarrow() ? { lenmode: "pixels", len: 270, x: 0, xanchor: "left" } : { len: 0.5 }), // a wide chart scrolls
  y: 0.999, // at 1, Plotly lifts the axes' titles too, by the height of this one
  yanchor: "bottom",
  outlinewidth: 0,
  title: { text: escaped(title), side: "top" },
});

// A line, over its band. The band is broken wherever there is no interval.
function lineWithBand(x, means, margins, colour, line) {
  const stretches = [[]];
  margins.forEach((margin, k) => (Number.isFinite(margin) ? stretches.at(-1).push(k) : stretches.push([])));
  const outline = (there, back) =>
    stretches.filter((ks) => ks.length).flatMap((ks) => [...ks.map(there), ...ks.map(back).reverse(), null]);
  const band = {
    name: "band",
    x: outline(
      (k) => x[k],
      (k) => x[k],
    ),
    y: outline(
      (k) => means[k] + margins[k],
      (k) => means[k] - margins[k],
    ),
    mode: "none",
    fill: "toself",
    fillcolor: `${colour}24`,
    hoverinfo: "skip",
  };
  return [band, { name: "mean", x, y: means, mode: "lines", line: { color: colour, width: 2 }, ...line }];
}

// `mark(number)` in a trace gives {rows, text} for the mark under the pointer. `onClick` is called with that.
async function draw(name, { traces, layout, legend = [], note }, onClick = () => {}) {
  const chart = byId(`${name}-chart`);
  const swatch = (colour) => element("i", { style: `background: ${colour}` });
  byId(`${name}-legend`).replaceChildren(...legend.map(([colour, text]) => element("li", {}, swatch(colour), text)));
  byId(`${name}-note`).textContent = note;
  chart.hidden = !traces.length;
  if (chart.hidden) return;
  const usual = {
    width: byId(name).clientWidth,
    height: isNarrow() ? 320 : 420,
    margin: { l: 50, r: 12, t: 12, b: 45 },
    font: { family: "system-ui, sans-serif", size: 13, color: "#1c2128" },
    showlegend: false,
    hovermode: "closest",
    dragmode: matchMedia("(hover: none)").matches ? false : "zoom", // a finger scrolls the page
  };
  const plain = traces.map(({ mark, ...trace }) => ({ hoverinfo: mark ? "none" : "skip", ...trace }));
  await Plotly.newPlot(chart, plain, { ...usual, ...layout }, { displayModeBar: false, typesetMath: false });
  const markAt = ({ points: [point] }) => traces[point.curveNumber].mark(point.pointNumber);
  chart.on("plotly_hover", (event) => showTip(markAt(event)?.text, event.event));
  chart.on("plotly_unhover", () => showTip());
  chart.on("plotly_click", (event) => markAt(event) && onClick(markAt(event)));
}

function showTip(text, pointer) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(4, Math.min(pointer.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(4, pointer.clientY - tip.offsetHeight - 14)}px`;
}
