#include "cli/target_commands.h"

#include <algorithm>

#include "cli/show.h"
#include "eval/command_job.h"
#include "render/data.h"
#include "render/page.h"
#include "support/base64.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/objects.h"
#include "support/pipes.h"
#include "support/text.h"
#include "targets/cloud/rental.h"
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
  KW_TRY(const std::string usual, DefaultTargetName());
  Value::List rows;
  for (const Target& target : list.targets) {
    rows.emplace_back(Object{
        {"name", target.name},
        {"type", target.type},
        {"gpu_type", target["gpu_type"]},
        {"ssh_target", target["ssh_target"]},
        {"default", target.name == usual},
        {"message", target.type == "workspace" ? Value("needs wafer's hosted service") : Value()}});
  }
  KW_CHECK(Show(output, Object{{"targets", rows}}, rows, [&](Page& page) {
    if (rows.empty())
      return page.Paragraph(
          "No target is set up, so everything runs here. See `kernwright target add --help`.");
    Value::List shown;
    for (const Value& row : rows)
      shown.emplace_back(
          Merged(row.object(),
                 {{"note", row["default"] == true ? "the default" : row["message"].text()}}));
    page.Add(Table::Of(
        {{"name"}, {"type"}, {"gpu_type", "GPU"}, {"ssh_target", "address"}, {"note"}}, shown));
  }));
  return TellProblems(list.problems);
}

Result<std::unique_ptr<Session>> OpenSession(const TargetArguments& arguments) {
  TargetChoice choice = arguments.choice;
  choice.target = arguments.name;
  return Session::Open(choice, Tell);
}

// Runs one job that is never repeated, and gives its events but for those that `take` claims.
Result<Value::List> RunOnce(Session& session, Object request,
                            const std::function<bool(const Value&)>& take) {
  Value::List events;
  const Status ran =
      session.Run({{"", std::move(request)}}, {RandomName(12)}, [&](size_t, const Value& event) {
        if (!take(event)) events.push_back(event);
      });
  const Status closed = session.Close();
  if (!ran && !closed) Tell(closed.error().message);
  KW_CHECK(ran);
  KW_CHECK(closed);
  for (const Value& event : events) {
    if (event["event"] == "lost" || event["event"] == "stopped")
      return Fail("{}: {}", session.target().name, Printable(event["message"].text()));
  }
  return events;
}

std::vector<std::string> WhatIsMissing(const Value& facts) {
  std::vector<std::string> missing;
  const Value& programs = facts["programs"];
  const bool is_amd = facts["vendor"] == "amd";
  if (facts["torch"].is_null())
    missing.emplace_back("PyTorch, which eval needs. Install it, or set the target's python");
  if (facts["vendor"].is_null()) missing.emplace_back("a GPU, so eval would run on the CPU");
  if (!facts["vendor"].is_null() && !facts["torch"].is_null() && facts["torch_sees_gpu"] != true)
    missing.push_back(Format("a PyTorch that can use the GPU; this one is built for {}",
                             facts["torch_runtime"].text()));
  if (facts["triton"] == false) missing.emplace_back("Triton");
  std::vector<std::string> wanted{"c++", "ninja"};
  if (!facts["vendor"].is_null())
    wanted.insert(wanted.end(), {is_amd ? "hipcc" : "nvcc", is_amd ? "rocprofv3" : "nsys",
                                 is_amd ? "rocprof-compute" : "ncu"});
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (programs[wanted[i]].is_null())
      missing.push_back(
          Format("{}, for {}", wanted[i], i < 3 ? "building extensions" : "`profile`"));
  }
  return missing;
}

}  // namespace

