// Input that can be read only once, and has no name or folder of its own.
#pragma once

#include <string>
#include <string_view>

#include "support/blob.h"
#include "support/result.h"

namespace kw {

// Whether it is "-", /dev/stdin or a path such as /dev/fd/63, which a shell gives for <(command).
// Such a path's last part names nothing, and no files lie beside it.
bool NamesDescriptor(std::string_view path);

// Whether it is that or a named pipe.
bool IsPiped(const std::string& path);

// All that standard input ("-") or the pipe at `path` delivers. It is kept, so that every later
// call for the same pipe gives the same.
Result<Blob> ReadPipe(const std::string& path);

}  // namespace kw
