#include "render/occupancy_view.h"

#include "model/occupancy_result.h"
#include "render/kernel_card.h"

namespace kw {
namespace {

// A column for each field. Even an object stays in one cell.
template <typename Record>
Table OneRow(const Record& result) {
  std::vector<Column> columns;
  for (const std::string_view name : InfoOf<Record>().field_names)
    columns.push_back({std::string(name)});
  return Table::Of(std::move(columns), {ToObject(result)});
}

template <typename Record>
Status Write(const Record& result, OutputFormat format, const Selection& selection,
             Output& output) {
  const auto draw = [&](Page& /*page*/) {
    const bool is_markdown = format == OutputFormat::kMarkdown;
    output.Write(is_markdown ? MarkdownTable(OneRow(result))
                             : OccupancyCard(result, Terminal::For(output)));
  };
  const auto csv = [&] { return OneRow(result); };
  return WriteResult(result, {.draw = draw, .csv = csv}, format, selection, output);
}

}  // namespace

Status WriteOccupancy(const Kernel& kernel, OutputFormat format, const Selection& selection,
                      Output& output) {
  if (kernel.is_nvidia()) return Write(NvidiaOccupancyResult{kernel}, format, selection, output);
  return Write(AmdOccupancyResult{kernel}, format, selection, output);
}

}  // namespace kw
