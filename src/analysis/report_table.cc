#include "analysis/report_table.h"

#include <algorithm>

#include "model/report.h"
#include "support/text.h"

namespace kw {

Result<ReportTable> FindReportTable(const Selection& selection) {
  const RecordInfo* record = &InfoOf<Report>();
  KW_CHECK(TableQuery::Compile(*record, selection));
  KW_TRY(const std::string path, FindTable(*record, selection.table));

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
