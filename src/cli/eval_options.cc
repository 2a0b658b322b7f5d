#include "cli/eval_commands.h"
#include "cli/options.h"
#include "model/report.h"

namespace kw {
namespace {

constexpr int64_t kLongestSeconds = 7 * 24 * 3600;

void AddRunningOptions(Command& command, RunningArguments& arguments) {
  arguments.words = command.words();
  TargetChoice& choice = arguments.target;
  const Option target =
      command.Add("--target", choice.target, "Where to run (default: `target default`, or here)")
          .Type("NAME")
          .Group("Where");
  command.Add("--pool", choice.pool, "The first free target of a pool, or of a list")
      .Type("NAME")
      .Excludes(target)
      .Group("Where");
  command.Add("--python", choice.python, "A Python with PyTorch (default: python3)")
      .Type("PATH")
      .Group("Where");
  command.List("--gpu-id", choice.gpu_ids, "ID,...", "The first free one of these GPUs")
      .Group("Where");
}

void AddBatchOptions(Command& command, RunningArguments& arguments) {
  command
      .Number("--parallel", arguments.parallel, 1, 1024, "Jobs at once (default: one for each GPU)")
      .Group("Where");
  command.OptionalValue("--resume", arguments.resume, "[RUN]",
                        "Go on with RUN, or with this command's last run");
}

void AddSendOption(Command& command, std::vector<std::string>& sent) {
  command.Repeated("--send", sent, "PATH", "Also send this, beside the files that are named")
      .Group("Where");
}

void AddProblemOptions(Command& command, EvalSettings& settings) {
  const auto group = [](Option option) { option.Group("Evaluation"); };
  group(command.Add("--test-cases", settings.test_cases, "GPU MODE: a JSON list or a task.yml")
            .Type("FILE"));
  group(command.Add("--inputs", settings.inputs, "KernelBench: a file with another get_inputs")
            .Type("FILE"));
  group(command
            .Add("--backend", settings.backend,
                 "Require own kernels in cuda, hip, triton, cute,\ntilelang or thunderkittens")
            .OneOf({"cuda", "hip", "triton", "cute", "tilelang", "thunderkittens"})
            .Type("NAME"));
  group(command.Add("--device", settings.device, "gpu, cpu, or auto: a GPU if PyTorch finds one")
            .OneOf({"auto", "gpu", "cpu"})
            .Type("KIND"));
  group(command.Real("--atol", settings.atol, 1e30,
                     "Absolute tolerance (default: by dtype, and scaled)"));
  group(command.Real("--rtol", settings.rtol, 1e30, "Relative tolerance (default: by dtype)"));
  group(command.Flag("--allow-tf32", settings.allows_tf32,
                     "Let both sides use TF32, at a tolerance of 0.01"));
  group(command.Action(
      "--no-wider-inputs", [&settings] { settings.widens = false; },
      "Do not try signed and rescaled inputs"));
  group(command.Real("--timing-seconds", settings.timing_seconds, 3600,
                     "To spend on timing each case (default: 0.6)"));
  group(command.Number("--memory-limit-mb", settings.memory_limit_mb, 1, INT32_MAX,
                       "For each side (default: 90% of what is free)"));
}

// --NAME and --no-NAME.
void AddStageSwitch(Command& command, std::string_view name, std::string_view what,
                    std::optional<bool>& is_wanted) {
  command.Action(
      Format("--{}", name), [&is_wanted] { is_wanted = true; }, Format("Add {} to --stages", what));
  command.Action(
      Format("--no-{}", name), [&is_wanted] { is_wanted = false; }, Format("Leave out {}", what));
}

void DefineEval(Command& command, EvalArguments& arguments) {
  EvalSettings& settings = arguments.settings;
  const Option impl =
      command
          .Add("--impl", arguments.impls,
               "Candidates: files or folders. With none, it reports\nwhat the reference runs")
          .Type("PATH");
  command.Add("--reference", arguments.reference, "The problem, or a folder of them")
      .Required()
      .Type("PATH");
  command.Flag("--template", arguments.writes_template, "Write a first candidate for the reference")
      .Excludes(impl);
  command.Repeated("--set", arguments.constants, "NAME=VALUE",
                   "Replace a top-level constant of the candidate");
  command.List("--stages", arguments.stages, "NAME,...",
               "compile, correctness, benchmark, defense (default: all)");
  AddStageSwitch(command, "benchmark", "timing", arguments.benchmarks);
  AddStageSwitch(command, "defensive", "the defences", arguments.defends);
  command.Flag("--profile", settings.profiles, "Keep a trace of one call, and summarise it");
  command.Flag("--sync-artifacts,!--no-sync-artifacts", settings.keeps_artifacts,
               "Keep compiled kernels with the run (the default)");
  command
      .Number("--seed", settings.seed, 0, INT32_MAX,
              "Of the weights and the first inputs (default: 42)")
      .Group("Evaluation");
  command
      .Number("--input-seed", settings.input_seed, 0, INT64_MAX,
              "Of the other inputs (default: secret)")
      .Group("Evaluation");
  command
      .Number("--timeout", settings.timeout_seconds, 1, kLongestSeconds,
              "Seconds for each side (default: 600)")
      .Group("Evaluation");
  AddProblemOptions(command, settings);
  AddRunningOptions(command, arguments);
  AddBatchOptions(command, arguments);
  command.Output(arguments.output);
  command.Flag("--jsonl", arguments.writes_lines, "A line of JSON for each result, as it comes")
      .Excludes(command.Find("--csv"))
      .Excludes(command.Find("--format"))
      .Group("Output");
  command.Prints<Evaluation, EvalBatch, EvalBatchTotals>(arguments.output);
  // Neither of these prints a table.
  for (const char* name : {"--table", "--filter", "--sort", "--fields"})
    command.Find(name).Excludes(command.Find("--jsonl")).Excludes(command.Find("--template"));
  command.Footer(
      R"(It runs the candidate with your rights, and is no sandbox. It exits 1 if a candidate fails, and 3 if
there is no verdict.

Examples:
  kernwright eval --reference 19_ReLU.py --template -o relu.py
  kernwright eval --impl relu.py --reference 19_ReLU.py --backend triton
  kernwright eval --impl submission.py --reference reference.py --test-cases cases.json --target lab
  kernwright eval --impl generated/ --reference KernelBench/level1 --jsonl --resume)");
}

void DefineSweep(Command& command, SweepArguments& arguments) {
  command.Trailing(arguments.command, "[-- COMMAND...]");
  command.Add("CONFIG", arguments.config, "A JSON file, as wafer's autotuner has it").Type("");
  command.Repeated("--param", arguments.parameters, "NAME=A,B",
                   "Values to try; also 16:256:16 and 16:256:*2");
  command.Text("--impl", arguments.impl, "FILE",
               "A candidate whose top-level constants are the parameters");
  command.Text("--reference", arguments.reference, "FILE", "Its problem");
  command.Repeated("--metric", arguments.metrics, "NAME[=LABEL]",
                   "The number that the command prints after LABEL");
  command.List("--minimize", arguments.minimised, "METRIC,...",
               "Objectives (default: the first metric, or seconds)");
  command.List("--maximize", arguments.maximised, "METRIC,...",
               "Likewise (default for a candidate: speedup)");
  command.Repeated("--constraint", arguments.conditions, "EXPR",
                   "Must hold of the parameters and metrics");
  command.Number("--random", arguments.random, 1, INT32_MAX,
                 "Try N configurations at random, and not the grid");
  command.Number("--seed", arguments.seed, 0, INT32_MAX, "Of that choice (default: 0)");
  command.Number("--repeats", arguments.repeats, 1, 1000,
                 "Runs of each, of which the median counts");
  command.Number("--timeout", arguments.settings.timeout_seconds, 1, kLongestSeconds,
                 "Seconds for a command (default: 300), or a side (600)");
  command.Text("--compile", arguments.compile, "COMMAND",
               "Compiles here first, into {OUT} or Triton's cache");
  command.Text("--filter", arguments.filter, "EXPR", "Run only those whose kernels all pass this");
  command.Number("--top", arguments.top, 0, INT32_MAX, "Rows of text to show (default: 10)");
  AddProblemOptions(command, arguments.settings);
  AddRunningOptions(command, arguments);
  AddBatchOptions(command, arguments);
  AddSendOption(command, arguments.sent);
  command.Output(arguments.output, /*has_html=*/true);
  command.Prints<SweepReport>(arguments.output);
  command.Footer(
      R"(In a command, {NAME} stands for a parameter's value. It is in the environment too.

Examples:
  kernwright sweep --param BLOCK=64:1024:*2 --impl relu.py --reference 19_ReLU.py
  kernwright sweep --param TILE=64,128,256 --minimize ms --repeats 3 -- python bench.py {TILE}
  kernwright sweep tune.json --compile 'hipcc --genco -DTILE={TILE} k.hip -o {OUT}/k.co' --filter 'spills == 0')");
}

void DefineProfile(Command& command, ProfileArguments& arguments) {
  command.Trailing(arguments.command);
  command
      .Add("--tool", arguments.tool,
           "torch (the default), ncu, nsys, rocprofv3 or\nrocprof-compute")
      .OneOf({"torch", "ncu", "nsys", "rocprofv3", "rocprof-compute"})
      .Type("NAME");
  command.Repeated("--tool-arg", arguments.tool_options, "WORD",
                   "For the profiler; replaces our option of that name");
  command.Number("--timeout", arguments.timeout_seconds, 1, kLongestSeconds,
                 "Seconds (default: no limit)");
  AddRunningOptions(command, arguments);
  AddSendOption(command, arguments.sent);
  command.Output(arguments.output, /*has_html=*/true);
  command.Add("--table", arguments.output.selection.table, "The table to print, as in `analyze`")
      .Type("NAME")
      .Group("Output");
  command.Prints<Report>(arguments.output, Command::Check::kWhenPrinted);
  command.Footer(R"(Give the command after --. The report is kept as a run, and analyzed.

Examples:
  kernwright profile --target lab -- python train.py
  kernwright profile --target h100 --tool ncu --tool-arg=--kernel-name=gemm -- ./bench)");
}

void DefineRunsList(Command& command, RunsArguments& arguments) {
  command.Number("--top", arguments.top, 0, INT32_MAX,
                 "Show only the newest N (default for text: 20)");
  command.Output(arguments.output);
  command.Prints<RunList>(arguments.output);
  command.Footer("Examples:\n  kernwright runs list\n  kernwright runs list --json");
}

void DefineRunsShow(Command& command, RunsArguments& arguments) {
  command.One("RUN", arguments.ids, "", "An id, its start or its end (default: latest)");
  command.Number("--top", arguments.top, 0, INT32_MAX, "Rows of a sweep to show (default: 10)");
  command.Output(arguments.output);
  command.Prints<KeptEvalRun, KeptSweepRun, KeptProfileRun>(arguments.output);
  command.Footer(
      "Examples:\n  kernwright runs show\n  kernwright runs show 20260301-120000 --json");
}

void DefineRunsRemove(Command& command, RunsArguments& arguments) {
  command.Add("RUN", arguments.ids, "Their ids").Required().Type("");
  command.Footer("Examples:\n  kernwright runs remove latest");
}

}  // namespace

void AddEvalCommands(Command& root) {
  root.AddCommand("eval", "Whether a kernel is right, and really faster", RunEval, DefineEval);
  root.AddCommand("sweep", "Search a kernel's or a command's parameters", RunSweep, DefineSweep);
  root.AddCommand("profile", "Run your profiler on a target, and analyze its report", RunProfile,
                  DefineProfile);
  Command runs = root.AddGroup("runs", "The evaluations, sweeps and profiles that are kept");
  runs.AddCommand("list", "Newest first", RunRunsList, DefineRunsList);
  runs.AddCommand("show", "One run's command, sources and results", RunRunsShow, DefineRunsShow);
  runs.AddCommand("remove", "Delete runs", RunRunsRemove, DefineRunsRemove);
  runs.Footer("Examples:\n  kernwright runs list\n  kernwright diff 20260301-120000 latest");
}

}  // namespace kw
