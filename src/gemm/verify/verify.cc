// `gemm verify` makes a job of each solution, and runs the jobs in parallel. A job tries the cases
// of cases.h one after another, each as a trial (trial.h), and stops at the first that goes wrong.
//
// A library is far larger in memory than on disk. So listing the jobs keeps no shard. The jobs of
// one shard share it and its code: the first to run loads them, and the last to end frees them.
#include "gemm/verify/verify.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <set>

#include "emulator/emulator.h"
#include "gemm/catalogue/catalogue_file.h"
#include "gemm/verify/cases.h"
#include "support/mapped_file.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using emulator::Program;
using enum VerdictStatus;

// Loads its value when that is first needed. Thread-safe.
template <typename T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> load) : load_(std::move(load)) {}

  const T& Get() {
    std::call_once(is_loaded_, [&] { value_ = load_(); });
    return value_;
  }

 private:
  std::function<T()> load_;
  std::once_flag is_loaded_;
  T value_;
};
using LazyCatalogue = Lazy<Result<CataloguePointer>>;
using LazyCode = Lazy<Result<Program>>;

std::shared_ptr<LazyCode> CodeAt(const std::string& path, const std::string& architecture) {
  return std::make_shared<LazyCode>([=] {
    Result<Program> program =
        UnlessChanged(path, [&] { return Program::Load(path, architecture); });
    return program ? std::move(program) : Fail("{}: {}", path, program.error().message);
  });
}

struct Job {
  int64_t index = 0;
  Device device;
  std::shared_ptr<LazyCatalogue> catalogue;
  std::shared_ptr<LazyCode> code;
  std::shared_ptr<LazyCode> support_code;
};

void MarkSkipped(std::string reason, SolutionVerdict& verdict) {
  verdict.status = kSkipped;
  verdict.message = std::move(reason);
}

void MarkFailed(const emulator::Fault& fault, SolutionVerdict& verdict) {
  verdict.status = kFailed;
  verdict.id = fault.id.text();
  verdict.message = fault.message;
  verdict.instruction = fault.instruction;
  if (fault.party) verdict.address = static_cast<int64_t>(fault.party->address);
}

void TryCases(const StoredSolution& solution, const Job& job, emulator::Emulator& emulator,
              SolutionVerdict& verdict) {
  // The cases model the runtime and the number formats of these alone.
  if (!IsOneOf(job.device.architecture, {"gfx90a", "gfx942"}))
    return MarkSkipped(Format("libraries for {} are not emulated", job.device.architecture),
                       verdict);
  const Result<std::vector<Trial>> cases = CasesFor(solution, job.device);
  if (!cases) return MarkSkipped(cases.error().message, verdict);
  const ProgramSource programs = [&](bool is_support) -> const Result<Program>& {
    return is_support ? job.support_code->Get() : job.code->Get();
  };
  for (const Trial& trial : *cases) {
    const TrialOutcome outcome = RunTrial(solution, trial, job.device, programs, emulator);
    if (!outcome.unmodelled.empty()) return MarkSkipped(outcome.unmodelled, verdict);
    if (!outcome.fault) continue;
    verdict.failing_case = trial.problems[outcome.member].Summary();
    verdict.failing_kernel = outcome.kernel_name;
    return MarkFailed(*outcome.fault, verdict);
  }
  verdict.status = kPassed;
  verdict.case_count = std::ssize(*cases);
}

