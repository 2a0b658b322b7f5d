// A trial plays the runtime's part: it sets up memory, launches each kernel of the plan, and has a
// Reference judge each problem's outputs.
//
// A grouped GEMM has one launch for all of its problems, so their arguments go into a table for
// each kernel. The runtime keeps those at the start of the workspace. For two problems of 4 and 6
// workgroups, with split-K, the workspace is
//
//   the GEMM kernel's table       the summing kernel's table    slices of   slices of
//   0, 4, arguments, arguments    0, t, arguments, arguments    problem 0   problem 1
//
// Each table opens with where each problem starts in the grid, which has 10 workgroups for the GEMM
// kernel. The summing kernel counts that in threads, of which problem 0 has t.
#include "gemm/verify/trial.h"

#include <algorithm>
#include <deque>

#include "gemm/verify/reference.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

// Counters by which the workgroups of a split tile find which of them ends last. The runtime clears
// them only once, so a kernel must leave them at zero.
constexpr size_t kSynchronizerBytes = kSynchronizerWords * sizeof(uint32_t);

// To compare with this is many times faster than to search for a byte that is not zero.
const std::string& ClearSynchronizer() {
  static const std::string kBytes(kSynchronizerBytes, '\0');
  return kBytes;
}

constexpr int64_t kStartBytes = sizeof(uint32_t);  // Of a problem's start in a table.

emulator::Dispatch DispatchOf(const Call& call, const std::string& arguments) {
  constexpr int64_t kMostInstructions = 2'000'000;  // The problems are small.
  return {.kernel_name = call.kernel_name,
          .grid = call.grid,
          .workgroup_size = {call.workgroup_size, 1, 1},
          .arguments = arguments,
          .most_instructions = kMostInstructions,
          .checks = {.memory_traffic = false}};
}

// A library is shipped, so what is only unlikely to go wrong fails it too: any race, and any gap
// beside a matrix instruction. AMD's own libraries have the other gaps that are warnings.
bool FailsSolution(const emulator::Fault& fault) {
  if (fault.severity == Severity::kError || fault.id == FindingId("lds_race")) return true;
  const auto is_matrix = [](std::string_view text) { return Contains(Before(text, " "), "mfma"); };
  return fault.id == FindingId("missing_gap") &&
         (is_matrix(fault.instruction) || is_matrix(fault.other_instruction));
}

class Runner {
 public:
  Runner(const StoredSolution& solution, const Trial& trial, const Device& device)
      : solution_(solution), trial_(trial), device_(device) {}

  // Gives the reason if the launch is not modelled, and an empty text if it is ready to run.
  Result<std::string> Prepare() {
    for (size_t i = 0; i < trial_.problems.size(); ++i) {
      KW_TRY(LaunchPlan plan, PlanMember(solution_, trial_.problems, i, device_));
      if (!plan.unmodelled.empty()) return plan.unmodelled;
      members_.push_back(std::move(plan));
      references_.emplace_back(trial_.problems[i], Suffix(i), memory_);
    }
    memory_.Add("synchronizer", ClearSynchronizer(), /*is_writable=*/true);
    LayOutWorkspace();
    for (const Call& call : members_.front().calls)
      launches_.push_back({.call = call, .arguments = ArgumentBytes(call, /*member=*/0)});
    if (is_group()) KW_CHECK(JoinGroup(*trial_.table_form));
    return {};
  }

  TrialOutcome Run(const ProgramSource& programs, emulator::Emulator& emulator) {
    for (const auto& [call, arguments] : launches_) {
      const Result<emulator::Program>& program = programs(call.is_support);
      if (!program)
        return {.fault = CannotLaunch(program.error().message), .kernel_name = call.kernel_name};
      const emulator::LaunchOutcome outcome =
          emulator.Run(*program, DispatchOf(call, arguments), memory_);
      const auto fault = std::ranges::find_if(outcome.faults, FailsSolution);
      if (fault != outcome.faults.end()) return {.fault = *fault, .kernel_name = call.kernel_name};
    }
    for (size_t i = 0; i < references_.size(); ++i) {
      std::optional<std::string> complaint = ComplaintAbout(i);
      if (!complaint) continue;
      if (is_group()) complaint = Format("in problem {} of a group, {}", i, *complaint);
      return {.fault = emulator::Fault{.id = "wrong_result", .message = *complaint}, .member = i};
    }
    return {};
  }

 private:
  struct Launch {
    Call call;
    std::string arguments;
  };

  bool is_group() const { return trial_.table_form.has_value(); }

  // Of the names of one problem's buffers.
  std::string Suffix(size_t member) const {
    return is_group() ? Format(" of problem {}", member) : "";
  }

  std::optional<std::string> ComplaintAbout(size_t member) const {
    if (auto complaint = references_[member].Complaint(memory_)) return complaint;
    if (memory_.BytesOf("synchronizer") != ClearSynchronizer())
      return "it leaves the synchroniser set, which breaks the next launch";
    return std::nullopt;
  }

