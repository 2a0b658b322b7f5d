#pragma once

#include "model/record_query.h"

namespace kw {

// A usage error if all `kernels` are one vendor's and `gate` names a field of the other's. The gate
// could never be true by that field, so with --allow-unknown it would pass anything.
Status CheckVendorFields(const Condition& gate, const KernelList& kernels);

}  // namespace kw
