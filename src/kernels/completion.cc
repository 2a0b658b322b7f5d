#include "kernels/completion.h"

#include <utility>

#include "kernels/build_stages.h"
#include "kernels/findings.h"
#include "model/kernel_occupancy.h"

namespace kw {
namespace {

void NoteUnknownDynamicSize(Kernel& kernel) {
  if (kernel.needs_dynamic_lds != true || kernel.dynamic_lds_bytes || kernel.dynamic_shared_bytes)
    return;
  kernel.notes.push_back(
      Format("It gets its {} at launch, and the size is not in the file, so the occupancy may be "
             "lower. Give the size with {}.",
             kernel.is_nvidia() ? "shared memory" : "LDS",
             kernel.is_nvidia() ? "--dynamic-shared" : "--dynamic-lds"));
}

void NoteForbiddenSize(int64_t threads, Kernel& kernel) {
  if (kernel.max_workgroup_size && threads > *kernel.max_workgroup_size) {
    kernel.notes.push_back(
        Format("It was compiled for at most {} threads, and may not be launched with more.",
               *kernel.max_workgroup_size));
  } else if (kernel.workgroup_size_source == "required" && kernel.workgroup_size != threads) {
    kernel.notes.push_back(
        Format("It was compiled for exactly {} threads, and may not be launched with {}.",
               kernel.workgroup_size.value_or(0), threads));
  }
}

void ApplyLaunch(const StatedLaunch& launch, Kernel& kernel) {
  if (launch.workgroup_size) {
    NoteForbiddenSize(*launch.workgroup_size, kernel);
    kernel.workgroup_size = launch.workgroup_size;
    kernel.workgroup_size_source = "option";
  }
  Count& dynamic = kernel.is_nvidia() ? kernel.dynamic_shared_bytes : kernel.dynamic_lds_bytes;
  if (launch.dynamic_lds_bytes) dynamic = launch.dynamic_lds_bytes;
}

}  // namespace

void CompleteKernel(const BuildFacts& facts, const StatedLaunch& launch, Kernel& kernel) {
  ApplyBuildFacts(facts, kernel);
  // Readers of IR and of Triton's metadata give the dynamic size before the vendor is known.
  if (kernel.is_nvidia())
    kernel.dynamic_shared_bytes = std::exchange(kernel.dynamic_lds_bytes, std::nullopt);
  ApplyLaunch(launch, kernel);
  NoteUnknownDynamicSize(kernel);
  SetOccupancy(kernel);
  SetFindings(kernel);
}

void CompleteSavedKernel(const StatedLaunch& launch, Kernel& kernel) {
  ApplyLaunch(launch, kernel);
  if (launch.workgroup_size || launch.dynamic_lds_bytes) SetOccupancy(kernel);
  SetFindings(kernel);
}

}  // namespace kw
