#include "gemm/verify/verify.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <set>

#include "emulator/emulator.h"
#include "gemm/catalogue/catalogue_file.h"
#include "gemm/runtime/launch.h"
#include "gemm/verify/cases.h"
#include "support/mapped_file.h"
#include "support/objects.h"
#include "support/task_pool.h"

namespace kw::gemm {
namespace {

using Object = Value::Object;
using emulator::Program;

// Large catalogues and code objects are loaded when first needed, and freed with their last user.
template <typename T>
class Shared {
 public:
  explicit Shared(std::function<T()> load) : load_(std::move(load)) {}

  const T& Get() {
    std::call_once(is_loaded_, [&] { value_ = load_(); });
    return value_;
  }

 private:
  std::function<T()> load_;
  std::once_flag is_loaded_;
  T value_;
};
using Code = Shared<Result<Program>>;

std::shared_ptr<Code> CodeAt(const std::string& path, const std::string& architecture) {
  return std::make_shared<Code>([=] {
    Result<Program> program =
        UnlessChanged(path, [&] { return Program::Load(path, architecture); });
    return program ? std::move(program) : Fail("{}: {}", path, program.error().message);
  });
}

struct Job {
  int64_t index = 0;
  Device device;
  std::shared_ptr<Shared<Result<CataloguePointer>>> catalogue;
  std::shared_ptr<Code> code, support;
};

Object Failure(const GemmProblem& problem, const std::string& kernel_name,
               const emulator::Fault& fault) {
  const bool is_located = !fault.instruction.empty() || fault.address != 0;
  return {{"status", "failed"},
          {"id", fault.id},
          {"message", fault.message},
          {"case", problem.Record()},
          {"failing_kernel", TextOrNull(kernel_name)},
          {"address", is_located ? Value(fault.address) : Value()},
          {"instruction", TextOrNull(fault.instruction)}};
}

Object Skip(std::string_view reason) { return {{"status", "skipped"}, {"message", reason}}; }

Object RunJob(const Job& job, emulator::Emulator& emulator) {
  Object record{{"index", job.index}, {"architecture", job.device.architecture}};
  for (const char* name : {"logic_index", "kernel_name", "file_path", "status", "case_count", "id",
                           "message", "case", "failing_kernel", "address", "instruction"})
    record.push_back({name});
  const Result<CataloguePointer>& catalogue = job.catalogue->Get();
  if (!catalogue || !(*catalogue)->solutions.contains(job.index))
    return Merged(record, {{"status", "failed"},
                           {"id", "cannot_launch"},
                           {"message", "its catalogue changed while it was being read"}});
  const Value& solution = *(*catalogue)->solutions.at(job.index);
  record = Merged(record, {{"logic_index", solution["libraryLogicIndex"]},
                           {"kernel_name", solution["kernelName"]},
                           {"file_path", (*catalogue)->CodeObjectFor(job.device.architecture)}});
  if (!emulator::CanEmulate(job.device.architecture))
    return Merged(record, Skip(Format("{} is not emulated", job.device.architecture)));
  const Result<std::vector<Trial>> cases = CasesFor(solution, job.device);
  if (!cases) return Merged(record, Skip(cases.error().message));
  const ProgramSource programs = [&](bool is_support) -> const Result<Program>& {
    return (is_support ? job.support : job.code)->Get();
  };
  for (const Trial& trial : *cases) {
    const TrialOutcome outcome = RunTrial(solution, trial, job.device, programs, emulator);
    if (!outcome.unmodelled.empty()) return Merged(record, Skip(outcome.unmodelled));
    if (outcome.fault)
      return Merged(record,
                    Failure(trial.problems[outcome.member], outcome.kernel_name, *outcome.fault));
  }
  return Merged(record, {{"status", "passed"}, {"case_count", cases->size()}});
}

// All of a shard's, or those of a whole catalogue that the offer's tables name.
std::map<int64_t, const Value*> SolutionsOf(const Offer& offer, const Catalogue& catalogue) {
  const Numbers reached = &catalogue == offer.root ? IndexesIn(*offer.node) : Numbers();
  if (reached.empty()) return catalogue.solutions;
  std::map<int64_t, const Value*> solutions;
  for (const int64_t index : reached) {
    if (const auto found = catalogue.solutions.find(index); found != catalogue.solutions.end())
      solutions.insert(*found);
  }
  return solutions;
}

std::vector<Job> JobsOf(const Library& library, const VerifyRequest& request,
                        std::vector<Problem>& problems) {
  std::vector<Job> jobs;
  std::set<std::pair<const Catalogue*, int64_t>> seen;
  std::map<std::string, std::shared_ptr<Code>> shared_code;
  const auto share = [&](const std::string& path, const std::string& architecture) {
    std::shared_ptr<Code>& code = shared_code[path];
    return code ? code : code = CodeAt(path, architecture);
  };
  std::map<std::pair<const Catalogue*, std::string>, std::shared_ptr<Code>> supports;
  const auto support_of = [&](const Catalogue& root, const std::string& architecture) {
    std::shared_ptr<Code>& code = supports[{&root, architecture}];
    if (code) return code;
    const std::vector<std::string> paths = SupportFilesOf(root, architecture);
    return code = CodeAt(
               paths.empty() ? Format("Kernels.so-000-{}.hsaco", architecture) : paths.front(),
               architecture);
  };
  const std::set<int64_t> wanted(request.indexes.begin(), request.indexes.end());
  for (const Offer& offer : library.offers()) {
    if (!request.choice.Admits(offer)) continue;
    const Result<CataloguePointer> shard = library.Load(*offer.root, *offer.node);
    if (!shard) {
      problems.push_back({offer.root->path, shard.error().message});
      continue;
    }
    const auto again = std::make_shared<Shared<Result<CataloguePointer>>>(
        [&library, &offer] { return library.Load(*offer.root, *offer.node); });
    for (const auto& [index, solution] : SolutionsOf(offer, **shard)) {
      if ((!wanted.empty() && !wanted.contains(index)) || !seen.emplace(offer.root, index).second)
        continue;
      const std::string architecture =
          offer.architecture.empty()
              ? PlainText(ValueIn((*solution)["hardwarePredicate"], "Processor"))
              : offer.architecture;
      // The count of CUs only changes the order of tiles. Without one, take a whole MI300X's.
      const Device device{architecture, offer.compute_units > 0
                                            ? offer.compute_units
                                            : request.choice.compute_units.value_or(304)};
      jobs.push_back({index, device, again,
                      share((*shard)->CodeObjectFor(architecture), architecture),
                      support_of(*offer.root, architecture)});
    }
  }
  return jobs;
}

}  // namespace

Result<Object> Verify(const Library& library, const VerifyRequest& request) {
  if (library.is_logic())
    return FailUsage("these are logic files, and verify takes a built library");
  std::vector<Problem> problems = library.problems();
  std::vector<Job> jobs = JobsOf(library, request, problems);
  for (const int64_t index : problems.empty() ? request.indexes : Numbers()) {
    if (std::ranges::find(jobs, index, &Job::index) == jobs.end())
      return FailUsage("--index: no solution that matches has the index {}", index);
  }
  if (jobs.empty() && problems.empty())
    return FailUsage("no solution there matches; see `kernwright gemm list`");
  if (request.sample && *request.sample < std::ssize(jobs)) {
    std::vector<Job> chosen;
    std::sample(jobs.begin(), jobs.end(), std::back_inserter(chosen), *request.sample,
                std::mt19937_64(request.seed));
    jobs = std::move(chosen);
  }
  Value::List records(jobs.size());
  std::atomic<int64_t> done = 0;
  std::vector<emulator::Emulator> emulators(request.jobs);
  ParallelFor(request.jobs, jobs.size(), [&](size_t i, int thread) {
    records[i] = RunJob(std::exchange(jobs[i], {}), emulators[thread]);
    if (request.progress) request.progress(++done, std::ssize(jobs));
  });
  Object document;
  for (const char* status : {"passed", "failed", "skipped"})
    document.push_back({status, std::ranges::count_if(records, [&](const Value& record) {
                          return record["status"] == status;
                        })});
  return Merged(document, {{"solutions", records}, {"problems", ProblemRecords(problems)}});
}

}  // namespace kw::gemm
