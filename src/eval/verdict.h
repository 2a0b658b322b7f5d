#pragma once

#include "eval/eval_job.h"
#include "eval/evaluation.h"
#include "eval/job_events.h"

namespace kw {

// The result of one evaluation, as far as it follows from its events. ConcludeEval adds the rest.
Evaluation VerdictOn(const EvalJob& job, const EvalSettings& settings, const JobEvents& events);

}  // namespace kw
