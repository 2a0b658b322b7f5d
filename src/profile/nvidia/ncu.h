// Readers of Nsight Compute's output.
#pragma once

#include "input/reader.h"

namespace kw {

extern const Reader kNcuReportReader;
extern const Reader kNcuTextReader;
extern const Reader kNcuCsvReader;

// Says why a log that the others have passed over holds no metrics.
extern const Reader kNcuEmptyLogReader;

}  // namespace kw
