// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/options.h"
#include "render/terminal.h"
#include "support/encoding.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

// CLI11's own notation for lists, exclusions and negated flags is for programmers.
class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command::Parse& parse) : parse_(parse) {
    column_width(kNameColumns);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(app, std::move(name), mode);
    for (size_t at = 0; (at = help.find("\n\n\n")) != std::string::npos;) help.erase(at, 1);
    return help;
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    for (const CLI::Option* option : app->get_options()) {
      if (option->get_required() && option->nonpositional())
        name += Format(" --{}{}", option->get_lnames().front(), make_option_opts(option));
    }
    std::string usage = Formatter::make_usage(app, name);
    const auto trailing = parse_.trailing.find(app);
    if (trailing == parse_.trailing.end() || trailing->second.usage.empty()) return usage;
    return Format("{} {}\n", Trim(usage), trailing->second.usage);
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string description = option->get_description();
    std::ranges::replace(description, '\n', ' ');
    return Terminal{.width = kHelpColumns - kNameColumns}.Wrap(description, 0);
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_name();
    return option->get_items_expected_max() == 0 || type.empty() ? "" : ' ' + type;
  }

  std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
    std::string name = Formatter::make_option_name(option, is_positional);
    for (size_t at = 0; (at = name.find('{')) != std::string::npos;)
      name.erase(at, name.find('}') - at + 1);
    return name;
  }

 private:
  static constexpr int kNameColumns = 32;
  static constexpr int kHelpColumns = 100;

  const Command::Parse& parse_;
};

std::string Suggestion(std::string_view typed, const std::vector<std::string_view>& names,
                       std::string_view dashes) {
  const std::string_view nearest = NearestName(typed, names);
  const bool is_near =
      Contains(nearest, typed) || 2 * EditDistance(typed, nearest) <= nearest.size();
  return is_near ? Format("; did you mean '{}{}'?", dashes, nearest) : "; see --help";
}

// CLI11 would only say that the word was not expected.
Status CheckNames(const CLI::App& app, const std::vector<std::string>& words) {
  if (words.empty() || words.front().starts_with('-')) return {};
  const auto commands = app.get_subcommands({});
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const CLI::App* command : commands) names.emplace_back(command->get_name());
  const auto command = std::ranges::find(commands, words.front(), &CLI::App::get_name);
  if (command == commands.end())
    return FailUsage("unknown command '{}'{}", Printable(words.front()),
                     Suggestion(words.front(), names, ""));
  if (!(*command)->get_subcommands({}).empty())
    return CheckNames(**command, {words.begin() + 1, words.end()});
  names.clear();
  for (const CLI::Option* option : (*command)->get_options())
    names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  bool is_value = false;
  for (std::string_view word : words) {
    if (word == "--") break;
    // A value may itself look like an option, as that of --server-args does.
    if (std::exchange(is_value, false)) continue;
    const CLI::Option* option = (*command)->get_option_no_throw(std::string(word));
    is_value = word.starts_with('-') && option != nullptr && option->get_items_expected_min() > 0;
    if (!Consume(word, "--") || std::ranges::find(names, Before(word, "=")) != names.end())
      continue;
    return FailUsage("unknown option '--{}'{}", Printable(Before(word, "=")),
                     Suggestion(Before(word, "="), names, "--"));
  }
  return {};
}

// The innermost that `words` begin with.
const CLI::App* NamedCommand(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* named = &app;
  for (const std::string& word : words) {
    const auto inner = named->get_subcommands(
        [&](const CLI::App* command) { return command->get_name() == word; });
    if (inner.empty()) break;
    named = inner.front();
  }
  return named;
}

// CLI11 words some faults for programmers, and lists unexpected words backwards.
std::string Reworded(const CLI::ParseError& error, const CLI::App& command, bool takes_command) {
  const std::string_view message = error.what();
  if (error.get_exit_code() == static_cast<int>(CLI::ExitCodes::ExtrasError) &&
      command.remaining_size() > 0)
    return Format("'{}' was not expected{}", Join(command.remaining(), " "),
                  takes_command ? "; a command to run goes after --" : "");
  if (error.get_name() != "ArgumentMismatch") return std::string(message);
  return Format("{} {}", Before(message, ":"),
                Contains(message, "At Most") ? "is given more than once" : "needs a value");
}

