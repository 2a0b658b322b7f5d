#pragma once

#include "input/reader.h"

namespace kw {

// A build log with the remarks of clang's -Rpass-analysis=kernel-resource-usage.
extern const Reader kResourceRemarksReader;

}  // namespace kw
