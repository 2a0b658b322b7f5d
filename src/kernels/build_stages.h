// Triton and FlyDSL leave one file for each stage of a compile. Together they are one build: the
// latest stage has the machine code, and earlier ones have what the binary does not say, above all
// the dynamic LDS and the launch size.
#pragma once

#include <string>
#include <vector>

#include "input/reader.h"

namespace kw {

// For each of `paths`, whether it only accompanies a later stage of its build that is also listed.
std::vector<bool> FindEarlierStages(const std::vector<std::string>& paths);

// What the files beside `path` say about its kernels. Null if it is no stage of such a build.
// Companions that are damaged are named in `problems`.
BuildFacts ReadBuildFacts(const std::string& path, std::vector<std::string>& problems);

// Fills in what `kernel` lacks from the facts about a kernel of its name.
void ApplyBuildFacts(const BuildFacts& facts, Kernel& kernel);

}  // namespace kw