// A mistyped field should not cost the user a long run. Which kind of result the command will
// print is not known yet, so a selection that suits any of them passes.
Status CheckSelection(const Command::Parse::Results& results) {
  if (results.selection == nullptr || results.selection->empty()) return {};
  std::optional<Error> first_error;
  for (const RecordGetter record : results.records) {
    const Result<TableQuery> query = TableQuery::Compile(record(), *results.selection);
    if (query) return {};
    if (!first_error) first_error = query.error();
  }
  return tl::unexpected(*first_error);
}

void AddResults(const CLI::App& group, const std::string& prefix, const Command::Parse& parse,
                std::vector<CommandResult>& results) {
  for (const CLI::App* command : group.get_subcommands({})) {
    const std::string name = prefix + command->get_name();
    for (const RecordGetter record : parse.RecordsOf(command)) results.push_back({name, record});
    AddResults(*command, name + ' ', parse, results);
  }
}

Result<Outcome> PrintHelp(const std::string& text) {
  KW_CHECK(WriteFile("-", text));
  return Outcome::kDone;
}

}  // namespace

Option Option::Required() { return Option(option_->required()); }
Option Option::Type(const std::string& name) { return Option(option_->type_name(name)); }
Option Option::Group(const std::string& name) { return Option(option_->group(name)); }
Option Option::Excludes(Option other) { return Option(option_->excludes(other.option_)); }
Option Option::OneOf(const std::vector<std::string>& choices) {
  return Option(option_->transform(CLI::IsMember(choices, CLI::ignore_case).description("")))
      .Type(Join(choices, "|"));
}

Option Command::Find(const std::string& name) { return Option(app_->get_option(name)); }

Option Command::Add(const std::string& names, std::string& target, const std::string& help) {
  return Option(app_->add_option(names, target, help));
}

Option Command::Add(const std::string& names, std::vector<std::string>& target,
                    const std::string& help) {
  return Option(app_->add_option(names, target, help));
}

Option Command::Call(const std::string& names,
                     const std::function<Status(const std::string&)>& store,
                     const std::string& help) {
  const auto checked = [=](const std::string& text) {
    if (const Status stored = store(text); !stored)
      throw CLI::ValidationError(names, stored.error().message);
  };
  return Option(app_->add_option_function<std::string>(names, checked, help));
}

Option Command::Text(const std::string& names, std::optional<std::string>& target,
                     const std::string& type, const std::string& help) {
  const auto store = [&target](const std::string& text) {
    target = text;
    return Status();
  };
  return Call(names, store, help).Type(type);
}

Option Command::OptionalValue(const std::string& names, std::optional<std::string>& target,
                              const std::string& type, const std::string& help) {
  const auto store = [&target](const CLI::results_t& values) {
    target = values.empty() ? "" : values.front();
    return true;
  };
  return Option(app_->add_option(names, store, help)->expected(0, 1)).Type(type);
}

Option Command::Real(const std::string& names, std::optional<double>& target, double most,
                     const std::string& help, double least) {
  const auto store = [&target, least, most](const std::string& text) {
    target = TypedValue(text.starts_with('.') ? '0' + text : text).number();
    return target >= least && target <= most
               ? Status()
               : Fail("expected a number from {} to {}, not '{}'", least, most, text);
  };
  return Call(names, store, help).Type("X");
}

Option Command::Repeated(const std::string& names, std::vector<std::string>& target,
                         const std::string& type, const std::string& help) {
  return Option(app_->add_option(names, target, help)->allow_extra_args(false)).Type(type);
}

Option Command::List(const std::string& names, std::vector<std::string>& target,
                     const std::string& type, const std::string& help) {
  return Option(Repeated(names, target, type, help).option_->delimiter(','));
}

Option Command::One(const std::string& names, std::vector<std::string>& target,
                    const std::string& type, const std::string& help) {
  return Option(Repeated(names, target, type, help).option_->expected(1));
}

Option Command::Flag(const std::string& names, bool& target, const std::string& help) {
  return Option(app_->add_flag(names, target, help));
}

Option Command::Action(const std::string& names, const std::function<void()>& action,
                       const std::string& help) {
  return Option(app_->add_flag_callback(names, action, help));
}

