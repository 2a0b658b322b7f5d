// An SM takes whole blocks until some resource runs out, and the least number that any resource
// allows decides. With 41 registers on sm_90, a thread takes 48, so each of the four partitions
// holds 512 / 48 = 10 warps. Blocks of 3 warps then fit 40 / 3 = 13 times.
#include "hardware/nvidia_occupancy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "support/arithmetic.h"
#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int64_t kUnlimited = 1 << 20;
constexpr int kMaxBlockSize = 1024;
constexpr int kRegisterGranule = 8;  // For each thread: a warp takes units of 256.
// Each scheduler has a partition: a quarter of the registers, which holds whole warps.
constexpr int kPartitions = kSchedulersPerSm;
constexpr int kRegistersPerLane = kRegistersPerSm / kPartitions / kWarpSize;

constexpr auto kTargets = std::to_array<NvidiaTarget>({
    {.sm = 70, .family = "Volta", .warps_per_sm = 64, .blocks_per_sm = 32, .shared_kib_per_sm = 96},
    {.sm = 72, .family = "Volta", .warps_per_sm = 64, .blocks_per_sm = 32, .shared_kib_per_sm = 96},
    {.sm = 75,
     .family = "Turing",
     .warps_per_sm = 32,
     .blocks_per_sm = 16,
     .shared_kib_per_sm = 64},
    {.sm = 80,
     .family = "Ampere",
     .warps_per_sm = 64,
     .blocks_per_sm = 32,
     .shared_kib_per_sm = 164},
    {.sm = 86,
     .family = "Ampere",
     .warps_per_sm = 48,
     .blocks_per_sm = 16,
     .shared_kib_per_sm = 100},
    {.sm = 87,
     .family = "Ampere",
     .warps_per_sm = 48,
     .blocks_per_sm = 16,
     .shared_kib_per_sm = 164},
    {.sm = 88,
     .family = "Ampere",
     .warps_per_sm = 48,
     .blocks_per_sm = 16,
     .shared_kib_per_sm = 100},
    {.sm = 89, .family = "Ada", .warps_per_sm = 48, .blocks_per_sm = 24, .shared_kib_per_sm = 100},
    {.sm = 90,
     .family = "Hopper",
     .warps_per_sm = 64,
     .blocks_per_sm = 32,
     .shared_kib_per_sm = 228,
     .barriers_per_sm = 64},
    {.sm = 100,
     .family = "Blackwell",
     .warps_per_sm = 64,
     .blocks_per_sm = 32,
     .shared_kib_per_sm = 228,
     .barriers_per_sm = 64},
    {.sm = 101,
     .family = "Blackwell",
     .warps_per_sm = 48,
     .blocks_per_sm = 24,
     .shared_kib_per_sm = 228,
     .barriers_per_sm = 24},
    {.sm = 103,
     .family = "Blackwell",
     .warps_per_sm = 64,
     .blocks_per_sm = 32,
     .shared_kib_per_sm = 228,
     .barriers_per_sm = 64},
    {.sm = 110,
     .family = "Blackwell",
     .warps_per_sm = 48,
     .blocks_per_sm = 24,
     .shared_kib_per_sm = 228,
     .barriers_per_sm = 24},
    {.sm = 120,
     .family = "Blackwell",
     .warps_per_sm = 48,
     .blocks_per_sm = 24,
     .shared_kib_per_sm = 100,
     .barriers_per_sm = 24},
    {.sm = 121,
     .family = "Blackwell",
     .warps_per_sm = 48,
     .blocks_per_sm = 24,
     .shared_kib_per_sm = 100,
     .barriers_per_sm = 24},
});

int64_t BlocksByRegisters(int64_t registers, int64_t warps) {
  if (registers == 0) return kUnlimited;
  if (registers > kMaxRegistersPerThread) return 0;
  return kRegistersPerLane / AlignUp(registers, kRegisterGranule) * kPartitions / warps;
}

int64_t BlocksBySharedMemory(const NvidiaTarget& target, int64_t shared_bytes) {
  const int64_t taken =
      AlignUp(shared_bytes + target.reserved_shared_bytes(), target.shared_granule_bytes());
  return taken == 0 ? kUnlimited : target.shared_kib_per_sm * int64_t{1024} / taken;
}

int64_t BlocksByTensorMemory(int64_t columns) {
  return columns == 0 ? kUnlimited : kTensorMemoryColumns / columns;
}

