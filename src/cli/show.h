#pragma once

#include <functional>

#include "cli/commands.h"
#include "render/page.h"
#include "render/result.h"

namespace kw {

// Refuses to overwrite one of `inputs`. Call it before the work, so that a wrong path costs no
// time.
Result<Output> OpenOutput(const OutputArguments& arguments, const std::vector<std::string>& inputs);

// Opens the output, prints `result` and commits it.
template <HasFields Record>
Status Show(const OutputArguments& arguments, const Record& result, const ResultViews& views) {
  KW_TRY(Output output, Output::Open(arguments.path));
  KW_CHECK(WriteResult(result, views, arguments.format, arguments.selection, output));
  return output.Commit();
}

// For a result whose CSV is the plain fields of `rows`.
template <HasFields Record, HasFields Row>
Status Show(const OutputArguments& arguments, const Record& result,
            void (*draw)(const Record&, Page&), const std::vector<Row>& rows) {
  return Show(arguments, result,
              ResultViews{.draw = [&](Page& page) { draw(result, page); },
                          .csv = [&] { return PlainFieldsTable(rows); }});
}

// For a result whose CSV is its leading table.
template <HasFields Record>
Status Show(const OutputArguments& arguments, const Record& result,
            void (*draw)(const Record&, Page&)) {
  return Show(arguments, result, ResultViews{.draw = [&](Page& page) { draw(result, page); }});
}

}  // namespace kw
