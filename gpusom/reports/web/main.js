// The controls, and what each of them redraws.

const CHARTS = { heat: heatChart, lines: linesChart, dots: dotsChart, scatter: scatterChart };
const SOME_CURVES = 6; // of many, until the reader chooses

const table = new Table(byId("table"));
const keyColumns = keys.map(keyColumn);
let measure = columnNamed(data.opening.measure);
let rows = allRows; // that pass the filter
let picked = []; // the rows that the reader has chosen
let curveRequests = 0;
let jobsUnderWay = 0;

function showFinal() {
  if (byId("final").hidden) return;
  const view = { rows, measure, ...chosenAxes() };
  const hasValues = rows.some((row) => Number.isFinite(measure.value(row)));
  const nothing = {
    traces: [],
    note: rows.length ? `None of these points has a value of ${measure.name}.` : "No point passes the filter.",
  };
  byId("readout").textContent = "";
  const chart = hasValues ? CHARTS[byId("kind").value](view) : nothing;
  const drawn = byId("kind").value === "scatter" ? [view.x, view.y, view.by] : [measure];
  const partial = [...new Set(drawn)].filter((column) => rows.some((row) => column.leftOut?.[row]));
  if (partial.length) chart.note += ` Runs without a value of ${namesOf(partial)} are left out of its means.`;
  return draw("final", chart, (mark) => {
    byId("readout").textContent = mark.text;
    pick(mark.rows.length > 1 ? evenChoice(mark.rows, data.limits.lines) : [...new Set([...picked, ...mark.rows])]);
    showTable();
  });
}

async function showCurves() {
  if (byId("curves").hidden) return;
  const drawn = hasCurve(measure) ? measure : columnNamed(Object.keys(data.curves.measures)[0]);
  const shown = picked.length ? picked : evenChoice(rows, rows.length > data.limits.lines ? SOME_CURVES : rows.length);
  const notes = [
    drawn !== measure &&
      `${capitalised(measure.title)} was measured only at the end; measures.curves=[${measure.name}] would give its curve. This is ${drawn.title}: ${drawn.meaning}`,
    shown.length ? "Means over the runs, with 95% confidence bands." : "No point passes the filter.",
    !picked.length &&
      shown.length < rows.length &&
      `These are ${shown.length} of ${counted(rows.length, "point")}: click a mark above, or tick a row below, to see any other.`,
  ];
  byId("unpick").hidden = !picked.length;
  const note = notes.filter(Boolean).join(" ");
  const request = ++curveRequests;
  const curves = await Promise.all(shown.map((row) => curveOf(row, drawn)));
  if (request !== curveRequests) return; // the reader has chosen others meanwhile
  return draw("curves", { ...curvesChart(curves, drawn, byId("log-time").checked), note }, (mark) => {
    byId("curves-note").textContent = mark.text;
  });
}

function showTable() {
  const shown = measures.filter((each) => byId("all-measures").checked || each.shown || each === measure);
  const withPublished = (each) => [
    { ...each, title: each.name },
    ...(each.published ? [plainColumn(`published ${each.name}`, each.published)] : []),
  ];
  const groups = [keyColumns, shown.flatMap(withPublished)];
  if (isNarrow() && keyColumns.length > 2) groups.reverse(); // or no measure would be in sight
  const columns = [
    plainColumn("point", data.points),
    ...groups.flat(),
    plainColumn("runs", data.runs, (n) => formatted(n, 0)),
  ];
  const tickBox = (row) => {
    const onchange = (event) => pick(event.target.checked ? [...picked, row] : picked.filter((other) => other !== row));
    return element("input", {
      type: "checkbox",
      checked: picked.includes(row),
      ariaLabel: `Choose point ${data.points[row]}`,
      onchange,
    });
  };
  table.show(columns, rows, tickBox);
  byId("glossary").replaceChildren(
    ...shown.flatMap((each) => [element("dt", {}, each.name), element("dd", {}, each.meaning)]),
  );
}