NvidiaStep StepTo(const NvidiaTarget& target, const NvidiaUsage& usage, int64_t warps,
                  int64_t blocks) {
  const int64_t register_budget = std::min<int64_t>(
      AlignDown(kRegistersPerLane / DivideCeil(blocks * warps, kPartitions), kRegisterGranule),
      kMaxRegistersPerThread);
  const int64_t shared_budget =
      AlignDown(target.shared_kib_per_sm * int64_t{1024} / blocks, target.shared_granule_bytes()) -
      target.reserved_shared_bytes();
  // Columns are allocated in powers of two.
  const auto column_budget =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(kTensorMemoryColumns / blocks)));
  const auto excess = [](int64_t used, int64_t budget) {
    return std::max<int64_t>(used - budget, 0);
  };
  return {.blocks_per_sm = static_cast<int>(blocks),
          .fewer_registers = excess(usage.registers, register_budget),
          .fewer_shared_bytes = excess(usage.shared_bytes, shared_budget),
          .fewer_tensor_memory_columns = excess(usage.tensor_memory_columns, column_budget)};
}

// Halving the columns of tensor memory may make room for several more blocks, and not just one.
int BlocksAfter(const NvidiaStep& step, const NvidiaTarget& target, const NvidiaUsage& usage) {
  NvidiaUsage lean = usage;
  lean.registers -= step.fewer_registers;
  lean.shared_bytes -= step.fewer_shared_bytes;
  lean.tensor_memory_columns = 0;  // Left out here, so that this does not recur without end.
  const int64_t columns = usage.tensor_memory_columns - step.fewer_tensor_memory_columns;
  return static_cast<int>(std::min<int64_t>(HardwareOccupancy(target, lean).blocks_per_sm,
                                            BlocksByTensorMemory(columns)));
}

}  // namespace

std::span<const NvidiaTarget> NvidiaTargets() { return kTargets; }

std::optional<int> SmNumber(std::string_view name) {
  const std::string lowercase = Lowercase(name);
  std::string_view digits = lowercase;
  if (!Consume(digits, "sm_") && !Consume(digits, "sm") && !Consume(digits, "compute_")) {
    return std::nullopt;
  }
  if (digits.ends_with('a') || digits.ends_with('f')) digits.remove_suffix(1);
  const auto number = ParseInteger(digits);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  return static_cast<int>(*number);
}

const NvidiaTarget* FindNvidiaTarget(std::string_view name) {
  const auto found = std::ranges::find(kTargets, SmNumber(name).value_or(0), &NvidiaTarget::sm);
  return found == kTargets.end() ? nullptr : &*found;
}

NvidiaOccupancy HardwareOccupancy(const NvidiaTarget& target, const NvidiaUsage& usage) {
  if (usage.block_size > kMaxBlockSize) return {.limiter = "workgroup_size"};
  const int64_t warps = DivideCeil(usage.block_size, kWarpSize);
  struct Bound {
    std::string_view name;
    int64_t blocks;
  };
  const bool barriers_limit = target.barriers_per_sm > 0 && usage.barriers > 0;
  // On a tie the first wins: saving registers cannot help where the warp slots are full too.
  const std::array<Bound, 6> bounds{{
      {"warps", target.warps_per_sm / warps},
      {"blocks", target.blocks_per_sm},
      {"barriers", barriers_limit ? target.barriers_per_sm / usage.barriers : kUnlimited},
      {"registers", BlocksByRegisters(usage.registers, warps)},
      {"shared_memory", BlocksBySharedMemory(target, usage.shared_bytes)},
      {"tensor_memory", BlocksByTensorMemory(usage.tensor_memory_columns)},
  }};
  const Bound least = *std::ranges::min_element(bounds, {}, &Bound::blocks);
  NvidiaOccupancy result{.blocks_per_sm = static_cast<int>(least.blocks),
                         .warps_per_sm = static_cast<int>(least.blocks * warps),
                         .percent = Percent(least.blocks * warps, target.warps_per_sm),
                         .limiter = least.name};
  if (IsOneOf(least.name, {"registers", "shared_memory", "tensor_memory"})) {
    result.next_step = StepTo(target, usage, warps, least.blocks + 1);
  }
  if (result.next_step && result.next_step->fewer_tensor_memory_columns > 0)
    result.next_step->blocks_per_sm = BlocksAfter(*result.next_step, target, usage);
  return result;
}

std::string Describe(const NvidiaStep& step) {
  std::vector<std::string> savings;
  if (step.fewer_registers > 0) savings.push_back(Counted(step.fewer_registers, "fewer register"));
  if (step.fewer_shared_bytes > 0) {
    savings.push_back(Counted(step.fewer_shared_bytes, "fewer byte") + " of shared memory");
  }
  if (step.fewer_tensor_memory_columns > 0)
    savings.push_back(Counted(step.fewer_tensor_memory_columns, "fewer column") +
                      " of tensor memory");
  return Format("{} gives {}", JoinWithAnd(savings), Counted(step.blocks_per_sm, "block"));
}

}  // namespace kw
