// Between a model and the row of model_roofline_meta.csv, which can describe only plain attention
// and one kind of expert.
#pragma once

#include "roofline/models/language_model.h"
#include "roofline/store/rows.h"

namespace kw {

// Heads and head size are chosen so that a reader of the row gets the right KV bytes for each
// token.
GeometryRow GeometryOf(const LanguageModel& model);

// Fails, naming the column, if the row lacks one that is needed. Nothing is taken as zero.
// `extra_cells` are those that someone added to the row, which are read as keys of a config.
Result<LanguageModel> ModelOfGeometry(const GeometryRow& row, const Value::Object& extra_cells);

}  // namespace kw
