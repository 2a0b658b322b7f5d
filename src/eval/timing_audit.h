#pragma once

#include <string>
#include <vector>

#include "eval/evaluation.h"
#include "eval/timing.h"

namespace kw {

struct TimingBreach {
  EvalErrorType type;  // kClock, kStreams or kThreads.
  std::string message;
};

// Time that the candidate spent where its own clock did not see it.
std::vector<TimingBreach> AuditTiming(const CaseSamples& samples);

}  // namespace kw
