// A launch's counts, by instruction and by source line.
#pragma once

#include <span>
#include <vector>

#include "emulate/code_places.h"
#include "emulate/report.h"
#include "emulator/fault.h"
#include "emulator/tally.h"

namespace kw::emulate {

ExecutionCounts CountsOf(const emulator::Tally& tally);

// By address: all of the kernel, and all of each function that ran.
std::vector<EmulatedInstruction> ListInstructions(
    std::span<const emulator::InstructionTally> tallies, std::span<const emulator::Fault> faults,
    CodePlaces& places);

// By file and line. Empty if no instruction has a line. `input_path` is the file that was run.
std::vector<EmulatedLine> SumByLine(const std::vector<EmulatedInstruction>& instructions,
                                    const std::string& input_path);

}  // namespace kw::emulate
