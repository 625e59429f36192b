// A table that sorts all of its rows, and shows a page of them. A column is {name, title, value, text, meaning}.

const PAGE = 25;

class Table {
  sortedBy = null;
  direction = 1;
  page = 0;

  constructor(place) {
    this.place = place;
  }

  // `lead(row)` makes what stands before a row's cells.
  show(columns, rows, lead) {
    if (rows !== this.rows) this.page = 0;
    Object.assign(this, { columns, rows, lead });
    this.render();
  }

  sorted() {
    const column = this.columns.find((each) => each.title === this.sortedBy);
    if (!column) return this.rows;
    const missing = (row) => Number.isNaN(column.value(row));
    const known = this.rows.filter((row) => !missing(row));
    known.sort((one, other) => this.direction * (column.value(one) - column.value(other)) || 0);
    return [...known, ...this.rows.filter(missing)];
  }

  heading(column) {
    const isSorted = column.title === this.sortedBy;
    const onclick = () => {
      this.direction = isSorted ? -this.direction : column.isMeasure ? -1 : 1;
      this.sortedBy = column.title;
      this.page = 0;
      this.render();
      this.place.querySelector("[aria-sort] button").focus({ preventScroll: true });
    };
    const heading = element(
      "th",
      {},
      element("button", { title: column.meaning ?? "", onclick }, column.heading ?? column.name),
    );
    if (isSorted) heading.ariaSort = this.direction > 0 ? "ascending" : "descending";
    return heading;
  }

  pager() {
    const last = Math.ceil(this.rows.length / PAGE) - 1;
    const button = (text, page) => {
      const onclick = () => {
        this.page = page;
        this.render();
      };
      return element("button", { onclick, disabled: page === this.page || page < 0 || page > last }, text);
    };
    const [from, to] = [this.page * PAGE + 1, Math.min((this.page + 1) * PAGE, this.rows.length)].map((n) =>
      formatted(n, 0),
    );
    const where = element("span", { className: "note" }, `${from} to ${to} of ${counted(this.rows.length, "row")}`);
    const buttons = [
      button("First", 0),
      button("Previous", this.page - 1),
      button("Next", this.page + 1),
      button("Last", last),
    ];
    return element("div", { className: "controls", hidden: last < 1 }, ...buttons, where);
  }

  render() {
    const cell = (text) => element("td", { className: text.length > 30 ? "long" : "" }, text);
    const line = (row) => {
      const lead = this.lead ? [element("td", {}, this.lead(row))] : [];
      return element("tr", {}, ...lead, ...this.columns.map((column) => cell(column.text(row))));
    };
    const head = element(
      "tr",
      {},
      ...(this.lead ? [element("th")] : []),
      ...this.columns.map((column) => this.heading(column)),
    );
    const body = element(
      "tbody",
      {},
      ...this.sorted()
        .slice(this.page * PAGE, (this.page + 1) * PAGE)
        .map(line),
    );
    const frame = element("div", { className: "wide" }, element("table", {}, element("thead", {}, head), body));
    const scrolled = this.place.firstChild?.scrollLeft ?? 0;
    this.place.replaceChildren(frame, this.pager());
    frame.scrollLeft = scrolled;
  }
}

function plainColumn(name, values, text = String) {
  return {
    name,
    title: name,
    value: (row) => values[row] ?? NaN,
    text: (row) => (values[row] === null ? "" : text(values[row])),
  };
}

// A key's text is given in full, and sorts by the alphabet.
function keyColumn(key) {
  const heading = key.name.replaceAll(".", ".\u200b"); // it may break there
  if (key.numeric) return { ...key, heading };
  const collator = new Intl.Collator("en", { numeric: true });
  const ranks = new Map([...key.levels].sort(collator.compare).map((level, rank) => [level, rank]));
  const text = (row) => key.levels[key.places[row]];
  return { ...key, heading, text, value: (row) => ranks.get(text(row)) };
}

function showRanking({ count, columns }) {
  const column = (each) => (each.levels ? keyColumn(asKey(each)) : plainColumn(each.name, each.values, formatted));
  new Table(byId("ranking")).show(columns.map(column), [...Array(count).keys()]);
}
