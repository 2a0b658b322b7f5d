// The page of `emulate`, from its JSON.

const VERDICTS = {
  passed: ["better", "Passed: no errors"],
  failed: ["error", "Failed"],
  not_emulated: ["warning", "No verdict: it needs something that is not emulated"],
  stopped: ["warning", "Stopped: a wave reached the limit on its instructions"],
};
const COUNT_COLUMNS = ["lds_cycles:LDS", "fewest_lds_cycles:fewest", "cache_lines:lines", "fewest_cache_lines:fewest", "finding_ids:findings"];
const COUNT_FACTS = ["source", "inlined_from", "function", "executions_pct", "active_lanes", "worst_conflict_ways", "lds_conflict_cycles", "excess_cache_lines"];
const hexText = (address) => `0x${address.toString(16).padStart(4, "0")}`;
const sizeText = (size) => size.slice(0, Math.max(1, size.findLastIndex((extent) => extent > 1) + 1)).join("×");

// A faulty row has its severity's colour, and one that never ran is faint.
function countsTable(title, rows, specs, moreAbout) {
  const tone = (row, name) => present([row.severity, !row.executions && "faint", name === "executions" && row.is_hot && "hot"]).join(" ");
  const detail = (row) => card(html("code", {}, row.instruction ?? row.text ?? row.line ?? "No source line"), facts(row, COUNT_FACTS), moreAbout?.(row));
  return new DataTable(title, rows, [...specs, "executions", ...COUNT_COLUMNS], { tone, detail });
}

function emulatedFinding(finding, lines, reveal) {
  const { evidence } = finding;
  const place = (address, instruction, source) => [html("button", { class: "link", onclick: () => reveal(address) }, `${hexText(address)}  ${instruction}`),
    source && ` at ${fileName(source)}`];
  const text = lines.find((line) => line.source && line.source === finding.source)?.text;
  const element = findingCard(finding, text && html("p", {}, html("code", {}, text)));
  element.append(...present([
    isKnown(evidence.address) && faint(place(evidence.address, evidence.instruction, evidence.inlined_from)),
    isKnown(evidence.wave) && faint(`${evidence.count > 1 ? `${numberText(evidence.count)} times, first in` : "In"} ${isKnown(evidence.lane) ? `lane ${evidence.lane} of ` : ""}`,
      `wave ${evidence.wave} of workgroup (${evidence.workgroup.join(", ")})`),
    isKnown(evidence.other_address) && faint("The other party: ", place(evidence.other_address, evidence.other_instruction, evidence.other_source),
      `, in wave ${evidence.other_wave}`)]));
  return element;
}

function emulationPage(data) {
  const MOST_CARDS = 30;
  const MOST_BARS = 8;
  const placed = (row) => ({ ...row, line: row.source && fileName(row.source) });
  const lines = (data.lines ?? []).map(placed);
  const instructions = (data.instructions ?? []).map((row) => ({ ...placed(row), offset: hexText(row.address) }));
  const listing = countsTable("Listing", instructions, ["offset:address", "line:source", "*instruction"]);
  const reveal = (address) => instructions.length && listing.reveal(instructions.find((row) => row.address === address) ?? instructions[0]);
  // The listing opens at the worst finding, or else at the hot code. It can scroll only once it is on the page.
  const first = instructions.find((row) => row.address === data.findings[0]?.evidence.address) ?? instructions.find((row) => row.is_hot);
  if (first) queueMicrotask(() => {
    listing.grid.scrollTop = (instructions.indexOf(first) - 3) * ROW_PIXELS;
    listing.choose(first);
  });
  const byLine = countsTable("Source lines", lines, ["line:source", "*text"], (line) => instructions.length && faint(html("button", { class: "link",
    onclick: () => reveal(instructions.find((row) => row.source === line.source)?.address) }, counted(line.instructions, "instruction"))));
  const worst = (title, name, index) => {
    const rows = (lines.length ? lines : instructions).filter((row) => row[name] > 0).sort((a, b) => b[name] - a[name]).slice(0, MOST_BARS);
    return rows.length && card(title, bars(rows.map((row) =>
      ({ name: row.line ?? row.offset ?? "no line", amount: row[name], text: numberText(row[name]), colour: colour(index) }))));
  };
  const [tone, verdict] = data.verdict === "passed" && !data.checks.length ? ["warning", "Ran to the end, with no checks"] : VERDICTS[data.verdict];
  return [heading(data.kernel_name.slice(0, 100), fileName(data.file_path), data.architecture, `grid ${sizeText(data.grid)}`,
    `${sizeText(data.workgroup_size)} threads`, `wave${data.wave_size}`),
  cards(html("div", { class: `card finding ${tone}` }, html("h3", {}, verdict),
    html("p", {}, `${numberText(data.ended_workgroups)} of ${counted(data.workgroups, "workgroup")} ran to the end.`),
    data.checks.length && faint(`Checked, for these arguments only: ${data.checks.map(spaced).join(", ")}.`))),
  captioned(data, { executions: "wave instructions", lds_cycles: "LDS cycles", lds_conflict_cycles: "of them are bank conflicts",
    cache_lines: "cache lines touched", fewest_cache_lines: "would do" }), notes(data.notes),
  data.findings.length && section("Findings", cards(data.findings.slice(0, MOST_CARDS).map((finding) => emulatedFinding(finding, lines, reveal))),
    data.findings.length > MOST_CARDS && faint(`And ${numberText(data.findings.length - MOST_CARDS)} more, which the listing marks.`)),
  cards(worst("Most executed", "executions", 0), worst("Cycles lost to bank conflicts", "lds_conflict_cycles", 1),
    worst("Cache lines beyond the fewest", "excess_cache_lines", 3)),
  lines.length && section("By source line", byLine.element), instructions.length && section("Listing", listing.element)];
}
