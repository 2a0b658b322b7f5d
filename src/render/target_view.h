// The results of the `target` commands, for people.
#pragma once

#include "render/result.h"
#include "targets/results.h"

namespace kw {

void DrawTargets(const TargetSummaries& summaries, Page& page);
void DrawCleanup(const TargetCleanup& cleanup, Page& page);

// The views refer to their argument. `settings` are from Target::Shown.
ResultViews ProbeViews(const TargetProbe& probe);
ResultViews SettingsViews(const Value::Object& settings);

}  // namespace kw
