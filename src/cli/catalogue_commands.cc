// `metrics` and `gpus`, which print what the program knows.
#include <algorithm>

#include "cli/commands.h"
#include "hardware/amd_targets.h"
#include "hardware/gpus.h"
#include "hardware/nvidia_occupancy.h"
#include "kernels/findings.h"
#include "profile/diagnosis.h"
#include "support/objects.h"
#include "timeline/findings.h"

namespace kw {
namespace {

using enum Column::Kind;
using Object = Value::Object;

struct Section {
  std::string name;
  std::string title;
  Table table;
};

template <typename Record>
Table FieldsTable(std::span<const Field<Record>> fields) {
  Value::List rows;
  for (const Field<Record>& field : fields) {
    std::string description(field.description);
    for (const FieldAlias& alias : KernelFieldAliases()) {
      if (std::is_same_v<Record, Kernel> && alias.name == field.name)
        description += Format(" Also called {}.", alias.alias);
    }
    rows.emplace_back(Object{{"name", field.name},
                             {"type", NameOf(field.type)},
                             {"unit", TextOrNull(field.unit)},
                             {"origin", NameOf(field.origin)},
                             {"deep", field.depth > Depth::kCounts},
                             {"description", description}});
  }
  return Table::Of({{"name"},
                    {"type", "", kText, 4},
                    {"unit", "", kText, 3},
                    {"origin", "", kText, 1},
                    {"deep", "", kText, 2},
                    {"description", "", kProse}},
                   rows);
}

Table FindingsTable() {
  Value::List rows;
  for (const FindingRule& rule : FindingRules())
    rows.emplace_back(Object{{"id", rule.id},
                             {"about", "kernel"},
                             {"deep", rule.needs_flow},
                             {"description", rule.description}});
  for (const auto& [about, kinds] :
       {std::pair{"launch", LaunchFindingKinds()}, {"timeline", TimelineFindingKinds()}}) {
    for (const FindingInfo& kind : kinds)
      rows.emplace_back(Object{
          {"id", kind.id}, {"about", about}, {"deep", false}, {"description", kind.description}});
  }
  return Table::Of({{"id"}, {"about"}, {"deep"}, {"description", "", kProse}}, rows);
}

// People get the main figures, and programs all of them.
Table GpusTable(const std::vector<Gpu>& gpus, OutputFormat format) {
  Value::List rows;
  for (const Gpu& gpu : gpus) {
    Object row{{"name", gpu.name},
               {"vendor", SmNumber(gpu.architecture) ? "nvidia" : "amd"},
               {"architecture", gpu.architecture},
               {"compute_units", gpu.compute_units}};
    for (const GpuFigure& figure : GpuFigures())
      row.push_back({std::string(figure.name), gpu.*figure.member});
    row.insert(row.end(), {{"link", TextOrNull(gpu.link)}, {"source", gpu.source}});
    rows.emplace_back(std::move(row));
  }
  std::vector<Column> columns{{"name"},
                              {"architecture", "arch"},
                              {"compute_units", "CUs/SMs", kNumber},
                              {"memory_gb", "GB", kNumber},
                              {"memory_bandwidth_gb_s", "GB/s", kNumber},
                              {"fp16_tflops", "fp16", kNumber},
                              {"fp8_tflops", "fp8", kNumber},
                              {"fp4_tflops", "fp4", kNumber},
                              {"link_gb_s", "link GB/s", kNumber, 1}};
  if (format == OutputFormat::kJson || format == OutputFormat::kCsv) {
    columns.clear();
    for (const Value::Member& member : rows.front().object()) columns.push_back({member.key});
  }
  return Table::Of(columns, rows);
}

Table ArchitecturesTable() {
  Value::List rows;
  for (const AmdTarget& target : AmdTargets()) {
    Object row{{"name", target.name},
               {"vendor", "amd"},
               {"family", target.family->name},
               {"wave_size", target.family->native_wave_size()}};
    if (const AmdLimits* limits = target.limits) {
      row.insert(row.end(), {{"waves_per_simd", limits->wave_slots},
                             {"registers_per_lane",
                              limits->vgpr_file * 64 / target.family->native_wave_size()},
                             {"lds_bytes_per_cu", limits->lds_bytes_per_cu},
                             {"lds_bytes_per_workgroup", limits->lds_bytes_per_workgroup},
                             {"lds_granule_bytes", limits->lds_granule_bytes},
                             {"source", limits->source}});
    }
    rows.emplace_back(std::move(row));
  }
  for (const NvidiaTarget& target : NvidiaTargets()) {
    rows.emplace_back(Object{{"name", target.name()},
                             {"vendor", "nvidia"},
                             {"family", target.family},
                             {"wave_size", kWarpSize},
                             {"waves_per_simd", target.warps_per_sm / 4},
                             {"registers_per_lane", kRegistersPerSm / 4 / kWarpSize},
                             {"lds_bytes_per_cu", target.shared_kib_per_sm * 1024},
                             {"lds_bytes_per_workgroup", target.shared_bytes_per_block()},
                             {"lds_granule_bytes", target.shared_granule_bytes()},
                             {"source", "CUDA 13 cuda_occupancy.h; NVIDIA/cccl arch_traits.h"}});
  }
  return Table::Of({{"name"},
                    {"vendor", "", kText, 3},
                    {"family"},
                    {"wave_size", "lanes", kNumber},
                    {"waves_per_simd", "waves", kNumber},
                    {"registers_per_lane", "registers", kNumber},
                    {"lds_bytes_per_cu", "LDS/shared", kNumber},
                    {"lds_bytes_per_workgroup", "per group", kNumber},
                    {"lds_granule_bytes", "granule", kNumber, 1},
                    {"source", "", kName, 2}},
                   rows);
}

Result<Outcome> Print(std::vector<Section> sections, const CatalogueArguments& arguments) {
  std::erase_if(sections, [&](const Section& section) {
    return !arguments.table.empty() && section.name != arguments.table;
  });
  KW_TRY(Output output, Output::Open(arguments.output.path));
  const OutputFormat format = arguments.output.format;
  if (format == OutputFormat::kJson) {
    JsonDocument document(output);
    for (const Section& section : sections) document.AddRecords(section.name, section.table);
    document.End();
  } else if (format == OutputFormat::kCsv) {
    WriteCsv(sections.front().table, output);
  } else {
    const Terminal terminal = Terminal::For(output);
    for (const Section& section : sections) {
      if (&section != &sections.front()) output.Write("\n");
      output.Write(format == OutputFormat::kMarkdown
                       ? Format("## {}\n\n{}", section.title, MarkdownTable(section.table))
                       : Format("{}\n\n{}", terminal.Paint(Tone::kStrong, section.title),
                                TextTable(section.table, terminal)));
    }
  }
  KW_CHECK(output.Commit());
  return Outcome::kDone;
}

}  // namespace

Result<Outcome> RunMetrics(const CatalogueArguments& arguments) {
  return Print(
      {{"fields", "Compiled kernels", FieldsTable(Kernel::Fields().fields)},
       {"launch_fields", "Profiled launches", FieldsTable(Launch::Fields().fields)},
       {"timeline_fields", "Traces", FieldsTable(Timeline::Fields().fields)},
       {"traced_kernel_fields", "Traced kernels", FieldsTable(TimedKernel::Fields().fields)},
       {"findings", "Findings", FindingsTable()}},
      arguments);
}

Result<Outcome> RunGpus(const CatalogueArguments& arguments) {
  KW_TRY(const std::vector<Gpu> gpus, LoadGpus());
  return Print(
      {{"gpus", "GPUs, with dense peaks in TFLOPS", GpusTable(gpus, arguments.output.format)},
       {"architectures", "Architectures", ArchitecturesTable()}},
      arguments);
}

}  // namespace kw
