#pragma once

#include <span>

#include "input/reader.h"
#include "support/isolation.h"

namespace kw {

// A database may hold both a trace and counters, so its reader is put together here.
extern const Reader kTraceDatabaseReader;

// The reader for `input`'s content, or null. For a reader of text, `input` is converted to UTF-8.
Result<const Reader*> Recognize(Input& input);

// What `main` has to serve; see support/isolation.h.
std::span<const IsolatedTask> IsolatedTasks();

}  // namespace kw