function showPoint() {
  const row = picked.at(-1) ?? rows[0];
  byId("point").hidden = row === undefined;
  if (row === undefined) return;
  const another = allRows.length > 1 ? " Tick a row, or click a mark, for another." : "";
  byId("point-name").textContent =
    `${pointName(row)}. Final means of ${counted(data.runs[row], "run")}, ± half their 95% intervals.${another}`;
  const line = (each) =>
    element(
      "tr",
      {},
      element("th", {}, each.name),
      element("td", {}, each.text(row)),
      element("td", { className: "note" }, each.meaning),
    );
  byId("point-measures").replaceChildren(...measures.map(line));
}

// Each curve has a colour of its own, so the earliest choices give way.
function pick(some) {
  picked = some.slice(-COLOURS.length);
  if (picked.length < some.length) showTable();
  showPoint();
  const point = data.points[picked.at(-1)];
  if (data.maps.some((maps) => maps.point === point)) {
    byId("map-point").value = point;
    showMaps();
  }
  return whileBusy(showCurves);
}

function showAll() {
  byId("meaning").textContent = measure.meaning;
  byId("filter-count").textContent =
    (rows.length < allRows.length ? `${formatted(rows.length, 0)} of ` : "all ") + counted(allRows.length, "point");
  showFilters(measure);
  showTable();
  showPoint();
  return Promise.all([showFinal(), showCurves()]);
}

// Screen readers, and tests, can tell when the charts are drawn.
async function whileBusy(work) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  jobsUnderWay++;
  await work();
  jobsUnderWay--;
  main.ariaBusy = String(jobsUnderWay > 0);
}

function listen(id, event, action, redraw) {
  byId(id).addEventListener(event, () => {
    action();
    whileBusy(redraw);
  });
}

function chooseMeasure() {
  const before = measure.name;
  measure = chosen("measure");
  const follow = (id) => (byId(id).value === before ? measure.name : byId(id).value);
  if (sweptKeys.length) offerAxes(measure, { x: follow("x"), y: follow("y"), by: follow("by") });
}

function start() {
  const hidden = {
    filter: !sweptKeys.length,
    final: !sweptKeys.length,
    points: allRows.length < 2,
    curves: !Object.keys(data.curves.measures).length,
    maps: !data.maps.length,
  };
  for (const [id, isHidden] of Object.entries(hidden)) byId(id).hidden = isHidden;
  byId("points").hidden &&= !measures.some((each) => each.published);
  if (allRows.length <= data.limits.lines && hasCurve(measure)) byId("final").before(byId("curves"));
  fillSelect(byId("measure"), drawableMeasures, measure.name);
  byId("kind").value = data.opening.kind;
  byId("kind").querySelector("[value=heat]").disabled = sweptKeys.length < 2;
  byId("log-time").checked = data.curves.log;
  if (sweptKeys.length) offerUsualAxes(measure);
  if (data.ranking) showRanking(data.ranking);
  if (data.maps.length) {
    fillSelect(
      byId("map-point"),
      data.maps.map(({ point }) => ({ name: String(point), title: pointName(data.points.indexOf(point)) })),
    );
    byId("map-point").parentElement.hidden = data.allPoints === 1;
    showMaps();
  }
  return showAll();
}

function applyFilters() {
  rows = filteredRows();
}

function resetAndApplyFilters() {
  resetFilters();
  applyFilters();
}

const nothingMore = () => {};
listen("measure", "change", chooseMeasure, showAll);
listen("filters", "change", applyFilters, showAll);
listen("reset", "click", resetAndApplyFilters, showAll);
listen("kind", "change", () => offerUsualAxes(measure), showFinal);
for (const id of ["x", "y"]) listen(id, "change", () => offerAxes(measure), showFinal);
for (const id of ["by", "log-x", "log-y"]) listen(id, "change", nothingMore, showFinal);
listen("log-time", "change", nothingMore, showCurves);
listen("unpick", "click", () => (picked = []), showAll);
listen("all-measures", "change", nothingMore, showTable);
listen("map-point", "change", nothingMore, showMaps);

// A phone also reports a new height whenever it hides its address bar.
let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => {
  if (document.body.clientWidth === drawnWidth) return;
  drawnWidth = document.body.clientWidth;
  if (data.maps.length) showMaps();
  whileBusy(showAll);
});

whileBusy(start);
