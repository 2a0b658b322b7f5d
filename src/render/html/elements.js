// Small parts of pages. Text only ever becomes a text node or an attribute, never markup.

const isKnown = (value) => value !== null && value !== undefined;
const present = (parts) => parts.flat(Infinity).filter((part) => part && part !== true);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isKnown(value)) element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const numberText = (value) => (Number.isInteger(value) || Math.abs(value) >= 100 ? WHOLE : ROUNDED).format(value);
const counted = (count, noun, plural = noun + "s") => `${numberText(count)} ${count === 1 ? noun : plural}`;
const fileName = (path) => path?.split("/").pop() ?? "Kernels";

function scaled(value, units) {
  let step = 0;
  while (step + 1 < units.length && Math.abs(value) >= 1000 ** (step + 1)) ++step;
  return `${numberText(value / 1000 ** step)} ${units[step]}`.trim();
}
const timeText = (microseconds) => scaled(microseconds, ["µs", "ms", "s"]);

// A tie goes to the even digit, as on the terminal. toFixed differs from that only at .25.
const shareText = (percent) => `${(Math.abs(percent % 1) === 0.25 ? Math.trunc(percent * 10) / 10 : percent).toFixed(1)}%`;
const bytesText = (bytes) => (Math.abs(bytes) >= 1e6 ? scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]) : numberText(bytes));

// The label, unit and description of each field, from the program's field tables.
const FIELDS = new Map(Object.entries(JSON.parse(document.getElementById("fields").textContent)));

// No table has the names that a page makes itself, or a gate's old.duration_us. They end in their unit.
function unitOf(name) {
  const stated = FIELDS.get(name)?.unit;
  if (stated) return stated;
  if (name.endsWith("_us")) return "µs";
  if (name.endsWith("_ms")) return "ms";
  if (name.endsWith("_pct")) return "%";
  return name.includes("bytes") ? "bytes" : "";
}
const spaced = (name) => name.replaceAll("_", " ");
const labelOf = (name) => FIELDS.get(name)?.label ?? spaced(name.replace(/_(us|ms|pct)$/, ""));
const descriptionOf = (name) => FIELDS.get(name)?.description;

// `name` is the field that `value` is of.
function shown(value, name = "") {
  if (!isKnown(value)) return "-";
  if (Array.isArray(value)) return value.map((item) => shown(item)).join("; ");
  if (typeof value === "object")
    return Object.entries(value).map(([key, item]) => `${key}=${shown(item, key)}`).join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  const unit = unitOf(name);
  if (unit === "µs") return timeText(value);
  if (unit === "ms") return timeText(1000 * value);
  if (unit === "%") return shareText(value);
  if (unit === "bytes") return bytesText(value);
  if (/(flops|params)$/.test(name)) return scaled(value, ["", "k", "M", "G", "T", "P"]);
  return numberText(value);
}

const faint = (...text) => html("p", { class: "faint" }, text);
const card = (title, ...children) => html("div", { class: "card" }, html("h3", {}, title), children);
const cards = (...children) => html("div", { class: "cards" }, children);
const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const notes = (texts) => texts?.map((text) => faint(text));

function heading(title, ...remarks) {
  document.title = `${title} · Kernwright`;
  return html("header", {}, html("h1", {}, title), faint(present(remarks).join(" · ")));
}

// Large figures, each over its label or else over a phrase of `captions` that continues it.
function figures(record, names, captions = {}) {
  return html("div", { class: "figures" }, names.filter((name) => isKnown(record[name])).map((name) =>
    html("div", { title: descriptionOf(name) }, html("b", {}, shown(record[name], name)),
      html("span", { class: "faint" }, captions[name] ?? labelOf(name)))));
}
const captioned = (record, captions) => figures(record, Object.keys(captions), captions);

function facts(record, names, descriptions = {}) {
  return html("dl", {}, names.map((name) => {
    const text = shown(record[name], name);
    return isKnown(record[name]) && text && html("div", { class: text.length > 44 ? "long" : null },
      html("dt", { title: descriptions[name] ?? descriptionOf(name) }, labelOf(name)), html("dd", {}, text));
  }));
}

function findingCard(finding, ...about) {
  return html("div", { class: `card finding ${finding.severity}` },
    html("h3", {}, `${finding.severity}: ${spaced(finding.id)}`), about,
    html("p", {}, finding.message), finding.suggestion && faint("Try: ", finding.suggestion));
}

// A failed gate and unread input come before anything that they might make misleading.
function verdicts({ gate, problems = [] }) {
  const MOST = 10;
  const some = (items, text) => [items.slice(0, MOST).map((item) => html("p", {}, text(item))),
    items.length > MOST && faint(`and ${numberText(items.length - MOST)} more`)];
  return cards(
    gate && html("div", { class: `card finding ${gate.passed ? "better" : "error"}` },
      html("h3", {}, `Gate ${gate.passed ? "passed" : "failed"}: ${gate.expression}`),
      faint(`${numberText(gate.checked)} checked`),
      some([...gate.failed, ...gate.unknown], (entry) => `${entry.kernel_name}: ${shown(entry.values)}`)),
    problems.length && html("div", { class: "card finding error" }, html("h3", {}, "Not read, or not in full"),
      some(problems, (problem) => `${problem.file_path}: ${problem.message}`)));
}
