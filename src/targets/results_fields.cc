#include "targets/results.h"

namespace kw {

RecordFields<TargetSummary> TargetSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<TargetSummary>>({
      Bind<&TargetSummary::name>(
          {.name = "name", .description = "What --target calls it.", .may_be_empty = true}),
      Bind<&TargetSummary::type>({.name = "type", .description = "How it is reached."}),
      Bind<&TargetSummary::gpu_type>(
          {.name = "gpu_type", .description = "The GPU that its settings name."}),
      Bind<&TargetSummary::ssh_target>({.name = "ssh_target", .description = "Its address."}),
      Bind<&TargetSummary::is_default>(
          {.name = "default", .description = "Whether commands run there without --target."}),
      Bind<&TargetSummary::message>(
          {.name = "message", .origin = Origin::kDerived, .description = "Why it cannot be used."}),
  });
  return {.name = "TargetSummary", .fields = kFields};
}

RecordFields<TargetSummaries> TargetSummaries::Fields() {
  static constexpr auto kFields = std::to_array<Field<TargetSummaries>>({
      Bind<&TargetSummaries::targets>(
          {.name = "targets", .description = "Each target that is set up, or that was imported."}),
  });
  return {.name = "TargetList", .fields = kFields, .leading_table = "targets"};
}

RecordFields<ProbedGpu> ProbedGpu::Fields() {
  static constexpr auto kFields = std::to_array<Field<ProbedGpu>>({
      Bind<&ProbedGpu::name>(
          {.name = "name", .description = "The GPU's name, as the driver gives it."}),
      Bind<&ProbedGpu::architecture>(
          {.name = "architecture",
           .description = "The GPU's architecture, such as gfx942 or sm_90."}),
  });
  return {.name = "ProbedGpu", .fields = kFields};
}

RecordFields<ProbedPrograms> ProbedPrograms::Fields() {
  static constexpr auto kFields = std::to_array<Field<ProbedPrograms>>({
      Bind<&ProbedPrograms::ncu>(
          {.name = "ncu", .description = "The path of Nsight Compute, or null if it is missing."}),
      Bind<&ProbedPrograms::nsys>(
          {.name = "nsys", .description = "The path of Nsight Systems, or null if it is missing."}),
      Bind<&ProbedPrograms::rocprofv3>(
          {.name = "rocprofv3",
           .description = "The path of ROCm's profiler, or null if it is missing."}),
      Bind<&ProbedPrograms::rocprof_compute>(
          {.name = "rocprof-compute",
           .description = "The path of ROCm's compute profiler, or null if it is missing."}),
      Bind<&ProbedPrograms::nvcc>(
          {.name = "nvcc",
           .description = "The path of CUDA's compiler, or null if it is missing."}),
      Bind<&ProbedPrograms::hipcc>(
          {.name = "hipcc",
           .description = "The path of HIP's compiler, or null if it is missing."}),
      Bind<&ProbedPrograms::cxx>(
          {.name = "c++",
           .description = "The path of the host's C++ compiler, or null if it is missing."}),
      Bind<&ProbedPrograms::ninja>(
          {.name = "ninja",
           .description =
               "The path of the tool that builds PyTorch extensions, or null if it is missing."}),
  });
  return {.name = "ProbedPrograms", .fields = kFields};
}

RecordFields<TargetProbe> TargetProbe::Fields() {
  static constexpr auto kTorchRuntimes = Names("cuda", "rocm", "cpu");
  static constexpr auto kFields = std::to_array<Field<TargetProbe>>({
      Bind<&TargetProbe::name>({.name = "name",
                                .description = "The name of the target that was probed.",
                                .may_be_empty = true}),
      Bind<&TargetProbe::host>({.name = "host",
                                .description = "The machine's own name for itself.",
                                .may_be_empty = true}),
      Bind<&TargetProbe::vendor>(
          {.name = "vendor",
           .description = "The vendor of the target's first GPU. Null if it has none."}),
      Bind<&TargetProbe::architecture>(
          {.name = "architecture", .description = "The architecture of the target's first GPU."}),
      Bind<&TargetProbe::gpus>(
          {.name = "gpus",
           .description = "The GPUs that PyTorch sees, or else those that the driver lists."}),
      Bind<&TargetProbe::python>(
          {.name = "python", .description = "The version of the Python that runs jobs."}),
      Bind<&TargetProbe::python_path>(
          {.name = "python_path", .description = "The path of the Python that runs jobs."}),
      Bind<&TargetProbe::torch>(
          {.name = "torch", .description = "PyTorch's version. Null if it cannot be imported."}),
      Bind<&TargetProbe::torch_runtime>(
          {.name = "torch_runtime",
           .description = "What the target's PyTorch is built for: cuda, rocm or cpu.",
           .values = kTorchRuntimes}),
      Bind<&TargetProbe::triton>(
          {.name = "triton",
           .description = "Whether Triton is installed for the Python that runs jobs."}),
      Bind<&TargetProbe::torch_sees_gpu>(
          {.name = "torch_sees_gpu", .description = "Whether the target's PyTorch can use a GPU."}),
      Bind<&TargetProbe::programs>(
          {.name = "programs", .description = "The compilers and profilers that jobs may need."}),
      Bind<&TargetProbe::missing>({.name = "missing",
                                   .origin = Origin::kDerived,
                                   .description = "What it lacks, and what that is needed for."}),
  });
  return {.name = "TargetProbe", .fields = kFields};
}

RecordFields<LeftMachine> LeftMachine::Fields() {
  static constexpr auto kRentedTypes = Names("runpod", "digitalocean", "modal");
  static constexpr auto kFields = std::to_array<Field<LeftMachine>>({
      Bind<&LeftMachine::machine>({.name = "machine",
                                   .description = "The name under which it was rented.",
                                   .may_be_empty = true}),
      Bind<&LeftMachine::target>(
          {.name = "target", .description = "The target that rented it.", .may_be_empty = true}),
      Bind<&LeftMachine::type>(
          {.name = "type", .description = "The cloud that it is in.", .values = kRentedTypes}),
      Bind<&LeftMachine::state>(
          {.name = "state",
           .description = "Whether it was kept alive or deleted. It is unknown, and may cost "
                          "money, where deleting it failed."}),
  });
  return {.name = "LeftMachine", .fields = kFields};
}

RecordFields<TargetCleanup> TargetCleanup::Fields() {
  static constexpr auto kFields = std::to_array<Field<TargetCleanup>>({
      Bind<&TargetCleanup::machines>(
          {.name = "machines", .description = "Each rented machine that no command was using."}),
  });
  return {.name = "TargetCleanup", .fields = kFields, .leading_table = "machines"};
}

}  // namespace kw
