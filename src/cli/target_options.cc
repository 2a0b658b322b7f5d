#include "cli/options.h"
#include "cli/target_commands.h"
#include "targets/results.h"

namespace kw {
namespace {

Option AddName(Command& command, TargetArguments& arguments,
               const std::string& help = "The target") {
  return command.Add("NAME", arguments.name, help).Type("");
}

void DefineAdd(Command& command, TargetArguments& arguments) {
  AddName(command, arguments, "A TOML file, or the new target's name").Required();
  command
      .Add(
          "SETTINGS", arguments.words,
          "After a name: local, ssh, slurm, runpod, digitalocean\nor modal, and then any KEY=VALUE")
      .Type("");
  command.Flag("--force", arguments.force, "Replace a target of that name");
  command.Footer(R"(Examples:
  kernwright target add lab ssh ssh_target=me@lab:22 gpu_ids=0,1 python=~/env/bin/python
  kernwright target add cluster slurm ssh_target=login partition=mi300 'setup=module load rocm'
  kernwright target add pod.toml)");
}

void DefineImport(Command& command, TargetArguments& arguments) {
  command.Add("DIR", arguments.folder, "wafer-cli's folder (default: ~/.wafer)").Type("");
  command.Flag("--force", arguments.force, "Replace targets of the same names");
  command.Output(arguments.output);
  command.Prints<TargetSummaries>(arguments.output);
  command.Footer("Examples:\n  kernwright target import");
}

void DefineList(Command& command, TargetArguments& arguments) {
  command.Output(arguments.output);
  command.Prints<TargetSummaries>(arguments.output);
  command.Footer("Examples:\n  kernwright target list --json");
}

void DefineShow(Command& command, TargetArguments& arguments) {
  AddName(command, arguments).Required();
  command.Output(arguments.output);
  command.Prints<TargetSettings>(arguments.output);
  command.Footer("Examples:\n  kernwright target show lab");
}

void DefineProbe(Command& command, TargetArguments& arguments) {
  AddName(command, arguments, "The target (default: the default one)");
  command.Add("--python", arguments.choice.python, "Instead of the target's own").Type("PATH");
  command.Output(arguments.output);
  command.Prints<TargetProbe>(arguments.output);
  command.Footer("Examples:\n  kernwright target probe lab");
}

void DefineDefault(Command& command, TargetArguments& arguments) {
  AddName(command, arguments, "Leave it out to see the present one");
  command.Footer("Examples:\n  kernwright target default lab\n  kernwright target default local");
}

void DefineRemove(Command& command, TargetArguments& arguments) {
  AddName(command, arguments).Required();
  command.Footer("Examples:\n  kernwright target remove lab");
}

void DefineExec(Command& command, TargetArguments& arguments) {
  command.Trailing(arguments.command);
  AddName(command, arguments, "The target (default: the default one)");
  command.List("--gpu-id", arguments.choice.gpu_ids, "ID,...", "The first free one of these GPUs");
  command.Flag("--no-lock", arguments.skips_lock, "Do not wait for a free GPU, or choose one");
  command.Number("--timeout", arguments.timeout_seconds, 1, INT32_MAX,
                 "Seconds (default: no limit)");
  command.Repeated("--fetch", arguments.fetched, "GLOB", "Bring these files back afterwards");
  command.Add("--into", arguments.folder, "The folder for those (default: the current one)")
      .Type("DIR");
  command.Footer(
      R"(Give the command after --. No shell reads it, and it has no standard input.
The exit status is its own.

Examples:
  kernwright target exec lab -- rocm-smi
  kernwright target exec lab --fetch 'out/*.csv' -- sh -c 'make && ./bench')");
}

void DefineSync(Command& command, TargetArguments& arguments) {
  AddName(command, arguments).Required();
  command.Add("PATH", arguments.words, "Files, or folders' contents (default: the current one)")
      .Type("");
  command.Add("--to", arguments.folder, "A folder there (default: the target's workdir)")
      .Type("DIR");
  command.Footer(
      "It deletes nothing, and leaves out .git and Python's caches.\n\nExamples:\n  kernwright "
      "target sync lab\n  kernwright target sync lab kernels/ --to kernels");
}

void DefineCleanup(Command& command, TargetArguments& arguments) {
  AddName(command, arguments, "Only this target's, with any that is kept alive");
  command.Flag("--all", arguments.all, "Also those that are kept alive");
  command.Output(arguments.output);
  command.Prints<TargetCleanup>(arguments.output);
  command.Footer(
      "Only machines that Kernwright rented, and that no command is using, are "
      "deleted.\n\nExamples:\n  kernwright target cleanup");
}

}  // namespace

void AddTargetCommands(Command& root) {
  Command target = root.AddGroup("target", "Machines, clusters and clouds to run on");
  target.AddCommand("add", "From a TOML file, or from settings", RunTargetAdd, DefineAdd);
  target.AddCommand("import", "Read wafer-cli's targets and pools", RunTargetImport, DefineImport);
  target.AddCommand("list", "The targets that are set up", RunTargetList, DefineList);
  target.AddCommand("show", "One's settings, without its secrets", RunTargetShow, DefineShow);
  target.AddCommand("probe", "What it has, and what it lacks", RunTargetProbe, DefineProbe);
  target.AddCommand("default", "Where commands run with no --target", RunTargetDefault,
                    DefineDefault);
  target.AddCommand("remove", "Forget a target", RunTargetRemove, DefineRemove);
  target.AddCommand("exec", "Run a command there", RunTargetExec, DefineExec);
  target.AddCommand("sync", "Copy files there", RunTargetSync, DefineSync);
  target.AddCommand("cleanup", "Delete rented machines that were left behind", RunTargetCleanup,
                    DefineCleanup);
  target.Footer(
      "Examples:\n  kernwright target add lab ssh ssh_target=me@lab\n  kernwright target probe "
      "lab");
}

}  // namespace kw
