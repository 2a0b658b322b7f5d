// Shell completion. The shell's script only asks this program, so it never falls behind the
// options.
#include "cli/options.h"
#include "hardware/gpus.h"
#include "model/kernel.h"
#include "support/output.h"
#include "targets/target_store.h"

namespace kw {
namespace {

// With no candidates, each falls back on file names.
constexpr std::string_view kBash = R"sh(_kernwright() {
  local words
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
  mapfile -t COMPREPLY < <("$1" completion -- "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]#--*=}")
}
complete -o default -F _kernwright kernwright
)sh";
constexpr std::string_view kZsh = R"sh(#compdef kernwright
_kernwright() {
  local -a found=(${(f)"$(${words[1]} completion -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
compdef _kernwright kernwright
)sh";
constexpr std::string_view kFish = R"sh(function __kernwright
  set -l current (commandline -ct)
  set -l found (kernwright completion -- (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c kernwright -f -a '(__kernwright)'
)sh";

struct CompletionArguments {
  std::string shell;
  std::vector<std::string> words;
  std::optional<Command> command;
};

// The kind of record whose fields --sort and --fields take, unless --table is given.
const RecordInfo& LeadingRecord(const RecordInfo& result) {
  const FieldInfo* table = result.Find(result.leading_table);
  return table == nullptr ? result : table->shape.record();
}

std::vector<std::string> ValuesOf(const Continuations& next, bool is_of_targets) {
  std::vector<std::string> values = next.choices;
  if (IsOneOf(next.awaited, {"gpu", "arch", "architecture"})) {
    for (const Gpu& gpu : LoadGpus().value_or(std::vector<Gpu>()))
      values.insert(values.end(), {gpu.name, gpu.architecture});
  } else if (next.awaited == "target" || (is_of_targets && next.awaited == "NAME")) {
    for (const Target& target : ListTargets().value_or(TargetList()).targets)
      values.push_back(target.name);
  } else if (IsOneOf(next.awaited, {"sort", "fields"})) {
    for (const RecordGetter result : next.results) {
      const RecordInfo& row = LeadingRecord(result());
      values.insert(values.end(), row.field_names.begin(), row.field_names.end());
    }
  } else if (next.awaited == "table") {
    for (const RecordGetter result : next.results)
      std::ranges::move(TablePaths(result()), std::back_inserter(values));
  } else if (next.awaited == "TOPIC") {
    values = TablePaths(InfoOf<Metrics>());
  }
  return values;
}

// The last word is the one being typed. What comes before an `=` or a comma in it is kept.
std::string Candidates(const Command& command, std::vector<std::string> words) {
  const std::string typed = std::move(words.back());
  words.pop_back();
  if (std::ranges::find(words, "--") != words.end()) return {};
  const bool has_value = typed.starts_with("--") && Contains(typed, "=");
  if (has_value) words.emplace_back(Before(typed, "="));
  const Continuations next = command.After(words);
  std::vector<std::string> all = next.commands;
  if (typed.starts_with('-') && !has_value)
    all = next.options;
  else if (all.empty())
    all = ValuesOf(next, words.front() == "target");
  const std::string kept = typed.substr(0, typed.find_last_of("=,") + 1);
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  std::string lines;
  for (const std::string& candidate : all) {
    if (Lowercase(kept + candidate).starts_with(Lowercase(typed)))
      lines += Format("{}{}\n", kept, candidate);
  }
  return lines;
}

Result<Outcome> RunCompletion(const CompletionArguments& arguments) {
  if (arguments.shell.empty() == arguments.words.empty())
    return FailUsage("name a shell: bash, zsh or fish");
  KW_CHECK(WriteFile("-", arguments.shell.empty()
                              ? Candidates(*arguments.command, arguments.words)
                              : std::string(arguments.shell == "bash"
                                                ? kBash
                                                : (arguments.shell == "zsh" ? kZsh : kFish))));
  return Outcome::kDone;
}

void DefineCompletion(Command& command, CompletionArguments& arguments) {
  arguments.command = command;
  command.Add("SHELL", arguments.shell, "").OneOf({"bash", "zsh", "fish"});
  command.Trailing(arguments.words, "");
  command.Footer(
      "Examples:\n  source <(kernwright completion bash)    # in ~/.bashrc; likewise for zsh\n  "
      "kernwright completion fish | source");
}

}  // namespace

void AddCompletionCommand(Command& root) {
  root.AddCommand("completion", "Print a script that completes commands and options", RunCompletion,
                  DefineCompletion);
}

}  // namespace kw
