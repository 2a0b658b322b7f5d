// `emulate --check-instructions`: which kernels the emulator could run, found without running them.
#pragma once

#include <string>
#include <vector>

#include "analysis/query.h"
#include "emulate/report.h"

namespace kw::emulate {

// Fails only for wrong usage. Inputs that cannot be read are the report's problems.
Result<InstructionSupportReport> CheckInstructions(const std::vector<std::string>& paths,
                                                   const Query& query);

}  // namespace kw::emulate
