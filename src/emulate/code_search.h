// Finds the machine code to run, with the readers and the --kernel matching of `analyze`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/query.h"
#include "emulator/loader.h"

namespace kw::emulate {

// For messages: the architectures that CanEmulate accepts.
inline constexpr std::string_view kEmulatedArchitectures =
    "gfx90a, gfx942, gfx950, gfx110x, gfx115x and gfx120x";

struct ChosenKernel {
  Kernel kernel;
  Blob elf;
  emulator::LoadedObject object;
  std::vector<Problem> problems;  // Of other files and members than its own.
};

// Fails unless `query` leaves exactly one kernel that can be emulated.
Result<ChosenKernel> ChooseKernel(const std::string& path, const Query& query);

// Whether `query` may select the kernel, and the emulator knows its architecture.
bool IsCandidate(const Query& query, const Kernel& kernel);

// Reads `paths` and keeps the kernels that `query` selects. `visit` gets each AMD code object with
// all of its kernels, from any thread. Their code is not decoded.
using CodeVisitor = std::function<void(const Blob& elf, const KernelList& kernels)>;
Result<Report> ScanMachineCode(const std::vector<std::string>& paths, const Query& query,
                               CodeVisitor visit);

// Why a kernel that was not a candidate, or had no code object, cannot be emulated.
std::string WhyNotEmulated(const Kernel& kernel);

}  // namespace kw::emulate