SolutionVerdict RunJob(const Job& job, emulator::Emulator& emulator) {
  SolutionVerdict verdict{.index = job.index, .architecture = job.device.architecture};
  const Result<CataloguePointer>& catalogue = job.catalogue->Get();
  if (!catalogue || !(*catalogue)->solutions.contains(job.index)) {
    MarkFailed(CannotLaunch("its catalogue changed while it was being read"), verdict);
    return verdict;
  }
  const StoredSolution solution = StoredSolution::Of(*(*catalogue)->solutions.at(job.index));
  verdict.logic_index = solution.logic_index;
  verdict.kernel_name = solution.kernel_name;
  verdict.file_path = (*catalogue)->CodeObjectFor(job.device.architecture);
  TryCases(solution, job, emulator, verdict);
  return verdict;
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

class JobLister {
 public:
  JobLister(const Library& library, const VerifyRequest& request)
      : library_(library),
        request_(request),
        wanted_(request.indexes.begin(), request.indexes.end()) {}

  std::vector<Job> List(std::vector<Problem>& problems) {
    std::vector<Job> jobs;
    for (const Offer& offer : library_.offers()) {
      if (!request_.choice.Admits(offer)) continue;
      const Result<CataloguePointer> shard = library_.Load(*offer.root, *offer.node);
      if (shard)
        AddJobs(offer, **shard, jobs);
      else
        problems.push_back({offer.root->path, shard.error().message});
    }
    return jobs;
  }

 private:
  void AddJobs(const Offer& offer, const Catalogue& shard, std::vector<Job>& jobs) {
    const auto loaded_again = std::make_shared<LazyCatalogue>(
        [&library = library_, &offer] { return library.Load(*offer.root, *offer.node); });
    for (const auto& [index, record] : SolutionsOf(offer, shard)) {
      if (!wanted_.empty() && !wanted_.contains(index)) continue;
      const bool is_new = listed_.emplace(offer.root, index).second;
      if (!is_new) continue;
      const Device device = DeviceFor(offer, *record);
      jobs.push_back({.index = index,
                      .device = device,
                      .catalogue = loaded_again,
                      .code = CodeOf(shard, device.architecture),
                      .support_code = SupportCodeOf(*offer.root, device.architecture)});
    }
  }

  Device DeviceFor(const Offer& offer, const Value& record) const {
    // The count of CUs only changes the order of tiles, so any will do where none is named.
    constexpr int64_t kUnitsOfMi300x = 304;
    const int64_t asked_units = request_.choice.compute_units.value_or(kUnitsOfMi300x);
    return {
        .architecture = offer.architecture.empty() ? ArchitectureOf(record) : offer.architecture,
        .compute_units = offer.compute_units > 0 ? offer.compute_units : asked_units};
  }

  std::shared_ptr<LazyCode> CodeOf(const Catalogue& shard, const std::string& architecture) {
    const std::string path = shard.CodeObjectFor(architecture);
    std::shared_ptr<LazyCode>& code = code_[path];
    if (!code) code = CodeAt(path, architecture);
    return code;
  }

  // A missing file is the fault only of those solutions that turn out to need it.
  std::shared_ptr<LazyCode> SupportCodeOf(const Catalogue& root, const std::string& architecture) {
    std::shared_ptr<LazyCode>& code = support_code_[{&root, architecture}];
    if (code) return code;
    const std::vector<std::string> paths = SupportFilesOf(root, architecture);
    code = CodeAt(paths.empty() ? SupportFileName(architecture) : paths.front(), architecture);
    return code;
  }

  const Library& library_;
  const VerifyRequest& request_;
  std::set<int64_t> wanted_;
  std::set<std::pair<const Catalogue*, int64_t>> listed_;  // Roots and indexes.
  std::map<std::string, std::shared_ptr<LazyCode>> code_;  // By path.
  // By root and architecture.
  std::map<std::pair<const Catalogue*, std::string>, std::shared_ptr<LazyCode>> support_code_;
};

Status CheckAllFound(const Numbers& indexes, const std::vector<Job>& jobs) {
  for (const int64_t index : indexes) {
    if (std::ranges::find(jobs, index, &Job::index) == jobs.end())
      return FailUsage("--index: no solution that matches has the index {}", index);
  }
  if (jobs.empty()) return FailUsage("no solution there matches; see `kernwright gemm list`");
  return {};
}

}  // namespace

Result<VerifyReport> Verify(const Library& library, const VerifyRequest& request) {
  if (library.is_logic())
    return FailUsage("these are logic files, and verify takes a built library");
  VerifyReport report{.problems = library.problems()};
  std::vector<Job> jobs = JobLister(library, request).List(report.problems);
  // Otherwise, what is missing may be in a file that could not be read.
  if (report.problems.empty()) KW_CHECK(CheckAllFound(request.indexes, jobs));
  if (KnownBelow(request.sample, std::ssize(jobs))) {
    std::vector<Job> chosen;
    std::sample(jobs.begin(), jobs.end(), std::back_inserter(chosen), *request.sample,
                std::mt19937_64(request.seed));
    jobs = std::move(chosen);
  }

  report.solutions.resize(jobs.size());
  std::atomic<int64_t> done = 0;
  std::vector<emulator::Emulator> emulators(request.jobs);
  ParallelFor(request.jobs, jobs.size(), [&](size_t i, int thread) {
    report.solutions[i] = RunJob(jobs[i], emulators[thread]);
    jobs[i] = {};  // Lets go of its shard and its code.
    if (request.progress) request.progress(++done, std::ssize(jobs));
  });
  report.passed = std::ranges::count(report.solutions, kPassed, &SolutionVerdict::status);
  report.failed = std::ranges::count(report.solutions, kFailed, &SolutionVerdict::status);
  report.skipped = std::ranges::count(report.solutions, kSkipped, &SolutionVerdict::status);
  return report;
}

}  // namespace kw::gemm