Result<Outcome> RunTargetAdd(const TargetArguments& arguments) {
  const bool is_file = arguments.words.empty();
  if (is_file && arguments.name != "-" && !Exists(arguments.name))
    return FailUsage("{} is no file; give a TOML file, or a name and a type",
                     Printable(arguments.name));
  const Result<std::string> toml =
      is_file ? ReadTextFile(arguments.name).map([](const Blob& text) {
        return std::string(text.bytes());
      })
              : TargetToml(arguments.name, arguments.words.front(),
                           {arguments.words.begin() + 1, arguments.words.end()});
  const Result<Target> target = toml.and_then([&](const std::string& text) {
    const bool has_name = !is_file || !NamesDescriptor(arguments.name);
    const std::string_view stem = has_name ? WithoutExtension(FileNameOf(arguments.name)) : "";
    return SaveTarget(text, stem, arguments.force);
  });
  if (!target)
    return tl::unexpected(Error{Printable(Format("{}: {}", arguments.name, target.error().message)),
                                !is_file && !target.error().message.starts_with("cannot ")
                                    ? ErrorKind::kUsage
                                    : ErrorKind::kBadInput});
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
  KW_CHECK(Show(arguments.output, shown, {shown}, [&](Page& page) {
    Value::List rows;
    for (const auto& [key, value] : shown)
      rows.emplace_back(Object{{"key", key}, {"value", PlainText(value)}});
    page.Add(Table::Of({{"key"}, {"value", "", Column::Kind::kProse}}, rows));
  }));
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
  Value facts;
  KW_CHECK(RunOnce(*session, {{"kind", "probe"}}, [&](const Value& event) {
    if (event["event"] == "probed") facts = event["facts"];
    return false;
  }));
  const std::vector<std::string> missing = WhatIsMissing(facts);
  const Object found =
      Merged(Merged({{"name", session->target().name}}, facts.object()), {{"missing", missing}});
  KW_CHECK(Show(arguments.output, found, {found}, [&](Page& page) {
    const Value::List& gpus = facts["gpus"].list();
    page.Title(session->target().name,
               Format("{} · {}", session->target().type, facts["host"].text()));
    page.Space();
    page.Fact("GPUs", gpus.empty()
                          ? "none"
                          : Format("{} × {} ({})", gpus.size(),
                                   PlainText(gpus.front()["name"].is_null() ? facts["vendor"]
                                                                            : gpus.front()["name"]),
                                   facts["architecture"].text()));
    page.Fact("Python", Format("{} at {}", facts["python"].text(), facts["python_path"].text()));
    page.Fact("PyTorch", Shown(facts["torch"]));
    std::vector<std::string> programs;
    for (const auto& [name, path] : facts["programs"].object()) {
      if (!path.is_null()) programs.push_back(name);
    }
    page.Fact("Programs", programs.empty() ? "none" : Join(programs, ", "));
    for (const std::string& lack : missing)
      page.Fact(&lack == missing.data() ? "Missing" : "", lack, Tone::kWarning);
  }));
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
  KW_TRY(const Value::List events, RunOnce(*session, request, [&](const Value& event) {
           if (event["event"] == "phase") Tell(event["phase"].text());
           if (event["event"] == "stream")
             std::ignore = WriteAll(event["name"] == "stdout" ? STDOUT_FILENO : STDERR_FILENO,
                                    DecodeBase64(event["data"].text()).value_or(""));
           // Only a user who asked for files gets any, so that a remote machine cannot write here
           // unbidden.
           if (event["event"] == "artifact" && written &&
               (!arguments.fetched.empty() || !arguments.folder.empty()))
             written = artifacts.Take(event);
           return event["data"].is_text();
         }));
  KW_CHECK(written);
  if (!arguments.fetched.empty())
    Tell(Format("{} fetched", Counted(std::ssize(artifacts.paths()), "file")));
  const auto exit =
      std::ranges::find(events, Value("exit"), [](const Value& event) { return event["event"]; });
  if (exit == events.end() || (*exit)["status"].is_null())
    return Fail("the command ran out of time");
  return PassOn(static_cast<int>((*exit)["status"].integer().value_or(1) & 0xff));
}

Result<Outcome> RunTargetSync(const TargetArguments& arguments) {
  constexpr size_t kBatchBytes = 8 << 20;
  KW_TRY(const std::unique_ptr<Session> session, OpenSession(arguments));
  const Target& target = session->target();
  if (target.sees_our_files())
    return FailUsage("{} sees this machine's files already", target.name);
  if (target.is_rented() && (target["keep_alive"] != true || target.type == "modal"))
    return FailUsage(
        "{} is deleted after each command, and the files with it; set keep_alive, or use --send",
        target.name);
  std::vector<std::pair<std::string, std::string>> files;
  for (const std::string& path :
       arguments.words.empty() ? std::vector<std::string>{"."} : arguments.words) {
    if (!Exists(path)) return Fail("{}: there is no such file or folder", path);
    for (const std::string& file : IsFolder(path) ? FilesToSend(path) : std::vector{path}) {
      std::string_view name =
          IsFolder(path) ? std::string_view(file).substr(path.size()) : FileNameOf(file);
      Consume(name, "/");
      files.emplace_back(name, file);
    }
  }
  std::string folder;
  for (size_t next = 0; next < files.size();) {
    Payload payload;
    for (; next < files.size() && payload.bytes() < kBatchBytes; ++next)
      KW_CHECK(payload.Add(files[next].first, files[next].second));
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
  Value::List rows;
  for (Rental& rental : Rental::TakeIdle(problems)) {
    if (!arguments.name.empty() && rental.target().name != arguments.name) continue;
    const bool stays = rental.is_kept() && arguments.name.empty() && !arguments.all;
    const Status ended = stays ? Status() : rental.End();
    if (!ended) problems.push_back(ended.error().message);
    rows.emplace_back(Object{{"machine", rental.name()},
                             {"target", rental.target().name},
                             {"type", rental.target().type},
                             {"state", stays ? "kept" : (ended ? "deleted" : "unknown")}});
  }
  // A mistyped name must not pass for an all-clear. A removed target's machines are still found.
  if (rows.empty() && !arguments.name.empty()) KW_CHECK(LoadTarget(arguments.name));
  KW_CHECK(Show(arguments.output, Object{{"machines", rows}}, rows, [&](Page& page) {
    if (rows.empty()) return page.Paragraph("No rented machine is left behind.");
    page.Add(FlatTable(rows));
  }));
  return TellProblems(problems);
}

}  // namespace kw
