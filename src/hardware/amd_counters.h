// The counters by which an AMD wave waits for memory.
//
// A memory instruction raises a counter when it is issued, and lowers it when it is done. A wait
// for N lasts until the counter is at most N. What that proves depends on the order in which
// instructions finish:
//
//   global_load_dword v0, ...         flat_load_dword v0, ...
//   global_load_dword v1, ...         flat_load_dword v1, ...
//   s_waitcnt vmcnt(1)                s_waitcnt vmcnt(1)
//   ; in order, so v0 is ready        ; on gfx9 in any order, so either may be the one left
//
// So an in-order instruction is covered by a wait for N once N or more in-order ones have followed
// it on the same counter. Any other is covered only by a wait for 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/enum_names.h"

namespace kw {

// As gfx12 divides them. Earlier families have fewer, and count several kinds on one.
enum class AmdCounter : uint8_t {
  kLoad,   // vmcnt before gfx12
  kStore,  // vscnt
  kLds,    // lgkmcnt
  kScalar,
  kExport,
  kSample,
  kBvh,
  kTranslation,
  kAsync,
  kTensor,
};
inline constexpr int kAmdCounterCount = static_cast<int>(AmdCounter::kTensor) + 1;

struct AmdCounterInfo {
  std::string_view name;  // As the assembler spells it. Empty if the family lacks the counter.
  int bits = 0;

  // A full counter holds back the next instruction, so a wait for this many is no wait.
  constexpr int most_outstanding() const { return (1 << bits) - 1; }
};

enum class AmdMemoryKind : uint8_t {
  kScalar,  // Also a message that returns a value.
  kLds,
  kLoad,    // Global, buffer, scratch or image. Also a load into LDS, and global_inv.
  kStore,   // Also global_wb and global_wbinv.
  kAtomic,  // Counted as a load if it returns a value, and otherwise as a store.
  kFlatLoad,
  kFlatStore,
  kFlatAtomic,
  kSample,
  kBvh,
  kAsync,
  kTensor,
  kWriteBack,  // buffer_wbl2
};
template <>
inline constexpr auto kEnumNames<AmdMemoryKind> =
    Names("scalar", "lds", "load", "store", "atomic", "flat_load", "flat_store", "flat_atomic",
          "sample", "bvh", "async", "tensor", "write_back");

// Empty for an instruction that raises no counter. It compares text, so keep the answer.
std::optional<AmdMemoryKind> AmdMemoryKindOf(std::string_view mnemonic);

// How one kind of instruction is counted.
struct AmdCounting {
  AmdCounter counter = AmdCounter::kLoad;
  bool in_order = true;
  bool also_counts_as_lds = false;  // A flat address may lead to LDS. `in_order` holds for both.
};

struct AmdWaitCounters {
  const AmdCounterInfo& Info(AmdCounter counter) const;

  // `returns_value` matters only for atomics.
  const AmdCounting& CountingOf(AmdMemoryKind kind, bool returns_value = true) const;

  struct Counters {
    AmdCounterInfo load, store, lds, scalar, exports, sample, bvh, translation, async, tensor;
  };
  // A kind that the family lacks keeps the default, and is never asked for.
  struct Kinds {
    AmdCounting scalar, lds, load, store, flat_load, flat_store, sample, bvh, async, tensor,
        write_back;
  };

  Counters counters;
  Kinds kinds;
  std::string_view source;
};

// AmdFamily::wait_counters points to one of these.
extern const AmdWaitCounters kGfx6WaitCounters;
extern const AmdWaitCounters kGfx9WaitCounters;
extern const AmdWaitCounters kGfx10WaitCounters;
extern const AmdWaitCounters kGfx12WaitCounters;
extern const AmdWaitCounters kGfx125WaitCounters;

}  // namespace kw
