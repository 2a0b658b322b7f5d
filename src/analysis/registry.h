#pragma once

#include <span>

#include "input/reader.h"
#include "support/isolation.h"

namespace kw {

// A database may hold both a trace and counters, so its reader is put together here.
extern const Reader kTraceDatabaseReader;

// The reader for `input`'s content, or null. `input` is left in the form that the reader takes:
// this is where an analysed file becomes text.
Result<const Reader*> Recognize(Input& input);

// The reader that can take the file which starts with `input` as it lies, a piece at a time, or
// null. A trace may be larger than memory, so one in UTF-8 never goes through DecodeText.
const Reader* FindStreamingReader(const Input& input);

// What `main` has to serve; see support/isolation.h.
std::span<const IsolatedTask> IsolatedTasks();

}  // namespace kw
