// A Model Context Protocol server on standard input and output. Each tool is one of this program's
// own commands, run as a child, so the two cannot differ and a crash in one call ends no other.
#pragma once

#include <string>
#include <vector>

#include "model/field_info.h"
#include "support/result.h"

namespace kw {

struct ToolParameter {
  enum class Kind : uint8_t { kText, kWhole, kNumber, kFlag, kList };

  std::string name;
  std::string flag;  // Empty if it is positional, and "--" for the words of a user's command.
  Kind kind = Kind::kText;
  bool is_required = false;
  std::string description;
};

struct Tool {
  std::vector<std::string> command;
  std::string description;
  std::vector<ToolParameter> parameters;
  bool runs_code = false;
  std::vector<std::string> fixed_options;  // Every call has them.
  std::vector<RecordGetter> results;       // The kinds that its command may print.
};

// Until standard input ends.
Status ServeMcp(const std::vector<Tool>& tools, std::string_view version);

}  // namespace kw
