#pragma once

#include <vector>

#include "timeline/trace.h"

namespace kw {

// Ties GPU work to the call and the operators that launched it. Making one sorts the trace's calls
// and ranges, and sets each event's `cause`.
class Attribution {
 public:
  explicit Attribution(Trace& trace);

  // Null if the trace has none, or cannot tell which of several processes made it.
  const HostCall* CallOf(const GpuEvent& event) const;

  // The outermost PyTorch operator around a range, which is the same for every vendor. If there is
  // none, the range itself.
  Id Outermost(Id range) const { return outermost_[range]; }

 private:
  void NestRanges();
  void SetCauses(Trace& trace) const;
  Id RangeAround(const HostCall& call) const;

  const Trace& trace_;
  std::vector<Id> parents_;
  std::vector<Id> outermost_;
};

}  // namespace kw
