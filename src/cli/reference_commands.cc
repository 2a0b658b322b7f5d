// `metrics` and `gpus`, which print what the program knows.
#include "cli/options.h"
#include "cli/show.h"
#include "render/reference_view.h"

namespace kw {
namespace {

struct MetricsArguments {
  std::vector<std::string> words;
  OutputArguments output;
  std::optional<Command> command;
};

struct GpusArguments {
  std::string table;
  OutputArguments output;
};

// A table that is named as an argument is also the one that --filter, --sort and --fields mean.
OutputArguments SelectingFrom(const std::string& table, OutputArguments output) {
  if (!output.selection.empty() && output.selection.table.empty()) output.selection.table = table;
  return output;
}

Result<Outcome> RunMetrics(const MetricsArguments& arguments) {
  Metrics metrics = AllMetrics(arguments.command->AllResults());
  const std::string name = Join(arguments.words, " ");
  const std::string table = Lowercase(name);
  if (name.empty() || KeepTable(table, metrics)) {
    KW_CHECK(Show(SelectingFrom(table, arguments.output), metrics, MetricsViews(metrics)));
    return Outcome::kDone;
  }
  KW_TRY(const Metrics explanation, Explain(name, metrics));
  KW_CHECK(Show(arguments.output, explanation, ExplanationViews(name, explanation)));
  return Outcome::kDone;
}

Result<Outcome> RunGpus(const GpusArguments& arguments) {
  KW_TRY(GpuList list, ListGpus());
  if (arguments.table == "gpus") list.architectures.reset();
  if (arguments.table == "architectures") list.gpus.reset();
  KW_CHECK(Show(SelectingFrom(arguments.table, arguments.output), list, GpuViews(list)));
  return Outcome::kDone;
}

void DefineMetrics(Command& command, MetricsArguments& arguments) {
  arguments.command = command;
  command
      .Add("TOPIC", arguments.words,
           Format("A field, finding, record or command to explain; or one of the tables {}",
                  Join(TablePaths(InfoOf<Metrics>()), ", ")))
      .Type("");
  command.Output(arguments.output);
  command.Prints<Metrics>(arguments.output, Command::Check::kWhenPrinted);
  command.Footer(R"(CSV has only the first table.

Examples:
  kernwright metrics speedup_low
  kernwright metrics roofline llm
  kernwright metrics findings --json)");
}

void DefineGpus(Command& command, GpusArguments& arguments) {
  command.Add("TABLE", arguments.table, "Only this table. CSV has only the first")
      .OneOf(TablePaths(InfoOf<GpuList>()))
      .Type("");
  command.Output(arguments.output);
  command.Prints<GpuList>(arguments.output, Command::Check::kWhenPrinted);
  command.Footer(
      R"(Add or override GPUs in ~/.config/kernwright/gpus.toml, or in the file that KERNWRIGHT_GPUS names.

Examples:
  kernwright gpus
  kernwright gpus --filter 'fp8_tflops > 1000' --sort memory_gb
  kernwright gpus architectures --csv)");
}

}  // namespace

void AddReferenceCommands(Command& root) {
  root.AddCommand("metrics", "List the fields and the findings", RunMetrics, DefineMetrics);
  root.AddCommand("gpus", "List the GPUs and the architectures", RunGpus, DefineGpus);
}

}  // namespace kw
