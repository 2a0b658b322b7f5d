#include "targets/operations.h"

#include "support/encoding.h"
#include "support/folders.h"
#include "targets/cloud/rental.h"
#include "targets/target_store.h"

namespace kw {
namespace {

std::vector<std::string> WhatIsMissing(const TargetProbe& probe) {
  std::vector<std::string> missing;
  const bool has_torch = !probe.torch.empty();
  if (!has_torch)
    missing.emplace_back("PyTorch, which eval needs. Install it, or set the target's python");
  if (!probe.vendor) missing.emplace_back("a GPU, so eval would run on the CPU");
  if (probe.vendor && has_torch && !probe.torch_sees_gpu)
    missing.push_back(
        Format("a PyTorch that can use the GPU; this one is built for {}", probe.torch_runtime));
  if (probe.triton == false) missing.emplace_back("Triton");

  constexpr std::string_view kBuilding = "building extensions";
  constexpr std::string_view kProfiling = "`profile`";
  const auto need = [&](const std::string& path, std::string_view name, std::string_view use) {
    if (path.empty()) missing.push_back(Format("{}, for {}", name, use));
  };
  const ProbedPrograms& programs = probe.programs;
  need(programs.cxx, "c++", kBuilding);
  need(programs.ninja, "ninja", kBuilding);
  if (probe.vendor == Vendor::kAmd) {
    need(programs.hipcc, "hipcc", kBuilding);
    need(programs.rocprofv3, "rocprofv3", kProfiling);
    need(programs.rocprof_compute, "rocprof-compute", kProfiling);
  } else if (probe.vendor == Vendor::kNvidia) {
    need(programs.nvcc, "nvcc", kBuilding);
    need(programs.nsys, "nsys", kProfiling);
    need(programs.ncu, "ncu", kProfiling);
  }
  return missing;
}

MachineState Delete(Rental& rental, std::vector<std::string>& problems) {
  const Status ended = rental.End();
  if (ended) return MachineState::kDeleted;
  problems.push_back(ended.error().message);
  return MachineState::kUnknown;
}

}  // namespace

Result<TargetSummaries> Summarize(const std::vector<Target>& targets) {
  KW_TRY(const std::string usual, DefaultTargetName());
  TargetSummaries summaries;
  for (const Target& target : targets) {
    const bool is_hosted = target.type == TargetType::kWorkspace;
    summaries.targets.push_back({.name = target.name,
                                 .type = target.type,
                                 .gpu_type = target.settings.gpu_type,
                                 .ssh_target = target.settings.ssh_target,
                                 .is_default = target.name == usual,
                                 .message = is_hosted ? "needs wafer's hosted service" : ""});
  }
  return summaries;
}

Status RunOnce(Session& session, Value::Object request, const Connection::OnEvent& on_event,
               const Notify& notify) {
  Status finished;
  const auto listen = [&](size_t /*job*/, const Value& event) {
    const bool ends_it = event["event"] == "lost" || event["event"] == "stopped";
    if (ends_it && finished)
      finished = Fail("{}: {}", session.target().name, Printable(event["message"].text()));
    on_event(event);
  };
  const Status ran =
      session.Run({{.request = std::move(request)}}, {.spool = RandomName(12)}, listen);
  const Status closed = session.Close();
  // Only one failure can be returned, and a machine that is left behind must not go unsaid.
  if (!ran && !closed) notify(closed.error().message);
  KW_CHECK(ran);
  KW_CHECK(closed);
  return finished;
}

Result<TargetProbe> Probe(Session& session, const Notify& notify) {
  Value facts;
  const auto listen = [&](const Value& event) {
    if (event["event"] == "probed") facts = event["facts"];
  };
  KW_CHECK(RunOnce(session, {{"kind", "probe"}}, listen, notify));
  TargetProbe probe{.type = session.target().type};
  if (const Status read = ReadFields(facts, probe); !read)
    return Fail("{}: its answer is not understood: {}", session.target().name,
                read.error().message);
  probe.name = session.target().name;
  probe.missing = WhatIsMissing(probe);
  return probe;
}

Result<TargetCleanup> CleanUp(const std::string& target_name, bool also_kept,
                              std::vector<std::string>& problems) {
  const bool is_named = !target_name.empty();
  TargetCleanup cleanup;
  for (Rental& rental : Rental::TakeIdle(problems)) {
    if (is_named && rental.target().name != target_name) continue;
    const bool stays = rental.is_kept() && !is_named && !also_kept;
    const MachineState state = stays ? MachineState::kKept : Delete(rental, problems);
    cleanup.machines.push_back({.machine = rental.name(),
                                .target = rental.target().name,
                                .type = rental.target().type,
                                .state = state});
  }
  // A mistyped name must not pass for an all-clear. A removed target's machines are still found.
  if (is_named && cleanup.machines.empty()) KW_CHECK(LoadTarget(target_name));
  return cleanup;
}

}  // namespace kw
