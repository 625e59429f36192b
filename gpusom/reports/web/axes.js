// The controls above the chart of final values: its kind, its axes, and what its panels, lines or colours stand for.

// The column that a select names, or else "all" or "none".
function chosen(id) {
  const { value } = byId(id);
  return value.startsWith(":") ? value.slice(1) : columnNamed(value);
}

function chosenAxes() {
  return { x: chosen("x"), y: chosen("y"), by: chosen("by"), logX: byId("log-x").checked, logY: byId("log-y").checked };
}

function offerUsualAxes(measure) {
  const { x, y, scatter } = data.opening;
  const isScatter = byId("kind").value === "scatter";
  offerAxes(measure, isScatter ? { x: scatter[0], y: measure.name, by: scatter[1] ?? ":none" } : { x, y, by: ":all" });
}

// Fill the selects with what this kind of chart can take. They keep their values where they can.
function offerAxes(measure, { x = byId("x").value, y = byId("y").value, by = byId("by").value } = {}) {
  const kind = byId("kind").value;
  const axes = kind === "scatter" ? [...keys.filter((key) => key.levels.length > 1), ...drawableMeasures] : sweptKeys;
  fillSelect(byId("x"), axes, x);
  const otherAxes = axes.filter((axis) => axis !== chosen("x"));
  fillSelect(byId("y"), otherAxes, y);
  const free = otherAxes.filter((axis) => kind !== "heat" || axis !== chosen("y"));
  const colourings = [{ name: ":none", title: "none" }, ...axes];
  const groupings = [{ name: ":all", title: "all other keys" }, ...free, { name: ":none", title: "none: average" }];
  fillSelect(byId("by"), kind === "scatter" ? colourings : groupings, by);
  byId("by-name").textContent = { heat: "Panels", lines: "Lines", scatter: "Colour" }[kind];

  const across = { lines: chosen("x"), dots: measure, scatter: chosen("x") }[kind];
  const up = { lines: measure, scatter: chosen("y") }[kind];
  const offered = {
    x: kind !== "dots",
    y: kind === "heat" || kind === "scatter",
    by: kind !== "dots" && free.length > 0,
    "log-x": across?.numeric,
    "log-y": up?.numeric,
  };
  for (const [id, isOffered] of Object.entries(offered)) byId(id).parentElement.hidden = !isOffered;
  byId("log-x").checked = across?.log;
  byId("log-y").checked = up?.log;
}
