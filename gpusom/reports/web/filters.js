// The filter's fields. Each is {fields, passes}, where `passes()` gives the test of a row as the fields now stand.

const MOST_TICK_BOXES = 12;

function tickBoxes(key) {
  const boxes = key.levels.map(() => element("input", { type: "checkbox" }));
  const fields = boxes.map((box, place) =>
    element("label", { title: key.levels[place] }, box, element("bdi", {}, key.names[place])),
  );
  const passes = () => {
    const ticked = boxes.map((box) => box.checked);
    return ticked.includes(true) ? (row) => ticked[key.place(row)] : () => true;
  };
  return { fields, passes };
}

function range(column) {
  const bounds = extent(allRows.map(column.value)).map((bound) =>
    Number.isFinite(bound) ? Number(bound.toPrecision(4)) : "",
  );
  const inputs = ["from", "to"].map((end, k) =>
    element("input", { type: "number", step: "any", placeholder: bounds[k], ariaLabel: `${column.name} ${end}` }),
  );
  const passes = () => {
    const [low, high] = inputs.map((input) => input.valueAsNumber);
    return (row) =>
      (Number.isNaN(low) || column.value(row) >= low) && (Number.isNaN(high) || column.value(row) <= high);
  };
  return { fields: [inputs[0], "to", inputs[1]], passes };
}

function search(key) {
  const input = element("input", { type: "search", placeholder: "contains", ariaLabel: `${key.name} contains` });
  const passes = () => {
    const found = key.levels.map((level) => level.toLowerCase().includes(input.value.toLowerCase()));
    return (row) => found[key.place(row)];
  };
  return { fields: [input], passes };
}

const filters = new Map();

// A measure's filter stays in sight while it is in use, whichever measure is chosen.
function showFilters(measure) {
  for (const column of [...sweptKeys, measure].filter((each) => !filters.has(each))) {
    const make = column.levels?.length <= MOST_TICK_BOXES ? tickBoxes : column.numeric ? range : search;
    const { fields, passes } = make(column);
    const fieldset = element("fieldset", {}, element("legend", {}, column.name), ...fields);
    filters.set(column, { fieldset, passes });
    byId("filters").append(fieldset);
  }
  for (const [column, { fieldset }] of filters) {
    fieldset.hidden = column.isMeasure && column !== measure && ![...fieldset.elements].some((input) => input.value);
  }
}

function resetFilters() {
  filters.clear();
  byId("filters").replaceChildren();
}

function filteredRows() {
  const tests = [...filters.values()].map((filter) => filter.passes());
  return allRows.filter((row) => tests.every((test) => test(row)));
}
