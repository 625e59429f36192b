// Numbers and points in words. Users' text reaches the page only as text nodes, or through `escaped`.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fillSelect(select, choices, value) {
  select.replaceChildren(...choices.map((choice) => new Option(choice.title, choice.name)));
  select.value = choices.some((choice) => choice.name === value) ? value : choices[0]?.name;
}

// Plotly reads tags and entities in its labels.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Text that runs from right to left would else carry the numbers beside it along.
const isolated = (text) => (/[\u0590-\u08ff\ufb1d-\ufefc]/.test(text) ? `\u2068${text}\u2069` : text);

function decimalsFor(value) {
  const size = Math.abs(value);
  if (size > 0 && size < 0.01) return Math.min(2 - Math.floor(Math.log10(size)), 12);
  return size < 10 ? 3 : size < 1000 ? 1 : 0;
}

const numberFormats = [];

function formatted(value, decimals = decimalsFor(value)) {
  numberFormats[decimals] ??= new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
  return Number.isNaN(value) ? "none" : numberFormats[decimals].format(value);
}

const counted = (count, noun) => `${formatted(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const namesOf = (columns) => columns.map((column) => column.name).join(", ");

function withMargin(mean, margin) {
  return formatted(mean) + (Number.isNaN(margin) ? "" : ` ± ${formatted(margin, decimalsFor(mean))}`);
}

function withInterval(mean, margin) {
  const [low, high] = [mean - margin, mean + margin].map((bound) => formatted(bound, decimalsFor(mean)));
  return formatted(mean) + (Number.isNaN(margin) ? "" : `, 95% interval ${low} to ${high}`);
}

// A mean is over the runs that have a value, such as those that reached consensus.
function ofSomeRuns(row, measure) {
  const leftOut = measure.leftOut?.[row];
  return leftOut ? ` (${formatted(data.runs[row] - leftOut, 0)} of ${counted(data.runs[row], "run")})` : "";
}

const settingsOf = (row, shown = sweptKeys) => shown.map((key) => `${key.short}=${isolated(key.text(row))}`).join(", ");
const pointName = (row) => `Point ${data.points[row]}` + (sweptKeys.length ? `: ${settingsOf(row)}` : "");

// What a mark on a chart stands for: one point, or the mean of several.
function describe(rows, shownMeasures) {
  const values = shownMeasures.map((measure) => {
    const { values, mean, margin } = summarise(rows, measure);
    const range =
      values.length > 1
        ? `, ranging from ${extent(values)
            .map((v) => formatted(v))
            .join(" to ")}`
        : "";
    const ofSomePoints = values.length && values.length < rows.length ? ` (${values.length} of these points)` : "";
    const some = rows.length === 1 ? ofSomeRuns(rows[0], measure) : ofSomePoints;
    return `${capitalised(measure.title)}: ${withInterval(mean, margin)}${range}${some}`;
  });
  if (rows.length === 1) return [`${pointName(rows[0])} (${counted(data.runs[rows[0]], "run")})`, ...values].join("\n");
  const varying = varyingIn(rows);
  const shared = settingsOf(
    rows[0],
    sweptKeys.filter((key) => !varying.includes(key)),
  );
  return [`Mean of ${counted(rows.length, "point")}${shared && ` with ${shared}`}`, ...values].join("\n");
}
