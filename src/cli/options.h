// How commands declare their options, with no sight of CLI11.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "mcp/server.h"
#include "reference/metrics.h"
#include "support/text.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace kw {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option Required();
  Option Type(const std::string& name);  // As help shows its value.
  Option Group(const std::string& name);
  Option Excludes(Option other);
  Option OneOf(const std::vector<std::string>& choices);

 private:
  friend class Command;
  CLI::Option* option_;
};

// What may follow some words of a command line.
struct Continuations {
  std::vector<std::string> commands;
  std::vector<std::string> options;
  std::string awaited;  // The option or argument whose value comes next, by its first long name.
  std::vector<std::string> choices;
  std::vector<RecordGetter> results;  // What the command prints.
};

// A name in capitals with no dashes is positional.
class Command {
 public:
  using Runner = std::function<Result<Outcome>()>;
  struct Parse {
    std::vector<std::string> words;
    Runner chosen;
    struct Trailing {
      std::vector<std::string>* words;
      std::string_view usage;
    };
    std::map<const CLI::App*, Trailing> trailing;

    struct Results {
      std::vector<RecordGetter> records;
      const Selection* selection;  // Null if it is not checked before the command runs.
    };
    std::map<const CLI::App*, Results> results;

    std::vector<RecordGetter> RecordsOf(const CLI::App* command) const;
  };

  Command(CLI::App* app, Parse* parse) : app_(app), parse_(parse) {}

  template <typename Arguments>
  void AddCommand(const std::string& name, const std::string& summary,
                  Result<Outcome> (*run)(const Arguments&), void (*define)(Command&, Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    Command command = AddRunnable(name, summary, [run, arguments] { return run(*arguments); });
    if (NeedsOptionsOf(name)) define(command, *arguments);
  }
  Command AddGroup(const std::string& name, const std::string& summary);

  Option Add(const std::string& names, std::string& target, const std::string& help);
  Option Add(const std::string& names, std::vector<std::string>& target, const std::string& help);
  Option Text(const std::string& names, std::optional<std::string>& target, const std::string& type,
              const std::string& help);

  // With no value it stores empty text.
  Option OptionalValue(const std::string& names, std::optional<std::string>& target,
                       const std::string& type, const std::string& help);

  // Given once for each item; with commas between them too; and at most once.
  Option Repeated(const std::string& names, std::vector<std::string>& target,
                  const std::string& type, const std::string& help);
  Option List(const std::string& names, std::vector<std::string>& target, const std::string& type,
              const std::string& help);
  Option One(const std::string& names, std::vector<std::string>& target, const std::string& type,
             const std::string& help);

  // CLI11's own conversion reads 010 as octal and words its errors for programmers.
  template <typename Target>
  Option Number(const std::string& names, Target& target, int64_t least, int64_t most,
                const std::string& help) {
    const auto store = [&target, least, most](const std::string& text) -> Status {
      const int64_t number = ParseInteger(text).value_or(INT64_MIN);
      if (number < least || number > most)
        return Fail("expected a whole number from {} to {}, not '{}'", least, most, text);
      target = number;
      return {};
    };
    return Call(names, store, help).Type("N");
  }
  Option Real(const std::string& names, std::optional<double>& target, double most,
              const std::string& help, double least = 0);

  Option Flag(const std::string& names, bool& target, const std::string& help);
  Option Action(const std::string& names, const std::function<void()>& action,
                const std::string& help);
  Option Find(const std::string& name);

  // Takes the words after "--" as they are. `usage` shows them in the help.
  void Trailing(std::vector<std::string>& target, std::string_view usage = "-- COMMAND...");
  void Output(OutputArguments& output, bool has_html = false);

  enum class Check : uint8_t { kBeforeRunning, kWhenPrinted };

  // Declares the kinds of result that the command can print, the usual one first. That lists their
  // fields in `metrics` and in the MCP schema. It adds --table, --filter, --sort and --fields,
  // except those that the command already has, or has no table for. `check` says when their names
  // are checked.
  template <HasFields... Results>
  void Prints(OutputArguments& output, Check check = Check::kBeforeRunning) {
    DeclareResults({InfoOf<Results>...}, output.selection, check);
  }

  void Footer(const std::string& text);

  // What every command of the program declared with Prints, in the order of the help.
  std::vector<CommandResult> AllResults() const;

  // Another command of the program, with its options.
  Tool DescribeSibling(const std::vector<std::string>& path) const;

  // For `words` after the program's name. Call it on a command that is directly below that.
  Continuations After(const std::vector<std::string>& words) const;

  // The whole command line, as typed.
  const std::vector<std::string>& words() const { return parse_->words; }

 private:
  Option Call(const std::string& names, const std::function<Status(const std::string&)>& store,
              const std::string& help);
  void DeclareResults(std::vector<RecordGetter> records, Selection& selection, Check check);
  bool NeedsOptionsOf(std::string_view command) const;
  Command AddRunnable(const std::string& name, const std::string& summary, const Runner& run);

  CLI::App* app_;
  Parse* parse_;
};

void AddKernelCommands(Command& root);
void AddEmulateCommand(Command& root);
void AddRooflineCommands(Command& root);
void AddEvalCommands(Command& root);
void AddTargetCommands(Command& root);
void AddGemmCommands(Command& root);
void AddCorpusCommands(Command& root);
void AddMcpCommand(Command& root);
void AddReferenceCommands(Command& root);
void AddCompletionCommand(Command& root);

}  // namespace kw