Tool Command::DescribeSibling(const std::vector<std::string>& path) const {
  using Kind = ToolParameter::Kind;
  const CLI::App* command = app_->get_parent();
  for (const std::string& name : path) command = command->get_subcommand(name);
  Tool tool{path, Format("{}.\n\n{}", command->get_description(), command->get_footer())};
  for (const CLI::Option* option : command->get_options()) {
    const bool is_positional = option->get_lnames().empty();
    ToolParameter parameter{Lowercase(option->get_single_name()),
                            is_positional ? "" : "--" + option->get_lnames().front(), Kind::kText,
                            option->get_required(), option->get_description()};
    std::ranges::replace(parameter.name, '-', '_');
    std::ranges::replace(parameter.description, '\n', ' ');
    if (option->get_type_name() == "N" || option->get_type_name() == "X")
      parameter.kind = option->get_type_name() == "N" ? Kind::kWhole : Kind::kNumber;
    if (option->get_items_expected_max() > 1 && parameter.name != "query")
      parameter.kind = Kind::kList;
    if (option->get_items_expected_max() == 0) parameter.kind = Kind::kFlag;
    tool.parameters.push_back(std::move(parameter));
  }
  tool.results = parse_->RecordsOf(command);
  if (parse_->trailing.contains(command))
    tool.parameters.push_back(
        {"command", "--", Kind::kList, true, "The program and its arguments"});
  return tool;
}

Continuations Command::After(const std::vector<std::string>& words) const {
  const CLI::App* command = NamedCommand(*app_->get_parent(), words);
  Continuations next{.results = parse_->RecordsOf(command)};
  for (const CLI::App* inner : command->get_subcommands({}))
    next.commands.push_back(inner->get_name());
  const CLI::Option* awaited = nullptr;
  for (const CLI::Option* option : command->get_options()) {
    if (option->get_group().empty()) continue;
    for (const std::string& name : option->get_lnames()) next.options.push_back("--" + name);
    const bool is_open = !words.empty() && words.back().starts_with('-') &&
                         option->check_name(words.back()) && option->get_items_expected_max() > 0;
    if (is_open || (awaited == nullptr && option->get_positional())) awaited = option;
  }
  if (awaited == nullptr) return next;
  next.awaited = awaited->get_single_name();
  if (const std::string type = awaited->get_type_name();
      Contains(type, "|") && type != "INDEX|PATTERN") {
    for (const std::string_view choice : Split(type, '|')) next.choices.emplace_back(choice);
  }
  return next;
}

std::vector<RecordGetter> Command::Parse::RecordsOf(const CLI::App* command) const {
  const auto found = results.find(command);
  return found == results.end() ? std::vector<RecordGetter>() : found->second.records;
}

std::vector<CommandResult> Command::AllResults() const {
  std::vector<CommandResult> results;
  AddResults(*app_->get_parent(), "", *parse_, results);
  return results;
}

void Command::Footer(const std::string& text) { app_->footer(text); }

void Command::Trailing(std::vector<std::string>& target, std::string_view usage) {
  parse_->trailing[app_] = {&target, usage};
}

Command Command::AddGroup(const std::string& name, const std::string& summary) {
  return {app_->add_subcommand(name, summary)->group("Commands")->require_subcommand(0, 1), parse_};
}

// Declaring every command's options would take a quarter of a short run. Only the three commands
// that describe the others need them all.
bool Command::NeedsOptionsOf(std::string_view command) const {
  return std::ranges::any_of(parse_->words, [&](const std::string& word) {
    return IsOneOf(word, {command, "completion", "mcp", "metrics"});
  });
}

Command Command::AddRunnable(const std::string& name, const std::string& summary,
                             const Runner& run) {
  const auto choose = [parse = parse_, run] { parse->chosen = run; };
  return {app_->add_subcommand(name, summary)->group("Commands")->callback(choose), parse_};
}

void Command::Output(OutputArguments& output, bool has_html) {
  const char* formats = has_html ? "json, csv, markdown or html" : "json, csv or markdown";
  CLI::App& command = *app_;
  const auto choose = [&output, formats, has_html](const std::string& name) {
    static const std::map<std::string, OutputFormat> kFormats{
        {"text", OutputFormat::kText},   {"json", OutputFormat::kJson},
        {"csv", OutputFormat::kCsv},     {"markdown", OutputFormat::kMarkdown},
        {"md", OutputFormat::kMarkdown}, {"html", OutputFormat::kHtml}};
    const auto found = kFormats.find(Lowercase(name));
    if (found == kFormats.end() || (found->second == OutputFormat::kHtml && !has_html))
      throw CLI::ValidationError("--format", Format("expected text, {}, not '{}'", formats, name));
    output.format = found->second;
  };
  auto* format =
      command.add_option_function<std::string>("--format", choose, "(default: text)")
          ->type_name(has_html ? "text|json|csv|markdown|html" : "text|json|csv|markdown");
  auto* json =
      command.add_flag_callback(
                 "--json", [choose] { choose("json"); }, "Short for --format json")
          ->excludes(format);
  auto* csv =
      command.add_flag_callback(
                 "--csv", [choose] { choose("csv"); }, "Short for --format csv")
          ->excludes(format)
          ->excludes(json);
  auto* path = command.add_option("-o,--output", output.path, "Write to FILE, whole or not at all")
                   ->type_name("FILE");
  for (CLI::Option* option : {format, json, csv, path}) option->group("Output");
}

