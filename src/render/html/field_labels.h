#pragma once

#include <initializer_list>

#include "model/field_info.h"

namespace kw {

// What a page needs to show the fields of `results`, and of every record nested in them: an object
// from each name to its `label`, `unit` and `description`. Where records share a name, the
// outermost describes it.
Value FieldLabels(std::initializer_list<RecordGetter> results);

}  // namespace kw
