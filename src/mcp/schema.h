// A tool's JSON Schemas. They follow from its command's options and field tables.
#pragma once

#include "mcp/server.h"

namespace kw {

// The items that each list of a result gives, unless `limit` is set.
inline constexpr int64_t kUsualLimit = 10;

Value::Object InputSchema(const Tool& tool);

// No member is required, because a page leaves out what is unknown. Descriptions are left to the
// `metrics` tool, since they would take most of an agent's context.
Value::Object OutputSchema(const Tool& tool);

}  // namespace kw