  void LayOutWorkspace() {
    int64_t bytes = 0;
    if (is_group()) {
      for (const Call& call : members_.front().calls)
        bytes += std::ssize(members_) * (kStartBytes + call.argument_bytes());
    }
    for (const LaunchPlan& member : members_) {
      workspace_offsets_.push_back(bytes);
      bytes += member.workspace_bytes;
    }
    // These bytes are NaNs, so a sum that reads what no kernel wrote shows.
    workspace_ = memory_.Add("workspace", std::string(bytes, '\xFF'), /*is_writable=*/true);
  }

  // `table` is the address that a header's argument of that name gets.
  std::string ArgumentBytes(const Call& call, size_t member, uint64_t table = 0) const {
    const auto address_of = [&](std::string_view buffer) -> uint64_t {
      if (buffer == "workspace") return workspace_ + workspace_offsets_[member];
      if (buffer == "synchronizer") return memory_.AddressOf(buffer);
      if (buffer == "table") return table;
      if (buffer == "thread_table") return table - (kStartBytes * members_.size());
      return memory_.AddressOf(std::string(buffer) + Suffix(member));
    };
    return call.Bytes(address_of).value_or("");
  }

  // The caller's table describes each problem as if there were no split. Gives its address.
  Result<uint64_t> AddUsersTable() {
    std::vector<GemmProblem> unsplit = trial_.problems;
    for (GemmProblem& problem : unsplit) problem.split_k = 1;
    std::string table(kUserArgumentBytes * unsplit.size(), '\0');
    for (size_t i = 0; i < unsplit.size(); ++i) {
      KW_TRY(const LaunchPlan plan, PlanMember(solution_, unsplit, i, device_));
      const std::string bytes = ArgumentBytes(plan.calls.front(), i);
      for (const Argument& argument : plan.calls.front().arguments) {
        if (const std::optional<int64_t> offset = UserArgumentOffset(argument.name))
          table.replace((i * kUserArgumentBytes) + *offset, argument.size, bytes, argument.offset,
                        argument.size);
      }
    }
    return memory_.Add("the table of problems", std::move(table), /*is_writable=*/false);
  }

  // Writes the runtime's table for the launch at `step`, and gives the address of `table` in its
  // header. The GEMM kernel is pointed at the starts. The summing kernel is pointed at the
  // arguments, and gets the starts as `thread_table`.
  uint64_t WriteRuntimesTable(size_t step) {
    const bool is_support = launches_[step].call.is_support;
    const int64_t unit = is_support ? launches_[step].call.workgroup_size : 1;
    std::string starts;
    std::string records;
    int64_t workgroups = 0;
    for (size_t i = 0; i < members_.size(); ++i) {
      const Call& own = members_[i].calls[step];
      const auto start = static_cast<uint32_t>(workgroups * unit);
      starts.append(reinterpret_cast<const char*>(&start), sizeof start);
      records += ArgumentBytes(own, i);
      workgroups += own.grid[0];
    }
    const std::string table = starts + records;
    const uint64_t address = workspace_ + table_bytes_;
    std::ranges::copy(table, memory_.Find(address)->At(address));
    table_bytes_ += table.size();
    return is_support ? address + starts.size() : address;
  }

  // Turns the launches of the first problem into those of the whole group.
  Status JoinGroup(TableForm form) {
    for (size_t step = 0; step < launches_.size(); ++step) {
      int64_t workgroups = 0;
      for (const LaunchPlan& member : members_) workgroups += member.calls[step].grid[0];
      KW_TRY(const uint64_t table,
             form == TableForm::kUsers ? AddUsersTable() : WriteRuntimesTable(step));
      KW_TRY(const LaunchPlan headers,
             PlanGroupHeaders(solution_, trial_.problems, device_, form, workgroups));
      launches_[step].call.grid[0] = workgroups;
      launches_[step].arguments = ArgumentBytes(headers.calls[step], /*member=*/0, table);
    }
    return {};
  }

  const StoredSolution& solution_;
  const Trial& trial_;
  const Device& device_;
  emulator::Memory memory_;
  std::vector<LaunchPlan> members_;
  std::deque<Reference> references_;
  uint64_t workspace_ = 0;                  // Its address.
  uint64_t table_bytes_ = 0;                // How much of it has been filled with tables.
  std::vector<int64_t> workspace_offsets_;  // Of each problem's own part.
  std::vector<Launch> launches_;
};

}  // namespace

emulator::Fault CannotLaunch(std::string reason) {
  return {.id = "cannot_launch", .message = std::move(reason)};
}

TrialOutcome RunTrial(const StoredSolution& solution, const Trial& trial, const Device& device,
                      const ProgramSource& programs, emulator::Emulator& emulator) {
  Runner runner(solution, trial, device);
  const Result<std::string> unmodelled = runner.Prepare();
  if (!unmodelled) return {.fault = CannotLaunch(unmodelled.error().message)};
  if (!unmodelled->empty()) return {.unmodelled = *unmodelled};
  return runner.Run(programs, emulator);
}

}  // namespace kw::gemm
