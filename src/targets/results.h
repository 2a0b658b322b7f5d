// What the `target` commands print, beside a target's own settings. results_fields.cc describes
// each member.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "targets/target.h"

namespace kw {

struct TargetSummary {
  std::string name;
  TargetType type = TargetType::kLocal;
  std::string gpu_type;
  std::string ssh_target;
  bool is_default = false;
  std::string message;

  static RecordFields<TargetSummary> Fields();
};

struct TargetSummaries {
  std::vector<TargetSummary> targets;

  static RecordFields<TargetSummaries> Fields();
};

struct ProbedGpu {
  std::string name;
  std::string architecture;

  static RecordFields<ProbedGpu> Fields();
};

// The path of each. It is empty for one that was not found.
struct ProbedPrograms {
  std::string ncu;
  std::string nsys;
  std::string rocprofv3;
  std::string rocprof_compute;
  std::string nvcc;
  std::string hipcc;
  std::string cxx;
  std::string ninja;

  static RecordFields<ProbedPrograms> Fields();
};

struct TargetProbe {
  std::string name;
  std::string host;
  std::optional<Vendor> vendor;
  std::string architecture;
  std::vector<ProbedGpu> gpus;
  std::string python;
  std::string python_path;
  std::string torch;
  std::string torch_runtime;
  std::optional<bool> triton;
  bool torch_sees_gpu = false;
  ProbedPrograms programs;
  std::vector<std::string> missing;

  TargetType type = TargetType::kLocal;  // Only people are shown it.

  static RecordFields<TargetProbe> Fields();
};

enum class MachineState : uint8_t { kKept, kDeleted, kUnknown };
template <>
inline constexpr auto kEnumNames<MachineState> = Names("kept", "deleted", "unknown");

struct LeftMachine {
  std::string machine;
  std::string target;
  TargetType type = TargetType::kLocal;
  MachineState state = MachineState::kUnknown;

  static RecordFields<LeftMachine> Fields();
};

struct TargetCleanup {
  std::vector<LeftMachine> machines;

  static RecordFields<TargetCleanup> Fields();
};

}  // namespace kw
