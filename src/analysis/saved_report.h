#pragma once

#include "input/reader.h"

namespace kw {

// The output of `analyze --json` or `watch --log`. It is read only where the user names it, so that
// a report saved into a build folder does not repeat that folder's kernels.
extern const Reader kSavedReportReader;

}  // namespace kw
