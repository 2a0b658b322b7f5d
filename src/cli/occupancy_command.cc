// The calculator describes an imagined kernel, and reports on it as `analyze` would.
#include "cli/commands.h"
#include "hardware/gpus.h"
#include "model/kernel_occupancy.h"
#include "render/occupancy_view.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

Status DescribeAmd(const OccupancyArguments& arguments, const AmdTarget& target, Kernel& kernel) {
  const AmdFamily& family = *target.family;
  if (arguments.registers || arguments.shared_bytes || arguments.barriers) {
    return FailUsage(
        "--registers, --shared and --barriers are for NVIDIA; {} takes --vgprs, --agprs, --sgprs "
        "and --lds",
        target.name);
  }
  if (!arguments.workgroup_size) return FailUsage("--workgroup-size is required for AMD");
  kernel.wave_size = arguments.wave_size.value_or(family.native_wave_size());
  if (!(kernel.wave_size == 32 && family.wave32) && !(kernel.wave_size == 64 && family.wave64)) {
    return FailUsage("{} has no waves of {} lanes", target.name, kernel.wave_size.value_or(0));
  }
  if (arguments.vgprs > target.limits->max_vgprs) {
    return FailUsage("a wave on {} has at most {} VGPRs{}", target.name, target.limits->max_vgprs,
                     family.agprs == AgprFile::kNone ? "" : "; give AGPRs apart, with --agprs");
  }
  constexpr int64_t kMaxAgprs = 256;
  if (family.agprs == AgprFile::kNone && KnownAbove(arguments.agprs, 0))
    return FailUsage("a wave on {} has no AGPRs", target.name);
  if (KnownAbove(arguments.agprs, kMaxAgprs))
    return FailUsage("a wave on {} has at most {} AGPRs", target.name, kMaxAgprs);
  if (arguments.cu_mode && !target.limits->has_cu_mode)
    return FailUsage("{} has no choice between CU and WGP mode", target.name);
  if (target.limits->has_cu_mode) kernel.cu_mode = arguments.cu_mode;
  kernel.vendor = Vendor::kAmd;
  kernel.vgpr_count =
      CombinedVgprs(family, arguments.vgprs.value_or(0), arguments.agprs.value_or(0));
  kernel.vgprs_allocated = AllocatedVgprs(*target.limits, kernel.wave_size == 32 ? 32 : 64,
                                          kernel.vgpr_count.value_or(0));
  kernel.sgpr_count = arguments.sgprs.value_or(0);
  kernel.sgprs_allocated = kernel.sgpr_count;
  kernel.static_lds_bytes = arguments.lds_bytes.value_or(0);
  kernel.dynamic_lds_bytes = 0;
  SetCompilerOccupancy(kernel);
  return {};
}

Status DescribeNvidia(const OccupancyArguments& arguments, Kernel& kernel) {
  if (arguments.vgprs || arguments.agprs || arguments.sgprs || arguments.lds_bytes ||
      arguments.cu_mode || arguments.wave_size.value_or(kWarpSize) != kWarpSize) {
    return FailUsage(
        "--vgprs, --agprs, --sgprs, --lds, --wave-size and --cu-mode are for AMD; {} takes "
        "--registers and --shared",
        kernel.architecture);
  }
  kernel.vendor = Vendor::kNvidia;
  kernel.wave_size = kWarpSize;
  kernel.registers_per_thread = arguments.registers.value_or(0);
  kernel.shared_bytes = arguments.shared_bytes.value_or(0);
  kernel.dynamic_shared_bytes = 0;
  kernel.named_barriers = arguments.barriers.value_or(1);
  return {};
}

Result<Kernel> Describe(const OccupancyArguments& arguments) {
  Kernel kernel;
  KW_TRY(kernel.architecture, ResolveArchitecture(arguments.architecture));
  kernel.workgroup_size = arguments.workgroup_size;
  if (kernel.workgroup_size) kernel.workgroup_size_source = WorkgroupSizeSource::kRequired;
  if (const AmdTarget* target = FindAmdTarget(kernel.architecture);
      target != nullptr && target->limits != nullptr) {
    KW_CHECK(DescribeAmd(arguments, *target, kernel));
  } else if (FindNvidiaTarget(kernel.architecture) != nullptr) {
    KW_CHECK(DescribeNvidia(arguments, kernel));
  } else {
    return FailUsage("the limits of {} are not known. These architectures have them: {}",
                     kernel.architecture, Join(ArchitecturesWithLimits(), " "));
  }
  SetOccupancy(kernel);
  return kernel;
}

}  // namespace

Result<Outcome> RunOccupancy(const OccupancyArguments& arguments) {
  KW_TRY(const Kernel kernel, Describe(arguments));
  KW_TRY(Output output, Output::Open(arguments.output.path));
  KW_CHECK(WriteOccupancy(kernel, arguments.output.format, arguments.output.selection, output));
  KW_CHECK(output.Commit());
  return Outcome::kDone;
}

}  // namespace kw
