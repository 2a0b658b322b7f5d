#include "render/target_view.h"

#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

// "8 × AMD Instinct MI300X (gfx942)"
std::string GpusText(const TargetProbe& probe) {
  if (probe.gpus.empty()) return "none";
  const std::string name = TextOr(probe.gpus.front().name, NameOf(probe.vendor));
  return Format("{} × {} ({})", probe.gpus.size(), name, probe.architecture);
}

void DrawProbe(const TargetProbe& probe, Page& page) {
  page.Title(probe.name, Format("{} · {}", NameOf(probe.type), probe.host));
  page.Space();
  page.Fact("GPUs", GpusText(probe));
  page.Fact("Python", Format("{} at {}", probe.python, probe.python_path));
  page.Fact("PyTorch", Shown(TextOrNull(probe.torch)));
  std::vector<std::string> programs;
  for (const auto& [name, path] : ToObject(probe.programs)) {
    if (!path.is_null()) programs.push_back(name);
  }
  page.Fact("Programs", programs.empty() ? "none" : Join(programs, ", "));
  std::string_view label = "Missing";
  for (const std::string& lack : probe.missing) {
    page.Fact(label, lack, Tone::kWarning);
    label = "";
  }
}

void DrawSettings(const Value::Object& settings, Page& page) {
  Value::List rows;
  rows.reserve(settings.size());
  for (const auto& [key, value] : settings)
    rows.emplace_back(Value::Object{{"key", key}, {"value", PlainText(value)}});
  page.Add(Table::Of({{.name = "key"}, {.name = "value", .kind = Column::Kind::kProse}}, rows));
}

// One row, with a column for each plain value that the file sets.
Table SettingsRow(const Value::Object& settings) {
  std::vector<Column> columns;
  for (const auto& [key, value] : settings) {
    if (!value.is_list() && !value.is_object()) columns.push_back({.name = key});
  }
  return Table::Of(std::move(columns), {Value(settings)});
}

}  // namespace

void DrawTargets(const TargetSummaries& summaries, Page& page) {
  if (summaries.targets.empty())
    return page.Paragraph(
        "No target is set up, so everything runs here. See `kernwright target add --help`.");
  Value::List rows;
  rows.reserve(summaries.targets.size());
  for (const TargetSummary& target : summaries.targets) {
    rows.emplace_back(Value::Object{{"name", target.name},
                                    {"type", NameOf(target.type)},
                                    {"gpu_type", TextOrNull(target.gpu_type)},
                                    {"ssh_target", TextOrNull(target.ssh_target)},
                                    {"note", target.is_default ? "the default" : target.message}});
  }
  page.Add(Table::Of({{.name = "name"},
                      {.name = "type"},
                      {.name = "gpu_type", .heading = "GPU"},
                      {.name = "ssh_target", .heading = "address"},
                      {.name = "note"}},
                     std::move(rows)));
}

void DrawCleanup(const TargetCleanup& cleanup, Page& page) {
  if (cleanup.machines.empty()) return page.Paragraph("No rented machine is left behind.");
  page.Add(PlainFieldsTable(cleanup.machines));
}

ResultViews ProbeViews(const TargetProbe& probe) {
  return {.draw = [&probe](Page& page) { DrawProbe(probe, page); },
          .csv = [&probe] { return PlainFieldsTable(std::vector{probe}); }};
}

ResultViews SettingsViews(const Value::Object& settings) {
  return {.draw = [&settings](Page& page) { DrawSettings(settings, page); },
          .csv = [&settings] { return SettingsRow(settings); }};
}

}  // namespace kw
