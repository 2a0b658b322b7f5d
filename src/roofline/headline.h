#pragma once

#include <optional>
#include <string>
#include <vector>

#include "roofline/peaks.h"
#include "roofline/snapshot.h"
#include "roofline/store/store.h"

namespace kw {

// What the user measured.
struct Achieved {
  bool empty() const { return !rate && !latency_ms && !trace; }

  Figure rate;
  Figure latency_ms;
  std::optional<TracedRun> trace;
};

// One configuration's ceiling, as computed or as a store gives it. Its snapshot and its rows in a
// store are both written from this, so they cannot disagree. Rates are in tokens or images for each
// second, and are empty where the model does not fit.
struct Headline {
  static Headline OfStored(const StoredCeiling& stored);

  // Sets the peaks of `gpus` GPUs and where they are from.
  void SetPeaks(const Peaks& peaks, Dtype type, double gpus);

  std::vector<CeilingRow> StoreRows(const CeilingKey& key) const;

  // `provenance` describes the run. This adds what the ceiling rests on.
  CeilingSnapshot Snapshot(CeilingProvenance provenance, ThroughputUnit unit,
                           const Achieved& achieved) const;

  Figure rate;
  Figure memory_rate;   // If arithmetic were free.
  Figure compute_rate;  // If memory traffic were free.
  Figure prefill_rate;
  Figure ideal_ms;  // For a whole request, or an image.
  std::string bound;
  std::vector<OperationCeiling> operations;

  Figure bandwidth_gb_s;
  Figure tflops;
  std::string peak_convention = "unknown";
  std::string peak_source;
  CeilingSource source = CeilingSource::kComputed;
};

}  // namespace kw
