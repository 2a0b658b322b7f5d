// The text and Markdown of `emulate`.
#pragma once

#include "emulate/report.h"
#include "render/page.h"

namespace kw {

// With `shows_listing`, the report has its lines and instructions, and they are drawn too.
void DrawEmulation(const EmulationReport& report, bool shows_listing, Page& page);

// For CSV: each finding with its evidence.
Table FindingsTable(const EmulationReport& report);

void DrawInstructionSupport(const InstructionSupportReport& report, Page& page);

// One line, for where a table takes the place of the page: "Failed: 2 errors".
std::string VerdictText(const EmulationReport& report);

}  // namespace kw
