// The results of `emulate`. report_fields.cc describes each member.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/field.h"
#include "model/finding.h"
#include "model/report.h"

namespace kw {

enum class EmulationVerdict : uint8_t { kPassed, kFailed, kNotEmulated, kStopped };
template <>
inline constexpr auto kEnumNames<EmulationVerdict> =
    Names("passed", "failed", "not_emulated", "stopped");

enum class EmulatorCheck : uint8_t {
  kBounds,
  kWaitsAndRaces,
  kHazards,
  kBarriers,
  kUninitialized,
  kMemoryTraffic
};
template <>
inline constexpr auto kEnumNames<EmulatorCheck> =
    Names("bounds", "waits_and_races", "hazards", "barriers", "uninitialized", "memory_traffic");

// Of one instruction, or summed over several. A count is empty where nothing was counted.
struct ExecutionCounts {
  void Add(const ExecutionCounts& more);
  Count lds_conflict_cycles() const;
  Count excess_cache_lines() const;

  int64_t executions = 0;
  Count lds_cycles;
  Count fewest_lds_cycles;
  Count worst_conflict_ways;
  Count cache_lines;
  Count fewest_cache_lines;

  static RecordFields<ExecutionCounts> Fields();
};

struct EmulatedInstruction {
  uint64_t address = 0;
  std::string instruction;
  std::string source;
  std::string inlined_from;
  std::string function;
  ExecutionCounts counts;
  std::optional<bool> lds_groups_assumed;
  Figure active_lanes;
  bool is_hot = false;
  std::vector<std::string> finding_ids;
  std::optional<Severity> severity;

  static RecordFields<EmulatedInstruction> Fields();
};

struct EmulatedLine {
  std::string source;
  std::string text;
  int64_t instructions = 0;
  ExecutionCounts counts;
  double executions_pct = 0;
  bool is_hot = false;
  std::vector<std::string> finding_ids;
  std::optional<Severity> severity;

  static RecordFields<EmulatedLine> Fields();
};

struct EmulatedBuffer {
  int64_t argument = 0;
  std::string name;
  std::string given;
  int64_t bytes = 0;
  std::string saved_path;

  static RecordFields<EmulatedBuffer> Fields();
};

struct EmulationReport {
  EmulationVerdict verdict = EmulationVerdict::kStopped;
  bool completed = false;
  std::string kernel_name;
  std::string architecture;
  std::string file_path;
  std::string member;
  int64_t wave_size = 0;
  std::vector<int64_t> grid;
  std::vector<int64_t> workgroup_size;
  int64_t dynamic_lds_bytes = 0;
  int64_t workgroups = 0;
  int64_t ended_workgroups = 0;
  std::vector<EmulatorCheck> checks;
  ExecutionCounts counts;
  std::vector<EmulatedBuffer> buffers;
  std::vector<Finding> findings;
  std::optional<std::vector<EmulatedLine>> lines;
  std::optional<std::vector<EmulatedInstruction>> instructions;
  std::vector<std::string> notes;

  static RecordFields<EmulationReport> Fields();
};

// Something that the emulator lacks, in one kernel or in all that were checked.
struct LackedInstruction {
  std::string what;
  std::string example;
  int64_t instructions = 0;
  int64_t kernels = 0;

  static RecordFields<LackedInstruction> Fields();
};

struct KernelSupport {
  int64_t index = 0;
  std::string kernel_name;
  std::string architecture;
  std::string file_path;
  std::string member;
  bool is_emulated = false;
  Count instructions;
  std::vector<std::string> not_emulated;
  std::string reason;

  static RecordFields<KernelSupport> Fields();
};

struct InstructionSupportReport {
  int64_t kernels_emulated() const;
  int64_t kernels_checked() const { return std::ssize(kernels); }

  std::vector<LackedInstruction> not_emulated;
  std::vector<KernelSupport> kernels;
  std::vector<Problem> problems;

  static RecordFields<InstructionSupportReport> Fields();
};

}  // namespace kw
