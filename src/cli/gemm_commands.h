#pragma once

#include "cli/options.h"
#include "gemm/operations.h"

namespace kw {

// Which part of a library a `gemm` command is about.
struct LibraryArguments {
  std::string path;
  std::vector<std::string> gpus;
  Count compute_units;
  std::vector<std::string> transposes;
  std::vector<std::string> types;
  Count jobs;
  OutputArguments output;

  int Jobs() const;
};

void AddGemmBuildCommand(Command& gemm);

// Prints `problems`. They outrank a failed check.
Outcome GemmOutcome(const std::vector<Problem>& problems, bool has_passed);

}  // namespace kw
