// Adds to a kernel what its reader could not know, and everything that follows from that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/reader.h"

namespace kw {

// The launch as the user states it, over anything that the files say.
struct StatedLaunch {
  Count workgroup_size;
  Count dynamic_lds_bytes;
  std::vector<std::string> architectures;  // To run on.
};

// How well the kernel's code suits a GPU of the architecture `gpu`: see CompatibilityRank.
std::optional<int> RankOn(std::string_view gpu, const Kernel& kernel);

// Sets the launch, the occupancy and the findings.
void CompleteKernel(const BuildFacts& facts, const StatedLaunch& launch, Kernel& kernel);

// Likewise, but a saved occupancy stands unless the launch is stated, so a baseline does not move.
void CompleteSavedKernel(const StatedLaunch& launch, Kernel& kernel);

}  // namespace kw
