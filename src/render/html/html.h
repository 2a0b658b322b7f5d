// One self-contained page. It holds a command's JSON, and scripts that draw it in the browser.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "model/report.h"
#include "render/result.h"
#include "support/output.h"

namespace kw {

// `kind` names a view in views.js. The page takes its units and labels from the field tables of
// `results`. `write_json` writes the document to `output`.
void WriteHtml(std::string_view kind, std::initializer_list<RecordGetter> results,
               const std::function<void()>& write_json, Output& output);

// As WriteResult, for a result that also has a page of the kind `page_kind`. A page is always
// whole.
template <HasFields Record>
Status WriteResultOrHtml(std::string_view page_kind, const Record& result, const ResultViews& views,
                         OutputFormat format, const Selection& selection, Output& output) {
  if (format != OutputFormat::kHtml) return WriteResult(result, views, format, selection, output);
  Status written;
  const auto write_json = [&] {
    written = WriteResult(result, views, OutputFormat::kJson, {}, output);
  };
  WriteHtml(page_kind, {InfoOf<Record>}, write_json, output);
  return written;
}

void WriteReportHtml(const Report& report, Output& output);

}  // namespace kw
