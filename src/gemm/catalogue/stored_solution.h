// The parts of a solution's record in a catalogue that we act on, read once. Reading never fails:
// what a record lacks is zero or unknown, and each user checks what it needs.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "gemm/problem_type.h"

namespace kw::gemm {

// Split-K gives each of several workgroups a slice of k. This is how their sums are brought
// together, in the order of the numbers of `globalAccumulation`.
enum class Accumulation : uint8_t {
  kAtomicsInOutput,  // Each slice is added to D.
  kAtomics,          // Each slice is added to one buffer, which a second kernel turns into D.
  kSecondKernel,     // Each slice has its own buffer, and a second kernel adds them up.
  kSameKernel,       // Each slice has its own buffer, and the last workgroup to end adds them up.
  kStreamK,
};

// A record's `sizeMapping`: how a problem is cut into workgroups, and the order that they run in.
struct SizeMapping {
  // A `chiplet_group` that stands for the device's count of CUs.
  static constexpr int64_t kAllComputeUnits = -1;

  static SizeMapping Of(const Value& stored);

  int64_t tile_m = 0;
  int64_t tile_n = 0;
  std::optional<int64_t> depth;  // How much of k one turn of the main loop takes.
  std::array<int64_t, 3> workgroup{};
  int64_t waves = 0;
  bool fuses_activation = true;
  bool is_handwritten = false;

  int64_t split_k = 0;  // Below 1 if it is chosen at launch.
  Accumulation accumulation = Accumulation::kAtomicsInOutput;
  bool split_k_coalesced = false;
  bool split_k_round_robin = false;
  int64_t most_unrolled_slices = 0;  // In the kernel that adds them up.
  int64_t stream_k = 0;
  int64_t workspace_bytes_per_sum = 0;
  int64_t workspace_bytes_per_bias = 0;

  // The order of tiles, and how they are dealt to chiplets (XCCs).
  int64_t workgroup_mapping = 0;
  int64_t chiplets = 0;
  int64_t chiplet_group = 0;

  // Workgroups start at different places along k, so as not to read one memory channel at once.
  int64_t stagger = 0;
  int64_t stagger_stride_shift = 0;
  int64_t stagger_mapping = 0;
};

// A record's `internalArgsSupport`: which settings its kernel takes as arguments, in which layout.
struct ArgumentSupport {
  static constexpr int64_t kLastVersionOf2024 = 2;

  static ArgumentSupport Of(const Value& stored);
  Value Record() const;

  int64_t version = 0;
  bool takes_split_k = false;
  bool takes_mapping = false;
  bool takes_stagger = false;
  bool is_universal = false;  // The settings come first, as in a grouped GEMM.
};

struct StoredSolution {
  // `record` must outlive the result.
  static StoredSolution Of(const Value& record);

  // Fails if it names a type that is not known.
  Result<ProblemType> ReadProblemType() const;

  const Value& problem_predicate() const { return (*record)["problemPredicate"]; }

  const Value* record = nullptr;
  int64_t index = 0;
  std::optional<int64_t> logic_index;
  std::optional<std::string> kernel_name;
  SizeMapping mapping;
  ArgumentSupport arguments;
  int64_t activation_argument_count = 0;
  bool is_after_2024 = false;  // It was written for a later runtime.
};

// The architecture that a solution's record is for. Empty for any.
std::string ArchitectureOf(const Value& record);

}  // namespace kw::gemm
