#include "hardware/amd_counters.h"

#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kSource =
    "The waits that llc 22 inserts (SIInsertWaitcnts.cpp); widths from AMDGPUBaseInfo.cpp";

// Loads and stores share vmcnt, and stay in order with each other. Scalar accesses share lgkmcnt
// with LDS.
constexpr AmdWaitCounters::Kinds kGcnKinds{
    .scalar = {.counter = AmdCounter::kLds, .in_order = false},
    .lds = {.counter = AmdCounter::kLds},
    .load = {.counter = AmdCounter::kLoad},
    .store = {.counter = AmdCounter::kLoad},
    .flat_load = {.counter = AmdCounter::kLoad, .in_order = false, .also_counts_as_lds = true},
    .flat_store = {.counter = AmdCounter::kLoad, .in_order = false, .also_counts_as_lds = true},
    .sample = {.counter = AmdCounter::kLoad},
    // A wait for 0 covers buffer_wbl2, but llc 22 does not count on its place in the order.
    .write_back = {.counter = AmdCounter::kLoad, .in_order = false}};

// Stores get a counter of their own, and the counts of a flat access drop in order with the rest.
constexpr AmdWaitCounters::Kinds kGfx10Kinds{
    .scalar = {.counter = AmdCounter::kLds, .in_order = false},
    .lds = {.counter = AmdCounter::kLds},
    .load = {.counter = AmdCounter::kLoad},
    .store = {.counter = AmdCounter::kStore},
    .flat_load = {.counter = AmdCounter::kLoad, .also_counts_as_lds = true},
    .flat_store = {.counter = AmdCounter::kStore, .also_counts_as_lds = true},
    .sample = {.counter = AmdCounter::kLoad},
    .bvh = {.counter = AmdCounter::kLoad}};

constexpr AmdWaitCounters::Kinds kGfx12Kinds{
    .scalar = {.counter = AmdCounter::kScalar, .in_order = false},
    .lds = {.counter = AmdCounter::kLds},
    .load = {.counter = AmdCounter::kLoad},
    .store = {.counter = AmdCounter::kStore},
    .flat_load = {.counter = AmdCounter::kLoad, .also_counts_as_lds = true},
    .flat_store = {.counter = AmdCounter::kStore, .also_counts_as_lds = true},
    .sample = {.counter = AmdCounter::kSample},
    .bvh = {.counter = AmdCounter::kBvh},
    .async = {.counter = AmdCounter::kAsync},
    .tensor = {.counter = AmdCounter::kTensor}};

bool IsScalarAccess(std::string_view mnemonic) {
  if (Contains(mnemonic, "prefetch")) return false;
  return StartsWithAny(mnemonic,
                       {"s_load", "s_store", "s_buffer_", "s_atomic", "s_scratch_", "s_dcache",
                        "s_memtime", "s_memrealtime", "s_atc_probe", "s_gl1_inv", "s_sendmsg_rtn"});
}

std::optional<AmdMemoryKind> VectorMemoryKindOf(std::string_view mnemonic) {
  using enum AmdMemoryKind;
  if (ContainsAny(mnemonic, {"_sample", "_gather", "_msaa"})) return kSample;
  if (Contains(mnemonic, "_bvh")) return kBvh;
  if (!ContainsAny(mnemonic, {"_load", "_store", "_atomic"})) return std::nullopt;
  if (Contains(mnemonic, "_async")) return kAsync;
  if (mnemonic.starts_with("tensor_")) return kTensor;
  const bool is_flat = mnemonic.starts_with("flat_");
  if (Contains(mnemonic, "_atomic")) return is_flat ? kFlatAtomic : kAtomic;
  if (Contains(mnemonic, "_store")) return is_flat ? kFlatStore : kStore;
  return is_flat ? kFlatLoad : kLoad;
}

}  // namespace

constinit const AmdWaitCounters kGfx6WaitCounters{
    .counters = {.load = {.name = "vmcnt", .bits = 4},
                 .lds = {.name = "lgkmcnt", .bits = 4},
                 .exports = {.name = "expcnt", .bits = 3}},
    .kinds = kGcnKinds,
    .source = kSource};

constinit const AmdWaitCounters kGfx9WaitCounters{
    .counters = {.load = {.name = "vmcnt", .bits = 6},
                 .lds = {.name = "lgkmcnt", .bits = 4},
                 .exports = {.name = "expcnt", .bits = 3}},
    .kinds = kGcnKinds,
    .source = kSource};

