#pragma once

#include <vector>

#include "eval/eval_job.h"
#include "eval/job_events.h"
#include "model/finding.h"

namespace kw {

// Reasons to doubt an evaluation, which do not change its verdict.
std::vector<Finding> FindingsOfEval(const EvalJob& job, const EvalSettings& settings,
                                    const JobEvents& events);

}  // namespace kw
