#include "render/html/html.h"

#include "render/html/field_labels.h"
#include "support/objects.h"

namespace kw {
namespace {

constexpr std::string_view kStyle =
#include "page.css.inc"
    ;

constexpr std::string_view kScript =
#include "charts.js.inc"
#include "elements.js.inc"
#include "emulation.js.inc"
#include "report.js.inc"
#include "table.js.inc"
#include "views.js.inc"
    ;

// The policy forbids every request, and makes the browser refuse text that a script passes as
// markup.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; require-trusted-types-for 'script'">
<link rel="icon" href="data:,">
<title>Kernwright</title>
)";

}  // namespace

void WriteHtml(std::string_view kind, std::initializer_list<RecordGetter> results,
               const std::function<void()>& write_json, Output& output) {
  const auto embed = [&](std::string_view attributes, const std::function<void()>& write) {
    output.Write(Format("<script {}>", attributes));
    output.EscapeMarkup(true);
    write();
    output.EscapeMarkup(false);
    output.Write("</script>\n");
  };
  output.Write(kHead);
  output.Write(Format(
      "<style>\n{}</style>\n<main></main>\n<noscript>This page needs JavaScript.</noscript>\n",
      kStyle));
  embed(Format(R"(id="data" type="application/json" data-kind="{}")", kind), write_json);
  embed(R"(id="fields" type="application/json")",
        [&] { output.Write(JsonText(FieldLabels(results))); });
  output.Write(Format("<script type=\"module\">\n{}</script>\n</html>\n", kScript));
}

}  // namespace kw
