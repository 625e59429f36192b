// A heat map of a measure over two keys, with a panel for each value of the others.

const MOST_NUMBERS = 1500;
const LETTER = 7.2; // its width. All lengths here are in pixels.
const COLOUR_BAR = 110; // the room that Plotly wants for it. With less, it squeezes the cells and draws them again.
const RANGES = 20; // into which a key's values are gathered, if the points lie on no grid

// The columns or the rows of a heat map: their names, and which of them a point lies in.
function stripsOf(rows, key, most) {
  const groups = groupsOf(rows, [key]);
  const size = Math.ceil(groups.length / most);
  const stripOf = new Map(groups.map(([row], number) => [key.place(row), Math.floor(number / size)]));
  const names = [];
  for (let first = 0; first < groups.length; first += size) {
    const ends = [groups[first], groups[Math.min(first + size, groups.length) - 1]];
    names.push([...new Set(ends.map(([row]) => escaped(isolated(key.text(row)))))].join(" to "));
  }
  return { names, of: (row) => stripOf.get(key.place(row)), areRanges: size > 1 };
}

function stripAxis(strips, title, domain, anchor, mostTicks) {
  const step = Math.ceil(strips.names.length / mostTicks);
  const tickvals = strips.names.map((_, place) => place).filter((place) => place % step === 0);
  const ticktext = tickvals.map((place) => strips.names[place]);
  return {
    title: { text: escaped(title), standoff: 6 },
    domain,
    anchor,
    tickvals,
    ticktext,
    ticks: "",
    automargin: true,
    showgrid: false,
    zeroline: false,
    fixedrange: true,
  };
}

function heatChart(view) {
  const { rows, measure, x, y } = view;
  const { apart, note } = splitKeys(view, [x, y], data.limits.panels);
  const isSparse = groupsOf(rows, [x]).length * groupsOf(rows, [y]).length > 3 * rows.length + RANGES ** 2;
  const [across, up] = [x, y].map((key) => stripsOf(rows, key, isSparse ? RANGES : rows.length));
  const panels = groupsOf(rows, apart).map((panel) => {
    const cells = up.names.map(() => across.names.map(() => []));
    for (const row of panel) cells[up.of(row)][across.of(row)].push(row);
    return {
      title: settingsOf(panel[0], apart),
      cells,
      means: cells.map((line) => line.map((cell) => summarise(cell, measure).mean)),
    };
  });
  const [low, high] = extent(panels.flatMap((panel) => panel.means.flat()));
  const largest = Math.max(Math.abs(low), Math.abs(high));
  const coarse = largest < 10 ? 2 : largest < 100 ? 1 : 0;
  const decimals = coarse + (high > low && high - low < 5 * 10 ** -coarse);
  const numbered = panels.length * across.names.length * up.names.length <= MOST_NUMBERS;
  const cellWidth = numbered ? LETTER * formatted(-largest, decimals).length + 2 : 0;
  const { layout, placeOf } = arrangePanels(panels.length, across, up, cellWidth, apart.length);
  const traces = panels.map(({ title, cells, means }, number) => {
    const [xaxis, yaxis] = ["x", "y"].map((side) => side + (number ? number + 1 : ""));
    const place = placeOf(number);
    layout[xaxis.replace("x", "xaxis")] = stripAxis(across, x.name, place.x, yaxis, place.ticksAcross);
    layout[yaxis.replace("y", "yaxis")] = {
      ...stripAxis(up, place.isFirst ? y.name : "", place.y, xaxis, place.ticksUp),
      showticklabels: place.isFirst,
    };
    const text = escaped(title).replaceAll(", ", apart.length > 2 ? "<br>" : ", ");
    layout.annotations.push({
      text,
      xref: `${xaxis} domain`,
      yref: `${yaxis} domain`,
      x: 0.5,
      y: 1,
      yanchor: "bottom",
      showarrow: false,
    });
    const numbers = numbered && {
      text: means.map((line) => line.map((mean) => (Number.isNaN(mean) ? "" : formatted(mean, decimals)))),
      texttemplate: "%{text}",
      textfont: { size: 12 },
    };
    const mark = ([line, column]) => (cells[line][column].length ? markOf(cells[line][column], measure) : null);
    return {
      type: "heatmap",
      z: means,
      xaxis,
      yaxis,
      coloraxis: "coloraxis",
      xgap: +numbered,
      ygap: +numbered,
      ...numbers,
      mark,
    };
  });
  layout.annotations = layout.annotations.filter((annotation) => annotation.text);
  layout.coloraxis = { colorscale: "Viridis", colorbar: colourBar(`final ${measure.title}`) };
  const ranges = across.areRanges || up.areRanges ? " The points lie on no grid, so a cell is a range of values." : "";
  return { traces, layout, note: `Point at a cell, or tap it, for its value and interval.${ranges}${note}` };
}

// In as many columns as fit. A chart whose numbers need more room than there is scrolls sideways.
function arrangePanels(count, across, up, cellWidth, keysInTitle) {
  const longest = (strips) => strips.names.reduce((most, name) => Math.max(most, name.length), 0);
  const margin = { l: 36 + LETTER * Math.min(longest(up), 30), r: 8, t: COLOUR_BAR, b: 0 };
  const gap = 20;
  const needed = Math.max(200, cellWidth * across.names.length);
  const width = Math.max(needed, byId("final").clientWidth - margin.l - margin.r);
  const fitting = Math.min(count, Math.floor((width + gap) / (needed + gap)));
  const lines = Math.ceil(count / fitting);
  const columns = Math.ceil(count / lines);
  const panelWidth = (width - gap * (columns - 1)) / columns;
  const rowHeight = count > 1 || up.names.length > 12 ? 26 : 40;
  const unnumberedHeight = count > 1 ? 220 : 440;
  const panelHeight = cellWidth ? up.names.length * rowHeight : unnumberedHeight;
  const ticksAcross = Math.max(2, Math.floor(panelWidth / Math.min(LETTER * longest(across) + 4, cellWidth ? 30 : 70)));
  const areSlanted = LETTER * longest(across) * Math.min(across.names.length, ticksAcross) > panelWidth;
  const above = 8 + 17 * (keysInTitle > 2 ? keysInTitle : Math.min(keysInTitle, 1));
  const below = 54 + (areSlanted ? LETTER * Math.min(longest(across), 30) : 0);
  const pitch = above + panelHeight + below;
  const placeOf = (number) => {
    const left = (number % columns) * (panelWidth + gap);
    const bottom = (lines - 1 - Math.floor(number / columns)) * pitch + below;
    const x = [left, left + panelWidth].map((edge) => Math.min(1, edge / width));
    const y = [bottom, bottom + panelHeight].map((edge) => edge / (lines * pitch));
    return { x, y, isFirst: left === 0, ticksAcross, ticksUp: Math.floor(panelHeight / 20) };
  };
  return {
    placeOf,
    layout: {
      width: width + margin.l + margin.r,
      height: lines * pitch + margin.t,
      margin,
      annotations: [],
      plot_bgcolor: "#f3f5f7",
    },
  };
}
