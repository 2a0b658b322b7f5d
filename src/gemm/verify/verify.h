#pragma once

#include <functional>

#include "gemm/operations.h"
#include "gemm/verify/verdicts.h"

namespace kw::gemm {

struct VerifyRequest {
  Choice choice;
  Numbers indexes;  // Only these, if there are any.
  std::optional<int64_t> sample;
  int64_t seed = 0;
  int jobs = 1;
  std::function<void(int64_t done, int64_t total)> progress;  // Called from any thread.
};

// Runs each solution in the emulator.
Result<VerifyReport> Verify(const Library& library, const VerifyRequest& request);

}  // namespace kw::gemm
