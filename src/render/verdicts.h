// Findings, gates and problems, which the views of `analyze` and `diff` share.
#pragma once

#include <string>
#include <vector>

#include "model/report.h"
#include "render/table.h"

namespace kw {

Tone ToneOf(Severity severity);

// The message under its severity and id, and then what to try.
std::string FindingText(const Finding& finding, const Terminal& terminal, int indent);

std::string GateText(const Gate& gate, const Terminal& terminal);
std::string GateMarkdown(const Gate& gate);
std::string ProblemsMarkdown(const std::vector<Problem>& problems);

}  // namespace kw
