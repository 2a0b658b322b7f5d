#include "render/kernel_table.h"

#include <algorithm>
#include <span>

#include "model/kernel_occupancy.h"
#include "model/record_query.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

struct OverviewColumn {
  std::string_view field;
  std::string_view heading;
  int dispensable = 0;
};

constexpr auto kAmdColumns = std::to_array<OverviewColumn>({
    {.field = "vgpr_count", .heading = "VGPR"},
    {.field = "vgprs_allocated", .heading = "alloc", .dispensable = 4},
    {.field = "agpr_count", .heading = "AGPR", .dispensable = 5},
    {.field = "sgpr_count", .heading = "SGPR", .dispensable = 7},
    {.field = "spills", .heading = "spills"},
    {.field = "scratch_bytes", .heading = "scratch", .dispensable = 6},
    {.field = "lds_bytes", .heading = "LDS"},
    {.field = "workgroup_size", .heading = "threads", .dispensable = 4},
    {.field = "occupancy", .heading = "waves"},
    {.field = "occupancy_limiter", .heading = "limiter", .dispensable = 1},
    {.field = "instruction_count", .heading = "instrs", .dispensable = 2},
    {.field = "mfma_count", .heading = "matrix", .dispensable = 3},
});
constexpr auto kNvidiaColumns = std::to_array<OverviewColumn>({
    {.field = "registers_per_thread", .heading = "regs"},
    {.field = "spills", .heading = "spills"},
    {.field = "total_shared_bytes", .heading = "shared"},
    {.field = "tensor_memory_columns", .heading = "tmem", .dispensable = 1},
    {.field = "stack_bytes", .heading = "stack", .dispensable = 6},
    {.field = "workgroup_size", .heading = "threads", .dispensable = 4},
    {.field = "blocks_per_sm", .heading = "blocks", .dispensable = 5},
    {.field = "occupancy_pct", .heading = "occ %"},
    {.field = "occupancy_limiter", .heading = "limiter", .dispensable = 1},
    {.field = "instruction_count", .heading = "instrs", .dispensable = 2},
    {.field = "mfma_count", .heading = "matrix", .dispensable = 3},
});

const KernelField* FieldNamed(std::string_view name) { return (*FindField(name))->In<Kernel>(); }

Tone ToneOf(std::string_view field, const Kernel& kernel) {
  if (field == "index" || field == "file_path") return Tone::kFaint;
  if ((field == "occupancy" && kernel.occupancy == 0) ||
      (field == "occupancy_pct" && kernel.blocks_per_sm == 0))
    return Tone::kBad;
  const bool spills = kernel.vgpr_spills > 0 || kernel.SpillsToMemory();
  return field == "spills" && spills ? Tone::kWarning : Tone::kPlain;
}

// Marks what a bare number would overstate.
Value OverviewCell(const KernelField& field, const Kernel& kernel) {
  if (field.name == "workgroup_size" &&
      kernel.workgroup_size_source == WorkgroupSizeSource::kMaximum)
    return "≤" + Shown(kernel.workgroup_size);
  if (field.name == "instruction_count" && kernel.undecoded_words > 0)
    return "~" + Shown(kernel.instruction_count);
  if (field.name != "mfma_count" && IsLowerBound(field, kernel) && field.Get(kernel).integer())
    return "≥" + Shown(field.Get(kernel));
  if (field.name == "index") return PlainText(kernel.index);
  if (field.name == "kernel_name") return ShortName(kernel.kernel_name);
  if (field.name == "architecture" && Contains(kernel.target_features, "xnack")) {
    return Format("{}:{}", kernel.architecture,
                  kernel.target_features.substr(kernel.target_features.find("xnack")));
  }
  if (field.name == "occupancy_pct" && kernel.is_nvidia() && !kernel.occupancy_pct) {
    const std::optional<KeyedList<double>> by_size = OccupancyByBlockSize(kernel);
    if (!by_size) return {};
    const auto [least, most] =
        std::ranges::minmax(*by_size, {}, &std::pair<std::string, double>::second);
    return Format("{:.0f}–{:.0f}", least.second, most.second);
  }
  return field.Get(kernel);
}

Table Overview(std::vector<const Kernel*> kernels, std::span<const OverviewColumn> usual,
               const FieldList<Kernel>& extra) {
  Table table{.rows = kernels.size()};
  FieldList<Kernel> fields;
  const auto add = [&](const OverviewColumn& column) {
    const KernelField* field = FieldNamed(column.field);
    if (std::ranges::find(fields, field) != fields.end()) return;
    // A column with nothing known in it only takes room.
    if (column.field != "occupancy_pct" && std::ranges::all_of(kernels, [&](const Kernel* kernel) {
          const Value value = field->Get(*kernel);
          return value.is_null() || (column.heading == "tmem" && value == 0);
        }))
      return;
    fields.push_back(field);
    const bool was_asked_for = std::ranges::find(extra, field) != extra.end();
    table.columns.push_back({std::string(column.field), std::string(column.heading), KindOf(*field),
                             was_asked_for ? 0 : column.dispensable});
  };
  add({"index", "#"});
  add({"architecture", "arch"});
  std::ranges::for_each(usual, add);
  for (const KernelField* field : extra) {
    if (!IsOneOf(field->name, {"kernel_name", "demangled_name", "file_path"}) &&
        field->type != FieldType::kObject)
      add({field->name, ""});
  }
  add({"kernel_name", "kernel"});
  std::vector<std::string_view> paths;
  paths.reserve(kernels.size());
  for (const Kernel* kernel : kernels) paths.emplace_back(kernel->file_path);
  if (std::ranges::count(paths, paths.front()) != std::ssize(paths))
    add({.field = "file_path", .heading = "file", .dispensable = 8});

  const size_t root = CommonFolderLength(paths);
  table.tone = [=](size_t row, size_t column) {
    return ToneOf(fields[column]->name, *kernels[row]);
  };
  table.cell = [root, fields, kernels = std::move(kernels)](size_t row, size_t column) {
    return fields[column]->name == "file_path" ? Value(kernels[row]->file_path.substr(root))
                                               : OverviewCell(*fields[column], *kernels[row]);
  };
  return table;
}

}  // namespace

std::vector<Table> OverviewTables(const KernelList& kernels, const FieldList<Kernel>& extra) {
  std::vector<const Kernel*> amd;
  std::vector<const Kernel*> nvidia;
  for (const auto& kernel : kernels) {
    if (kernel->is_nvidia())
      nvidia.push_back(kernel.get());
    else
      amd.push_back(kernel.get());
  }
  std::vector<Table> tables;
  if (!amd.empty()) tables.push_back(Overview(std::move(amd), kAmdColumns, extra));
  if (!nvidia.empty()) tables.push_back(Overview(std::move(nvidia), kNvidiaColumns, extra));
  return tables;
}

}  // namespace kw
