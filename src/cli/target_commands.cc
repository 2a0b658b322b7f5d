#include "cli/target_commands.h"

#include <algorithm>

#include "cli/show.h"
#include "eval/command_job.h"
#include "render/target_view.h"
#include "support/base64.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/objects.h"
#include "support/pipes.h"
#include "support/text.h"
#include "targets/cloud/rental.h"
#include "targets/operations.h"
#include "targets/target_store.h"

namespace kw {
namespace {

using Object = Value::Object;

void Tell(std::string_view message) { Complain(Printable(message)); }

void TellWarnings(const Target& target) {
  for (const std::string& warning : target.warnings) Tell(Format("{}: {}", target.name, warning));
}

Outcome TellProblems(const std::vector<std::string>& problems) {
  for (const std::string& problem : problems) Tell(problem);
  return problems.empty() ? Outcome::kDone : Outcome::kInputFailed;
}

Result<Outcome> ShowList(const TargetList& list, const OutputArguments& output) {
  KW_TRY(const TargetSummaries summaries, Summarize(list.targets));
  KW_CHECK(Show(output, summaries, DrawTargets, summaries.targets));
  return TellProblems(list.problems);
}

Result<std::unique_ptr<Session>> OpenSession(const TargetArguments& arguments) {
  TargetChoice choice = arguments.choice;
  choice.target = arguments.name;
  return Session::Open(choice, Tell);
}

Result<Target> AddFromFile(const std::string& path, bool replace) {
  KW_TRY(const Blob text, ReadTextFile(path));
  const std::string_view stem = NamesDescriptor(path) ? "" : WithoutExtension(FileNameOf(path));
  return SaveTarget(text.bytes(), stem, replace);
}

Result<Target> AddFromWords(const TargetArguments& arguments) {
  const std::vector<std::string> assignments(arguments.words.begin() + 1, arguments.words.end());
  KW_TRY(const std::string toml, TargetToml(arguments.name, arguments.words.front(), assignments));
  return SaveTarget(toml, WithoutExtension(FileNameOf(arguments.name)), arguments.force);
}

// A file to send, and its name there.
struct SentFile {
  std::string name;
  std::string path;
};

Result<std::vector<SentFile>> FilesUnder(std::vector<std::string> paths) {
  if (paths.empty()) paths.emplace_back(".");
  std::vector<SentFile> files;
  for (const std::string& path : paths) {
    if (!Exists(path)) return Fail("{}: there is no such file or folder", path);
    if (!IsFolder(path)) {
      files.push_back({.name = std::string(FileNameOf(path)), .path = path});
      continue;
    }
    for (const std::string& file : FilesToSend(path)) {
      std::string_view name = std::string_view(file).substr(path.size());
      Consume(name, "/");
      files.push_back({.name = std::string(name), .path = file});
    }
  }
  return files;
}

}  // namespace

Result<Outcome> RunTargetAdd(const TargetArguments& arguments) {
  const bool is_file = arguments.words.empty();
  if (is_file && arguments.name != "-" && !Exists(arguments.name))
    return FailUsage("{} is no file; give a TOML file, or a name and a type",
                     Printable(arguments.name));
  const Result<Target> target =
      is_file ? AddFromFile(arguments.name, arguments.force) : AddFromWords(arguments);
  if (!target) {
    // Wrong settings are wrong usage where they were typed on the command line.
    const bool is_usage = !is_file && target.error().kind != ErrorKind::kSystem;
    return FailAs(is_usage ? ErrorKind::kUsage : ErrorKind::kBadInput, "{}: {}",
                  Printable(arguments.name), Printable(target.error().message));
  }
  TellWarnings(*target);
  KW_CHECK(
      WriteFile("-", Format("Added {0}. `kernwright target probe {0}` tries it.\n", target->name)));
  return Outcome::kDone;
}

Result<Outcome> RunTargetImport(const TargetArguments& arguments) {
  KW_TRY(const TargetList list, ImportTargets(arguments.folder, arguments.force));
  for (const Target& target : list.targets) TellWarnings(target);
  return ShowList(list, arguments.output);
}

Result<Outcome> RunTargetList(const TargetArguments& arguments) {
  KW_TRY(const TargetList list, ListTargets());
  return ShowList(list, arguments.output);
}

Result<Outcome> RunTargetShow(const TargetArguments& arguments) {
  KW_TRY(const Target target, LoadTarget(arguments.name));
  TellWarnings(target);
  const Object shown = target.Shown();
  const OutputArguments& wanted = arguments.output;
  KW_TRY(Output output, Output::Open(wanted.path));
  // The user's own file gives the keys and their order, and TargetSettings describes them.
  const auto document = [&] { return Value(shown); };
  KW_CHECK(WriteResult(InfoOf<TargetSettings>(), document, SettingsViews(shown), wanted.format,
                       wanted.selection, output));
  KW_CHECK(output.Commit());
  return Outcome::kDone;
}

Result<Outcome> RunTargetDefault(const TargetArguments& arguments) {
  if (!arguments.name.empty()) KW_CHECK(SetDefaultTarget(arguments.name));
  KW_TRY(const std::string name, DefaultTargetName());
  KW_CHECK(WriteFile("-", Printable(name) + '\n'));
  return Outcome::kDone;
}

Result<Outcome> RunTargetRemove(const TargetArguments& arguments) {
  KW_CHECK(RemoveTarget(arguments.name));
  std::vector<std::string> ignored;
  for (const Rental& rental : Rental::TakeIdle(ignored)) {
    if (rental.target().name == arguments.name)
      Tell(Format("{} still costs money; `kernwright target cleanup {}` deletes it", rental.name(),
                  arguments.name));
  }
  return Outcome::kDone;
}

Result<Outcome> RunTargetProbe(const TargetArguments& arguments) {
  KW_TRY(const std::unique_ptr<Session> session, OpenSession(arguments));
  KW_TRY(const TargetProbe probe, Probe(*session, Tell));
  KW_CHECK(Show(arguments.output, probe, ProbeViews(probe)));
  return Outcome::kDone;
}

Result<Outcome> RunTargetExec(const TargetArguments& arguments) {
  if (arguments.command.empty())
    return FailUsage("give the command after --, as in `kernwright target exec lab -- rocm-smi`");
  for (const std::string& pattern : arguments.fetched) {
    if (!IsContainedPath(pattern))
      return FailUsage("--fetch takes a pattern below the working folder, not {}",
                       Printable(pattern));
  }
  KW_TRY(const std::unique_ptr<Session> session, OpenSession(arguments));
  ArtifactWriter artifacts(arguments.folder.empty() ? "." : arguments.folder);
  Status written;
  const Object request{{"kind", "exec"},
                       {"needs_gpu", !arguments.skips_lock},
                       {"arguments", arguments.command},
                       {"timeout_s", arguments.timeout_seconds},
                       {"fetch", arguments.fetched}};
  // Only a user who asked for files gets any, so that a remote machine cannot write here unbidden.
  const bool wants_files = !arguments.fetched.empty() || !arguments.folder.empty();
  Count exit_status;
  const auto listen = [&](const Value& event) {
    const std::string_view kind = event["event"].text();
    if (kind == "phase") Tell(event["phase"].text());
    if (kind == "exit") exit_status = event["status"].integer();
    if (kind == "artifact" && wants_files && written) written = artifacts.Take(event);
    if (kind == "stream") {
      const int descriptor = event["name"] == "stdout" ? STDOUT_FILENO : STDERR_FILENO;
      std::ignore = WriteAll(descriptor, DecodeBase64(event["data"].text()).value_or(""));
    }
  };
  KW_CHECK(RunOnce(*session, request, listen, Tell));
  KW_CHECK(written);
  if (!arguments.fetched.empty())
    Tell(Format("{} fetched", Counted(std::ssize(artifacts.paths()), "file")));
  if (!exit_status) return Fail("the command ran out of time");
  return PassOn(static_cast<int>(*exit_status & 0xff));
}

Result<Outcome> RunTargetSync(const TargetArguments& arguments) {
  constexpr size_t kBatchBytes = 8 << 20;
  KW_TRY(const std::unique_ptr<Session> session, OpenSession(arguments));
  const Target& target = session->target();
  if (target.sees_our_files())
    return FailUsage("{} sees this machine's files already", target.name);
  if (target.is_rented() &&
      (target.settings.keep_alive != true || target.type == TargetType::kModal))
    return FailUsage(
        "{} is deleted after each command, and the files with it; set keep_alive, or use --send",
        target.name);
  KW_TRY(const std::vector<SentFile> files, FilesUnder(arguments.words));
  std::string folder;
  for (size_t next = 0; next < files.size();) {
    Payload payload;
    for (; next < files.size() && payload.bytes() < kBatchBytes; ++next)
      KW_CHECK(payload.Add(files[next].name, files[next].path));
    KW_CHECK(
        session->Ask({{"kind", "put"}, {"folder", arguments.folder}, {"files", payload.Encoded()}},
                     [&](const Value& event) {
                       if (event["folder"].is_text()) folder = event["folder"].text();
                     }));
  }
  KW_CHECK(session->Close());
  KW_CHECK(WriteFile("-", Printable(Format("{} sent to {}:{}", Counted(std::ssize(files), "file"),
                                           target.name, folder)) +
                              '\n'));
  return Outcome::kDone;
}

Result<Outcome> RunTargetCleanup(const TargetArguments& arguments) {
  std::vector<std::string> problems;
  KW_TRY(const TargetCleanup cleanup, CleanUp(arguments.name, arguments.all, problems));
  KW_CHECK(Show(arguments.output, cleanup, DrawCleanup, cleanup.machines));
  return TellProblems(problems);
}

}  // namespace kw
