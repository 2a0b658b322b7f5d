#include "analysis/report_table.h"

#include <algorithm>

#include "model/report.h"
#include "support/text.h"

namespace kw {

Result<ReportTable> FindReportTable(const Selection& selection) {
  const RecordInfo* record = &InfoOf<Report>();
  KW_CHECK(TableQuery::Compile(*record, selection));
  // It compiled, so some path ends in the name. The first is the outermost, as in TableQuery.
  const std::vector<std::string> paths = TablePaths(*record);
  const auto is_named = [&](const std::string& path) {
    return ('.' + path).ends_with('.' + selection.table);
  };
  const std::string& path = *std::ranges::find_if(paths, is_named);

  ReportTable table;
  for (const std::string_view name : Split(path, '.')) {
    if (record == &InfoOf<Launch>()) table.is_part_of_launches = true;
    const FieldInfo& field = *record->Find(name);
    table.path.push_back(field.name);
    table.depth = std::max(table.depth, field.depth);
    record = &field.shape.record();
  }
  return table;
}

}  // namespace kw
