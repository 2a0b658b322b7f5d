#include "eval/profilers.h"

#include <algorithm>
#include <array>

#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kProfileTorch =
#include "_profile_torch.py.inc"
    ;

// An option that we give unless the user does.
struct DefaultOption {
  std::string_view name;
  std::string_view value;
  std::string_view short_name;

  bool IsReplacedBy(std::string_view given) const {
    return Before(given, "=") == name || (!short_name.empty() && given.starts_with(short_name));
  }
};

struct Profiler {
  std::string_view name;
  std::string_view output;     // The words that send its report to $KERNWRIGHT_OUT, for a shell.
  std::string_view separator;  // Before the command, if it needs one.
  std::vector<DefaultOption> defaults;
};

// ncu would lock the clocks, and would replay every launch of a long program dozens of times.
// nsys would leave out the kernels of CUDA graphs.
const std::array<Profiler, 4>& Profilers() {
  static const std::array<Profiler, 4> kProfilers{{
      {.name = "ncu",
       .output = "--export \"$KERNWRIGHT_OUT/report\"",
       .defaults = {{.name = "--set", .value = "full"},
                    {.name = "--clock-control", .value = "none"},
                    {.name = "--launch-count", .value = "20", .short_name = "-c"},
                    {.name = "--target-processes", .value = "all"}}},
      {.name = "nsys",
       .output = "profile --output \"$KERNWRIGHT_OUT/report\" --export sqlite",
       .defaults = {{.name = "--trace", .value = "cuda,nvtx", .short_name = "-t"},
                    {.name = "--sample", .value = "none", .short_name = "-s"},
                    {.name = "--cuda-graph-trace", .value = "node"}}},
      {.name = "rocprofv3",
       .output = "--output-directory \"$KERNWRIGHT_OUT\"",
       .separator = "--",
       .defaults = {{.name = "--kernel-trace"},
                    {.name = "--memory-copy-trace"},
                    {.name = "--output-format", .value = "csv"}}},
      {.name = "rocprof-compute",
       // From 3.7, --path is called --output-directory.
       .output = "profile --name report $(rocprof-compute profile --help 2>&1 | grep -q -e "
                 "--output-directory && echo --output-directory || echo --path) "
                 "\"$KERNWRIGHT_OUT/report\"",
       .separator = "--",
       .defaults = {{.name = "--no-roof"}}},
  }};
  return kProfilers;
}

// Our script goes between Python's own options and what Python was to run, which the script then
// runs under the profiler: `python -X dev train.py` becomes `python -X dev -c SCRIPT train.py`.
Result<std::vector<std::string>> UnderPyTorch(std::vector<std::string> command) {
  if (command.front().ends_with(".py")) command.insert(command.begin(), "python3");
  if (!FileNameOf(command.front()).starts_with("python") || command.size() < 2)
    return FailUsage("--tool torch takes a Python command, as in `-- python train.py`");
  const auto is_option = [](std::string_view word) {
    return word.starts_with('-') && !IsOneOf(word, {"-m", "-c"});
  };
  const size_t last = command.size() - 1;  // It is left for the script, whatever it is.
  size_t program = 1;
  while (program < last && is_option(command[program])) {
    const bool has_value = IsOneOf(command[program], {"-W", "-X"}) && program + 1 < last;
    program += has_value ? 2 : 1;
  }
  command.insert(command.begin() + static_cast<ptrdiff_t>(program),
                 {"-c", std::string(kProfileTorch)});
  return command;
}

Status CheckWordsSurviveSplitting(const std::vector<std::string>& command) {
  for (const std::string& word : command) {
    if (word.empty() || word.find_first_of(" \t\n'\"\\") != std::string::npos)
      return FailUsage(
          "rocprof-compute joins its command's words and splits them again, which would change "
          "'{}'; put the command in a script",
          word);
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> ProfiledCommand(std::string_view tool,
                                                 const std::vector<std::string>& tool_options,
                                                 const std::vector<std::string>& command) {
  if (command.empty())
    return FailUsage("give the command after --, as in `kernwright profile -- python train.py`");
  if (tool == "torch") {
    if (!tool_options.empty()) return FailUsage("--tool torch takes no --tool-arg");
    return UnderPyTorch(command);
  }
  const auto profiler = std::ranges::find(Profilers(), tool, &Profiler::name);
  if (profiler == Profilers().end()) return FailUsage("unknown profiler '{}'", tool);
  if (tool == "rocprof-compute") KW_CHECK(CheckWordsSurviveSplitting(command));

  // The shell expands $KERNWRIGHT_OUT. The other words reach it as "$@", so they need no quoting.
  const std::string script =
      Format("PATH=\"$PATH:/opt/rocm/bin:/usr/local/cuda/bin\"; exec {} {} \"$@\"", tool,
             profiler->output);
  std::vector<std::string> words{"sh", "-c", script, "kernwright"};
  for (const DefaultOption& usual : profiler->defaults) {
    const auto replaces = [&](std::string_view given) { return usual.IsReplacedBy(given); };
    if (std::ranges::any_of(tool_options, replaces)) continue;
    words.emplace_back(usual.name);
    if (!usual.value.empty()) words.emplace_back(usual.value);
  }
  words.insert(words.end(), tool_options.begin(), tool_options.end());
  if (!profiler->separator.empty()) words.emplace_back(profiler->separator);
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace kw
