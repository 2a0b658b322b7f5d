#pragma once

#include "timeline/trace.h"

namespace kw {

// The trace in a few hundred equal slices, or nothing if it has no events. `categories` is by the
// id of a name, and the events are in order of their start.
std::optional<TraceActivity> ActivityOf(const Trace& trace,
                                        const std::vector<std::string_view>& categories);

}  // namespace kw
