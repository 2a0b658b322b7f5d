// NVIDIA architectures and their occupancy. docs/hardware.md gives the source of each figure.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kw {

inline constexpr int kWarpSize = 32;
inline constexpr int kMaxRegistersPerThread = 255;
inline constexpr int kRegistersPerSm = 65536;
inline constexpr int kSchedulersPerSm = 4;
inline constexpr int kTensorMemoryColumns = 512;  // For each SM that has tensor memory.

struct NvidiaTarget {
  int sm = 0;  // 90 for sm_90 and sm_90a.
  std::string_view family;
  int warps_per_sm = 0;
  int blocks_per_sm = 0;
  int shared_kib_per_sm = 0;
  int barriers_per_sm = 0;  // 0 where barriers never limit.

  std::string name() const { return "sm_" + std::to_string(sm); }
  int reserved_shared_bytes() const { return sm >= 80 ? 1024 : 0; }  // Added to every block.
  int shared_granule_bytes() const { return sm >= 80 ? 128 : 256; }
  int shared_bytes_per_block() const {
    return (shared_kib_per_sm * 1024) - reserved_shared_bytes();
  }
};

std::span<const NvidiaTarget> NvidiaTargets();

// 90 from "sm_90", "sm90a" or "compute_90".
std::optional<int> SmNumber(std::string_view name);

// Null if unknown.
const NvidiaTarget* FindNvidiaTarget(std::string_view name);

struct NvidiaUsage {
  int64_t block_size = 1;
  int64_t registers = 0;
  int64_t shared_bytes = 0;  // Static and dynamic, without the reserve.
  int64_t barriers = 1;
  int64_t tensor_memory_columns = 0;
};

// The least that has to go for one more block. Every amount that is not zero is needed.
struct NvidiaStep {
  int blocks_per_sm = 0;
  int64_t fewer_registers = 0;
  int64_t fewer_shared_bytes = 0;
  int64_t fewer_tensor_memory_columns = 0;
};

struct NvidiaOccupancy {
  int blocks_per_sm = 0;
  int warps_per_sm = 0;
  double percent = 0;
  // registers, shared_memory, tensor_memory, warps, blocks, barriers or workgroup_size.
  std::string_view limiter;
  std::optional<NvidiaStep> next_step;
};

// Assumes the largest shared-memory carve-out, and that the kernel opts in above 48 KiB.
// A block that finds no tensor memory free does nothing but wait for it, so it is not counted.
NvidiaOccupancy HardwareOccupancy(const NvidiaTarget& target, const NvidiaUsage& usage);

// "8 fewer registers gives 3 blocks".
std::string Describe(const NvidiaStep& step);

}  // namespace kw
