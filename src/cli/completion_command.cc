// Shell completion. The shell's script only asks this program, so it never falls behind the
// options. A Tab after `kernwright analyze --so` runs `kernwright completion -- analyze --so`,
// which prints the candidates, one to a line.
#include "cli/options.h"
#include "hardware/gpus.h"
#include "model/kernel.h"
#include "model/records.h"
#include "model/report.h"
#include "support/output.h"
#include "targets/target_store.h"

namespace kw {
namespace {

// With no candidates, each falls back on file names. Bash's own list of words is cut at `=`, so its
// script splits the line itself, and then takes "--flag=" off each candidate.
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
  std::vector<std::string> words;  // Those after "--", which a shell's script passes.
  std::optional<Command> command;  // This one, through which the others are found.
};

// What --table was given among `words`, or empty.
std::string ChosenTable(const std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (Consume(word, "--table=")) return std::string(word);
    if (word == "--table" && i + 1 < words.size()) return words[i + 1];
  }
  return {};
}

// What --sort and --fields take.
std::vector<std::string> FieldNames(const RecordInfo& result, const std::string& table) {
  std::vector<std::string> names;
  const bool is_analysis = &result == &InfoOf<Report>();
  if (is_analysis && IsOneOf(table, {"", "kernels", "launches", "timelines"})) {
    for (const AnyField& field : AllFields()) names.emplace_back(field.info->name);
    return names;
  }
  const Result<TableQuery> query = TableQuery::Compile(result, {.table = table});
  return query ? query->FieldNames() : names;
}

// Each path, and its last part.
std::vector<std::string> TableNames(const RecordInfo& result) {
  std::vector<std::string> names;
  for (const std::string& path : TablePaths(result)) {
    names.push_back(path);
    names.emplace_back(Split(path, '.').back());
  }
  return names;
}

std::vector<std::string> TopicNames(const Command& command) {
  const Metrics metrics = AllMetrics(command.AllResults());
  std::vector<std::string> names = TablePaths(InfoOf<Metrics>());
  for (const FieldEntry& field : *metrics.record_fields) names.push_back(field.name);
  for (const FindingEntry& finding : *metrics.findings) names.emplace_back(finding.id);
  return names;
}

// What the option or positional argument that comes next may be given.
std::vector<std::string> ValuesOf(const Continuations& next, const Command& command,
                                  const std::vector<std::string>& earlier) {
  const bool is_target_command = earlier.front() == "target";
  std::vector<std::string> values = next.choices;
  if (IsOneOf(next.awaited, {"gpu", "arch", "architecture"})) {
    for (const Gpu& gpu : LoadGpus().value_or(std::vector<Gpu>()))
      values.insert(values.end(), {gpu.name, gpu.architecture});
  } else if (next.awaited == "target" || (is_target_command && next.awaited == "NAME")) {
    for (const Target& target : ListTargets().value_or(TargetList()).targets)
      values.push_back(target.name);
  } else if (IsOneOf(next.awaited, {"sort", "fields"})) {
    for (const RecordGetter result : next.results)
      std::ranges::move(FieldNames(result(), ChosenTable(earlier)), std::back_inserter(values));
  } else if (next.awaited == "table") {
    for (const RecordGetter result : next.results)
      std::ranges::move(TableNames(result()), std::back_inserter(values));
  } else if (next.awaited == "TOPIC") {
    values = TopicNames(command);
  }
  return values;
}

// All that may follow `earlier`, whether or not it starts as `typed` does.
std::vector<std::string> Choices(const Command& command, std::vector<std::string> earlier,
                                 std::string_view typed) {
  // "--sort=vg" is completed as "--sort vg" would be.
  const bool has_value = typed.starts_with("--") && Contains(typed, "=");
  if (has_value) earlier.emplace_back(Before(typed, "="));
  const Continuations next = command.After(earlier);
  if (typed.starts_with('-') && !has_value) return next.options;
  if (!next.commands.empty()) return next.commands;
  // There is an earlier word, or the root's commands would have been returned.
  return ValuesOf(next, command, earlier);
}

// The last word is the one being typed. Only what follows its last `=` or comma is completed, so
// "--fields=name,vg" gives "--fields=name,vgpr_count", among others.
std::string Candidates(const Command& command, std::vector<std::string> words) {
  const std::string typed = std::move(words.back());
  words.pop_back();
  // What follows "--" is not ours to complete.
  if (std::ranges::find(words, "--") != words.end()) return {};

  std::vector<std::string> choices = Choices(command, std::move(words), typed);
  std::ranges::sort(choices);
  choices.erase(std::ranges::unique(choices).begin(), choices.end());

  const size_t separator = typed.find_last_of("=,");
  const std::string kept = separator == std::string::npos ? "" : typed.substr(0, separator + 1);
  std::string lines;
  for (const std::string& choice : choices) {
    if (Lowercase(kept + choice).starts_with(Lowercase(typed)))
      lines += Format("{}{}\n", kept, choice);
  }
  return lines;
}

std::string_view ScriptFor(std::string_view shell) {
  if (shell == "bash") return kBash;
  return shell == "zsh" ? kZsh : kFish;
}

// A person names a shell, and a shell's script passes words.
Result<Outcome> RunCompletion(const CompletionArguments& arguments) {
  const bool has_shell = !arguments.shell.empty();
  const bool has_words = !arguments.words.empty();
  if (has_shell == has_words) return FailUsage("name a shell: bash, zsh or fish");
  const std::string text = has_shell ? std::string(ScriptFor(arguments.shell))
                                     : Candidates(*arguments.command, arguments.words);
  KW_CHECK(WriteFile("-", text));
  return Outcome::kDone;
}

void DefineCompletion(Command& command, CompletionArguments& arguments) {
  arguments.command = command;
  command.Add("SHELL", arguments.shell, "").OneOf({"bash", "zsh", "fish"});
  command.Trailing(arguments.words, "");
  command.Footer(
      "Examples:\n"
      "  source <(kernwright completion bash)    # in ~/.bashrc; likewise for zsh\n"
      "  kernwright completion fish | source");
}

}  // namespace

void AddCompletionCommand(Command& root) {
  root.AddCommand("completion", "Print a script that completes commands and options", RunCompletion,
                  DefineCompletion);
}

}  // namespace kw
