// The work of the `target` commands that give a result.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "targets/results.h"
#include "targets/session.h"

namespace kw {

Result<TargetSummaries> Summarize(const std::vector<Target>& targets);

// Runs one job that is never repeated, and closes the session. A job that was lost or stopped is a
// failure.
Status RunOnce(Session& session, Value::Object request, const Connection::OnEvent& on_event,
               const Notify& notify);

// What the session's machine has, and what it lacks. It closes the session.
Result<TargetProbe> Probe(Session& session, const Notify& notify);

// Deletes the rented machines that no command is using: those of `target_name`, or of every target
// if that is empty. One that is kept alive goes only if its target is named, or with `also_kept`.
Result<TargetCleanup> CleanUp(const std::string& target_name, bool also_kept,
                              std::vector<std::string>& problems);

}  // namespace kw
