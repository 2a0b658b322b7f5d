// `emulate`: from a file and arguments as they are typed, to a report of one launch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query.h"
#include "emulate/arguments.h"
#include "emulate/report.h"
#include "emulator/emulator.h"

namespace kw::emulate {

// Which tables of counts a report has.
enum class CountTables : uint8_t { kNone, kLines, kLinesAndInstructions };

struct EmulateRequest {
  std::string path;
  Query query;  // Its jobs run the kernel too.
  emulator::Triple grid{1, 1, 1};
  std::optional<emulator::Triple> workgroup_size;
  Count dynamic_lds_bytes;
  GivenArguments arguments;
  std::string save_folder;  // Empty to save nothing.
  std::vector<EmulatorCheck> checks;
  int64_t most_instructions = emulator::kDefaultMostInstructions;
  CountTables tables = CountTables::kLinesAndInstructions;

  // As in a Dispatch. May be empty.
  std::function<void(emulator::LaunchProgress)> progress;
};

// Fails for wrong usage, or a file that cannot be read or written. What is wrong with the kernel is
// in the report.
Result<EmulationReport> Emulate(const EmulateRequest& request);

// From "4", "4,2" or "4x2x1". `option` names it in the error.
Result<emulator::Triple> ParseDimensions(std::string_view option, std::string_view text);

}  // namespace kw::emulate
