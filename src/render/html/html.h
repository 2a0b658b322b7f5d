// One self-contained page. It holds a command's JSON, and scripts that draw it in the browser.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "model/report.h"
#include "support/output.h"

namespace kw {

// `kind` names a view in views.js. The page takes its units and labels from the field tables of
// `results`. `write_json` writes the document to `output`.
void WriteHtml(std::string_view kind, std::initializer_list<RecordGetter> results,
               const std::function<void()>& write_json, Output& output);

// With no tables, the page goes by the ends of the names.
inline void WriteHtml(std::string_view kind, const std::function<void()>& write_json,
                      Output& output) {
  WriteHtml(kind, {}, write_json, output);
}

void WriteReportHtml(const Report& report, Output& output);

}  // namespace kw