void Command::DeclareResults(std::vector<RecordGetter> records, Selection& selection, Check check) {
  const bool has_rows = std::ranges::any_of(
      records, [](RecordGetter record) { return !TablePaths(record()).empty(); });
  parse_->results[app_] = {.records = std::move(records),
                           .selection = check == Check::kBeforeRunning ? &selection : nullptr};
  selection.tell = [](std::string_view remark) { Complain(Printable(remark)); };
  const auto is_free = [&](const char* name) { return app_->get_option_no_throw(name) == nullptr; };
  const auto lacks = [&](const char* name) { return has_rows && is_free(name); };
  if (lacks("--table")) {
    Add("--table", selection.table, "The table to print, filter and sort (default: the main one)")
        .Type("NAME")
        .Group("Output");
  }
  if (lacks("--filter"))
    Text("--filter", selection.filter, "EXPR", "Keep the rows for which this is true")
        .Group("Output");
  if (lacks("--sort"))
    Text("--sort", selection.sort, "FIELD[:asc],...", "Order the rows").Group("Output");
  if (is_free("--fields"))
    List("--fields", selection.fields, "FIELD,...", "Print only these; `metrics` lists them")
        .Group("Output");
}

void Complain(std::string_view message) {
  std::fputs(Format("kernwright: {}\n", message).c_str(), stderr);
}

Result<Outcome> RunCommandLine(const std::vector<std::string>& words) {
  CLI::App app("A workbench for GPU kernels, for AMD and NVIDIA.", "kernwright");
  Command::Parse parse{.words = words};
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("-V,--version", "kernwright " KERNWRIGHT_VERSION, "Print the version");
  app.formatter(std::make_shared<HelpFormatter>(parse));
  app.require_subcommand(0, 1);
  Command root(&app, &parse);
  for (const auto add : {AddKernelCommands, AddEmulateCommand, AddRooflineCommands, AddEvalCommands,
                         AddTargetCommands, AddGemmCommands, AddCorpusCommands, AddMcpCommand,
                         AddReferenceCommands, AddCompletionCommand})
    add(root);
  app.footer(
      R"(Exit status: 0 done, 1 a check failed, 2 wrong usage, 3 an input or the environment failed.

Examples:
  kernwright analyze ~/.triton/cache
  kernwright eval --impl kernel.py --reference problem.py
  kernwright analyze --help)");

  std::vector<std::string> own(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (!own.empty() && IsOneOf(own.front(), {"help", "version"})) {
    own.push_back("--" + own.front());
    own.erase(own.begin());
  }
  // A user's command is kept from CLI11, which would split "[a,b]" and look for commands in it.
  const CLI::App* named = NamedCommand(app, own);
  if (const auto separator = std::ranges::find(own, "--");
      parse.trailing.contains(named) && separator != own.end()) {
    parse.trailing[named].words->assign(separator + 1, own.end());
    own.erase(separator, own.end());
  }
  KW_CHECK(CheckNames(app, own));
  std::ranges::reverse(own);
  try {
    app.parse(own);
  } catch (const CLI::CallForVersion& version) {
    return PrintHelp(Format("{}\n", version.what()));
  } catch (const CLI::CallForHelp&) {
    return PrintHelp(app.help());
  } catch (const CLI::ParseError& error) {
    std::string path;
    for (const CLI::App* part = named; part != nullptr; part = part->get_parent())
      path.insert(0, part->get_name() + ' ');
    return FailUsage("{}\nSee `{}--help`.",
                     Printable(Reworded(error, *named, parse.trailing.contains(named))), path);
  }
  if (!parse.chosen) return FailUsage("a command is needed\n\n{}", Trim(app.help()));
  if (parse.results.contains(named)) KW_CHECK(CheckSelection(parse.results.at(named)));
  return parse.chosen();
}

}  // namespace kw
