#include "cli/show.h"

#include <algorithm>

#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"

namespace kw {

Result<Output> OpenOutput(const OutputArguments& arguments,
                          const std::vector<std::string>& inputs) {
  if (IsRegularFile(arguments.path)) {
    const std::string output = CanonicalPath(arguments.path);
    if (std::ranges::find(inputs, output, CanonicalPath) != inputs.end())
      return FailUsage("-o would overwrite the input {}", Printable(arguments.path));
  }
  return Output::Open(arguments.path);
}

}  // namespace kw
