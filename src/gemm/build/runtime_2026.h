// What differs for hipBLASLt's runtime of late 2026. It follows that runtime's source, and has
// never been loaded by it.
#pragma once

#include "gemm/logic/logic_file.h"

namespace kw::gemm {

Value RecordFor2026(const Value& record, const Solution& solution);
Value TreeFor2026(const Value& tree);
std::string SumKernelNameFor2026(std::string_view name);

}  // namespace kw::gemm
