// Kept runs, and the differences between two.
#pragma once

#include "eval/run_diff.h"
#include "eval/run_records.h"
#include "render/html/html.h"
#include "render/result.h"

namespace kw {

// The views refer to their result, which must outlive them.
ResultViews ViewsOf(const RunList& list);
ResultViews ViewsOf(const RunDiffReport& diff);

// For people, the command and its git state. Then what the command itself printed.
ResultViews ViewsOf(const KeptEvalRun& run);
ResultViews ViewsOf(const KeptSweepRun& run, int64_t top);
ResultViews ViewsOf(const KeptProfileRun& run);

// WriteResult, for a result that has an HTML page too. `page_kind` names its view in views.js. The
// page is drawn from the whole result, so `selection` must be empty for that format.
template <HasFields Record>
Status WriteResultOrHtml(std::string_view page_kind, const Record& result, const ResultViews& views,
                         OutputFormat format, const Selection& selection, Output& output) {
  if (format != OutputFormat::kHtml) return WriteResult(result, views, format, selection, output);
  Status written;
  const auto write_json = [&] {
    written = WriteResult(result, views, OutputFormat::kJson, {}, output);
  };
  WriteHtml(page_kind, write_json, output);
  return written;
}

}  // namespace kw
