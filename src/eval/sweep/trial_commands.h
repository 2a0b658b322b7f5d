// The user's commands with one trial's parameters filled in, and what comes of running them.
#pragma once

#include <optional>
#include <string>

#include "analysis/query.h"
#include "eval/job_events.h"
#include "eval/sweep/plan.h"
#include "targets/jobs.h"
#include "targets/target.h"

namespace kw {

// The plan's command. Its key leaves out `files`, since it may build some of them itself.
Job TrialJob(const SweepPlan& plan, const Value& parameters, const Payload& files,
             const Target& target);
CommandMeasurement MeasureCommand(const SweepPlan& plan, const JobEvents& events);

// The plan's --compile command, for this machine. `trial_key` is that of the job that it precedes.
Job CompileJob(const SweepPlan& plan, const Value& parameters, const std::string& trial_key,
               const Target& here);

// Whether the kernels that it left in `folder` are worth running.
CompileCheck CheckCompiled(const JobEvents& events, const std::string& folder,
                           const std::optional<Condition>& filter);

}  // namespace kw