constinit const AmdWaitCounters kGfx10WaitCounters{
    .counters = {.load = {.name = "vmcnt", .bits = 6},
                 .store = {.name = "vscnt", .bits = 6},
                 .lds = {.name = "lgkmcnt", .bits = 6},
                 .exports = {.name = "expcnt", .bits = 3}},
    .kinds = kGfx10Kinds,
    .source = kSource};

constinit const AmdWaitCounters kGfx12WaitCounters{
    .counters = {.load = {.name = "loadcnt", .bits = 6},
                 .store = {.name = "storecnt", .bits = 6},
                 .lds = {.name = "dscnt", .bits = 6},
                 .scalar = {.name = "kmcnt", .bits = 5},
                 .exports = {.name = "expcnt", .bits = 3},
                 .sample = {.name = "samplecnt", .bits = 6},
                 .bvh = {.name = "bvhcnt", .bits = 3}},
    .kinds = kGfx12Kinds,
    .source = kSource};

constinit const AmdWaitCounters kGfx125WaitCounters{
    .counters = {.load = {.name = "loadcnt", .bits = 6},
                 .store = {.name = "storecnt", .bits = 6},
                 .lds = {.name = "dscnt", .bits = 6},
                 .scalar = {.name = "kmcnt", .bits = 5},
                 .exports = {.name = "expcnt", .bits = 3},
                 .sample = {.name = "samplecnt", .bits = 6},
                 .bvh = {.name = "bvhcnt", .bits = 3},
                 .translation = {.name = "xcnt", .bits = 6},
                 .async = {.name = "asynccnt", .bits = 6},
                 .tensor = {.name = "tensorcnt", .bits = 6}},
    .kinds = kGfx12Kinds,
    .source = kSource};

std::optional<AmdMemoryKind> AmdMemoryKindOf(std::string_view mnemonic) {
  if (IsScalarAccess(mnemonic)) return AmdMemoryKind::kScalar;
  if (StartsWithAny(mnemonic, {"ds_", "lds_"})) return AmdMemoryKind::kLds;
  // These move no data of their own, but are counted.
  if (mnemonic == "buffer_wbl2") return AmdMemoryKind::kWriteBack;
  if (mnemonic == "global_inv") return AmdMemoryKind::kLoad;
  if (mnemonic.starts_with("global_wb")) return AmdMemoryKind::kStore;
  if (StartsWithAny(mnemonic, {"global_", "buffer_", "tbuffer_", "flat_", "scratch_", "image_",
                               "cluster_", "tensor_"})) {
    return VectorMemoryKindOf(mnemonic);
  }
  return std::nullopt;
}

const AmdCounterInfo& AmdWaitCounters::Info(AmdCounter counter) const {
  switch (counter) {
    case AmdCounter::kLoad:
      return counters.load;
    case AmdCounter::kStore:
      return counters.store;
    case AmdCounter::kLds:
      return counters.lds;
    case AmdCounter::kScalar:
      return counters.scalar;
    case AmdCounter::kExport:
      return counters.exports;
    case AmdCounter::kSample:
      return counters.sample;
    case AmdCounter::kBvh:
      return counters.bvh;
    case AmdCounter::kTranslation:
      return counters.translation;
    case AmdCounter::kAsync:
      return counters.async;
    case AmdCounter::kTensor:
      break;
  }
  return counters.tensor;
}

const AmdCounting& AmdWaitCounters::CountingOf(AmdMemoryKind kind, bool returns_value) const {
  switch (kind) {
    case AmdMemoryKind::kScalar:
      return kinds.scalar;
    case AmdMemoryKind::kLds:
      return kinds.lds;
    case AmdMemoryKind::kLoad:
      return kinds.load;
    case AmdMemoryKind::kStore:
      return kinds.store;
    case AmdMemoryKind::kAtomic:
      return returns_value ? kinds.load : kinds.store;
    case AmdMemoryKind::kFlatLoad:
      return kinds.flat_load;
    case AmdMemoryKind::kFlatStore:
      return kinds.flat_store;
    case AmdMemoryKind::kFlatAtomic:
      return returns_value ? kinds.flat_load : kinds.flat_store;
    case AmdMemoryKind::kSample:
      return kinds.sample;
    case AmdMemoryKind::kBvh:
      return kinds.bvh;
    case AmdMemoryKind::kAsync:
      return kinds.async;
    case AmdMemoryKind::kWriteBack:
      return kinds.write_back;
    case AmdMemoryKind::kTensor:
      break;
  }
  return kinds.tensor;
}

}  // namespace kw
