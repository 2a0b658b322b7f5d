// `mcp`. Its tools are described by the options of the commands that they run.
#include "cli/options.h"
#include "mcp/server.h"

namespace kw {
namespace {

constexpr std::string_view kSkill =
#include "SKILL.md.inc"
    ;

struct McpArguments {
  std::function<Tool(const std::vector<std::string>&)> describe;
  bool allows_running = false;
  bool prints_skill = false;
};

Result<Outcome> RunMcp(const McpArguments& arguments) {
  if (arguments.prints_skill) return WriteFile("-", kSkill).map([] { return Outcome::kDone; });
  std::vector<Tool> tools;
  for (const std::string_view name : Split(
           "analyze,diff,emulate,occupancy,roofline model,roofline llm,roofline diffusion,roofline "
           "kernels,corpus search,corpus show,metrics,gpus,eval,profile",
           ',')) {
    const std::vector<std::string_view> words = Split(name, ' ');
    Tool tool = arguments.describe({words.begin(), words.end()});
    tool.runs_code = IsOneOf(name, {"eval", "profile"});
    // An argument could otherwise map any file, for the kernel to change.
    if (name == "emulate") tool.fixed_options = {"--read-only"};
    // These write files, or something other than one JSON document.
    std::erase_if(tool.parameters, [](const ToolParameter& parameter) {
      return IsOneOf(parameter.flag, {"--help", "--format", "--json", "--csv", "--jsonl",
                                      "--output", "--export-csv", "--template", "--resume",
                                      "--jobs", "--save", "--map", "--read-only"});
    });
    if (!tool.runs_code || arguments.allows_running) tools.push_back(std::move(tool));
  }
  KW_CHECK(ServeMcp(tools, KERNWRIGHT_VERSION));
  return Outcome::kDone;
}

void DefineMcp(Command& command, McpArguments& arguments) {
  arguments.describe = [command](const std::vector<std::string>& path) {
    return command.DescribeSibling(path);
  };
  command.Flag("--allow-run", arguments.allows_running,
               "Also offer eval and profile, which run any code");
  command.Flag("--skill", arguments.prints_skill,
               "Print the skill file that teaches an agent the loop");
  command.Footer(
      "It speaks the Model Context Protocol on standard input and output.\n\nExamples:\n  "
      "kernwright mcp --allow-run\n  kernwright mcp --skill > SKILL.md");
}

}  // namespace

void AddMcpCommand(Command& root) {
  root.AddCommand("mcp", "Serve these tools to a coding agent", RunMcp, DefineMcp);
}

}  // namespace kw
