// A table that sorts and filters any number of rows, by keeping only those in view in the document.

const ROW_PIXELS = 28;  // As in page.css.
const ROWS_DRAWN = 24;
const RULER = Object.assign(document.createElement("canvas").getContext("2d"), { font: getComputedStyle(document.body).font });
let tablesMade = 0;

// `spec` is a field's name, with a leading * for the column that takes the spare width. A column that
// is no field may be "name:heading" or [name, heading].
function columnOf(spec, rows) {
  const [name, label = labelOf(name)] = typeof spec === "string" ? spec.replace("*", "").split(":") : spec;
  const known = rows.find((row) => isKnown(row[name]) && shown(row[name]) !== "");
  if (!known) return null;
  const isWide = typeof spec === "string" && spec.startsWith("*");
  const sample = rows.filter((_, i) => i % Math.ceil(rows.length / 200) === 0);
  const widest = largest([`${label}__ `, ...[known, ...sample].map((row) => shown(row[name], name))]
    .map((text) => RULER.measureText(text.slice(0, 30)).width));
  return { name, label, isWide, isNumber: typeof known[name] === "number", pixels: isWide ? 240 : Math.ceil(20 + 1.04 * widest) };
}

// Every word must hold: a text that the row contains, or a comparison such as spills>0.
function rowTest(query, columns) {
  const tests = query.toLowerCase().replace(/\s*([<>]=?|=)\s*(?=[-\d.])/g, "$1").split(/\s+/).filter(Boolean).map((word) => {
    const [, field, sign, amount] = word.match(/^([^<>=]+)([<>]=?|=)(-?\d*\.?\d+)$/) ?? [];
    const column = columns.find((one) => one.isNumber && [one.name, one.label.toLowerCase().replaceAll(" ", "_")].includes(field));
    if (column) {
      const holds = (value) => sign.includes(value < +amount ? "<" : value > +amount ? ">" : "=");
      return (row) => isKnown(row[column.name]) && holds(row[column.name]);
    }
    const names = [...columns.map((one) => one.name), "kernel_name", "demangled_name"];
    return (row) => names.some((name) => typeof row[name] === "string" && row[name].toLowerCase().includes(word));
  });
  return (row) => tests.every((test) => test(row));
}

class DataTable {
  // `detail` gives what is shown under the table for the chosen row, and `tone` a cell's class.
  constructor(title, rows, specs, { detail, tone, descriptions = {} } = {}) {
    Object.assign(this, { rows, matching: rows, detail, tone, id: `table${++tablesMade}`, chosen: null });
    this.columns = present(specs.map((spec) => columnOf(spec, rows)));
    this.headers = this.columns.map((column) => html("div", { role: "columnheader", class: column.isNumber ? "number" : null },
      html("button", { title: descriptions[column.name] ?? descriptionOf(column.name) ?? column.name, onclick: () => this.sort(column) }, column.label)));
    this.body = html("div", { class: "body", role: "rowgroup" });
    const widths = this.columns.map((column) => `minmax(${column.pixels}px, ${column.isWide ? "30fr" : "1fr"})`).join(" ");
    this.grid = html("div", {
      class: "grid", role: "grid", tabindex: 0, "aria-label": title,
      style: `--columns:${widths};--least:${this.columns.reduce((sum, column) => sum + column.pixels, 0)}px`,
      onscroll: () => this.draw(), onkeydown: (event) => this.move(event),
    }, html("div", { class: "head row", role: "row" }, this.headers), this.body);
    const example = this.columns.findLast((column) => column.isNumber);
    this.input = html("input", { type: "search", "aria-label": `Filter ${title}`, oninput: () => this.filter(),
      placeholder: `Filter by words${example ? `, or as in ${example.name}>0` : ""}` });
    this.count = html("span", { class: "faint", role: "status" });
    this.details = html("div", { class: "details" });
    this.element = html("div", {}, html("div", { class: "tools" }, this.input, this.count), this.grid, this.details);
    this.filter();
  }

  // Unknown values go last in both directions.
  sort(column) {
    const header = this.headers[this.columns.indexOf(column)];
    const before = header.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : column.isNumber) ? -1 : 1;
    for (const other of this.headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    this.rows = [...this.rows].sort(({ [column.name]: a }, { [column.name]: b }) =>
      isKnown(a) && isKnown(b) ? sign * ((a > b) - (a < b)) : isKnown(b) - isKnown(a));
    this.filter();
  }

  filter() {
    this.matching = this.rows.filter(rowTest(this.input.value, this.columns));
    this.count.textContent = `${numberText(this.matching.length)} of ${numberText(this.rows.length)}`;
    this.grid.setAttribute("aria-rowcount", this.matching.length + 1);
    this.body.style.height = `${this.matching.length * ROW_PIXELS}px`;
    this.grid.scrollTop = 0;
    if (this.matching.includes(this.chosen)) this.draw();
    else this.choose(this.matching[0]);
  }

  choose(row) {
    this.chosen = row;
    this.details.replaceChildren(...present([row && this.detail?.(row)]));
    this.draw();
  }

  // Chooses a row wherever it is, and brings it into view.
  reveal(row) {
    if (!this.matching.includes(row)) {
      this.input.value = "";
      this.filter();
    }
    const top = this.matching.indexOf(row) * ROW_PIXELS;
    this.grid.scrollTop = Math.min(top, Math.max(this.grid.scrollTop, top + 2 * ROW_PIXELS - this.grid.clientHeight));
    this.choose(row);
    this.grid.focus();
  }

  move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12, Home: -Infinity, End: Infinity }[event.key];
    if (!step || !this.matching.length) return;
    event.preventDefault();
    this.reveal(this.matching[Math.max(0, Math.min(this.matching.indexOf(this.chosen) + step, this.matching.length - 1))]);
  }

  draw() {
    const first = Math.max(0, Math.floor(this.grid.scrollTop / ROW_PIXELS) - 4);
    this.body.replaceChildren(...this.matching.slice(first, first + ROWS_DRAWN).map((row, i) => html("div", {
      class: "row", role: "row", id: `${this.id}-${first + i}`, style: `top:${(first + i) * ROW_PIXELS}px`,
      "aria-rowindex": first + i + 2, "aria-selected": row === this.chosen,
      onclick: () => row !== this.chosen && this.choose(row),
    }, this.columns.map(({ name, isNumber, isWide }) => {
      const text = shown(row[name], name);
      const classes = present([isNumber && "number", isWide && "name", this.tone?.(row, name)]).join(" ");
      return html("div", { role: "gridcell", class: classes, title: text.length > 24 ? text : null }, text);
    }))));
    this.grid.setAttribute("aria-activedescendant", this.body.querySelector("[aria-selected=true]")?.id ?? "");
  }
}

const table = (title, rows, specs, options) => rows?.length > 0 && new DataTable(title, rows, specs, options).element;
