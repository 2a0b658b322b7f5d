// Every AMD target that we can name, with its limits and issue rates. Its family leads to the other
// tables: amd_counters.h, amd_hazards.h and amd_matrix.h. docs/hardware.md has the sources in full.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace kw {

struct AmdHazards;
struct AmdWaitCounters;

enum class AgprFile : uint8_t {
  kNone,
  kSeparate,  // A second file of the same size: a wave takes max(VGPRs, AGPRs) of each.
  kUnified,   // One file: a wave takes align4(VGPRs) + AGPRs.
};

// What decides occupancy. "CU" is the group of four SIMDs that shares LDS, which RDNA calls a WGP.
struct AmdLimits {
  int wave_slots = 0;    // For each SIMD.
  int vgpr_file = 0;     // For each SIMD, in 64-lane registers. Wave32 sees twice as many.
  int vgpr_granule = 0;  // Likewise.
  int max_vgprs = 256;   // That one wave can address, AGPRs aside.
  int sgpr_file = 0;     // 0 where SGPRs never limit.
  int lds_bytes_per_cu = 0;
  int lds_bytes_per_workgroup = 0;
  int lds_granule_bytes = 0;
  int barriers_per_cu = 16;  // A workgroup of more than one wave takes one.
  bool has_cu_mode = false;  // A kernel may confine each workgroup to half of the WGP.
  std::string_view source;
};

// Which list of amd_matrix.h applies.
enum class MatrixUnit : uint8_t { kNone, kCdna1, kCdna2, kCdna3, kCdna4, kRdna3, kRdna4, kGfx1250 };

// Best-case rates. 0 is unknown.
struct AmdRates {
  int valu_cycles = 0;  // For one instruction of the native wave size on one SIMD.
  int transcendental_cycles = 0;
  int double_cycles = 0;
  int salu_cycles = 0;
  int lds_bytes_per_cycle = 0;  // For the four SIMDs together.
  int l1_bytes_per_cycle = 0;   // Likewise.
  MatrixUnit matrix = MatrixUnit::kNone;
  bool has_side_unit = false;  // Transcendentals run beside the VALU, after one issue cycle.
  std::string_view source;
};

struct AmdFamily {
  std::string_view name;
  int generation = 0;  // 9 for gfx942, 12 for gfx1201.
  bool wave32 = false;
  bool wave64 = true;
  AgprFile agprs = AgprFile::kNone;
  bool vgpr_msb = false;  // s_set_vgpr_msb reaches registers above 255.
  AmdRates rates;
  const AmdWaitCounters* wait_counters = nullptr;  // Every family has them.
  const AmdHazards* hazards = nullptr;             // Null where they are unknown.

  int native_wave_size() const { return wave32 ? 32 : 64; }
};

struct AmdTarget {
  std::string_view name;
  uint8_t elf_machine = 0;  // The low byte of e_flags.
  const AmdFamily* family = nullptr;
  const AmdLimits* limits = nullptr;  // Null where we have no confirmed figures.
  std::string_view stand_in;          // The target that LLVM 22 reads this one as, if it lacks it.

  std::string_view llvm_name() const { return stand_in.empty() ? name : stand_in; }
};

std::span<const AmdTarget> AmdTargets();

// Null if unknown. Ignores letter case and features, as in "gfx90a:xnack-".
const AmdTarget* FindAmdTarget(std::string_view name);
const AmdTarget* FindAmdTargetByMachine(uint8_t elf_machine);

// The "gfx…" in a target ID such as "amdgcn-amd-amdhsa--gfx90a:xnack+"; empty if there is none.
std::string_view ProcessorInTargetId(std::string_view target_id);

}  // namespace kw
