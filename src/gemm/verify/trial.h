// One launch of a solution in the emulator, from making its inputs to judging its outputs.
#pragma once

#include <functional>

#include "emulator/emulator.h"
#include "gemm/runtime/launch.h"

namespace kw::gemm {

struct Trial {
  std::vector<GemmProblem> problems;    // More than one only for a grouped GEMM.
  std::optional<TableForm> table_form;  // Set only for a grouped GEMM.
};

struct TrialOutcome {
  std::optional<emulator::Fault> fault;
  std::string kernel_name;  // Of the one at fault, if that is known.
  std::string unmodelled;   // If it could not be tried.
  size_t member = 0;        // The problem at fault, if that is known.
};

emulator::Fault CannotLaunch(std::string reason);

// Gives the code object of the support kernels, or of the solution's own.
using ProgramSource = std::function<const Result<emulator::Program>&(bool is_support)>;

TrialOutcome RunTrial(const StoredSolution& solution, const Trial& trial, const Device& device,
                      const ProgramSource& programs, emulator::Emulator& emulator);

}  // namespace kw::gemm
