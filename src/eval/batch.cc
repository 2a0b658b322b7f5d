// Candidates are matched to problems by name. For the problem level1/19_ReLU.py, best match first:
//
//   19_ReLU.py, 19_ReLU/try.py              the same name, or a folder of that name
//   19_ReLU_v2.py                           the name and a suffix; a longer name is a better match
//   level_1_problem_19_sample_0_kernel.py   the number, as KernelBench's own runs have it
//
// A candidate of another level never matches. One with two equally good matches has no problem.
#include "eval/batch.h"

#include <algorithm>
#include <set>

#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

// The Python files under `folder` that hold one of `marks`. The rest are their helpers.
std::vector<std::string> FilesWith(const std::string& folder,
                                   std::initializer_list<std::string_view> marks) {
  std::vector<std::string> files = FilesToSend(folder);
  std::erase_if(files, [&](const std::string& path) {
    const Result<Blob> text = path.ends_with(".py") ? ReadFile(path) : Blob();
    return text && !ContainsAny(text->bytes(), marks);
  });
  return files;
}

struct NamedProblem {
  std::string path;
  std::string name;
};

NamedProblem Named(const std::string& path) {
  const std::string stem(WithoutExtension(FileNameOf(path)));
  if (stem != "reference") return {.path = path, .name = stem};
  // GPU MODE's problems are all reference.py, in folders of their own.
  const std::string folder = CanonicalPath(JoinPath(FolderOf(path), "."));
  return {.path = path, .name = std::string(FileNameOf(folder))};
}

// As the 1 of "level1" or "level_1".
std::optional<int64_t> NumberAfter(std::string_view path, std::string_view word) {
  const size_t at = path.rfind(word);
  if (at == std::string_view::npos) return std::nullopt;
  path.remove_prefix(at + word.size());
  Consume(path, "_");
  return LeadingInteger(path);
}

constexpr size_t kNoMatch = 0;
constexpr size_t kSameNumber = 1;
constexpr size_t kSameName = SIZE_MAX;

// Higher is closer.
size_t Closeness(const std::string& candidate, const NamedProblem& problem) {
  const std::optional<int64_t> candidate_level = NumberAfter(candidate, "level");
  const std::optional<int64_t> problem_level = NumberAfter(problem.path, "level");
  if (candidate_level && problem_level && candidate_level != problem_level) return kNoMatch;

  const std::string& name = problem.name;
  const std::string_view stem = WithoutExtension(FileNameOf(candidate));
  if (stem == name || Contains('/' + candidate, '/' + name + '/')) return kSameName;
  const bool has_suffix = stem.starts_with(name) && Contains("_-.", stem.substr(name.size(), 1));
  if (has_suffix) return kSameNumber + name.size();
  const std::optional<int64_t> number = NumberAfter(stem, "problem");
  return number && number == LeadingInteger(name) ? kSameNumber : kNoMatch;
}

// The path of the one closest problem. `problems` is not empty.
Result<std::string> ProblemOf(const std::string& candidate,
                              const std::vector<NamedProblem>& problems,
                              const std::string& folder) {
  std::vector<size_t> closeness;
  closeness.reserve(problems.size());
  for (const NamedProblem& problem : problems) closeness.push_back(Closeness(candidate, problem));
  const auto best = std::ranges::max_element(closeness);
  if (*best == kNoMatch) return Fail("{}: no problem in {} matches its name", candidate, folder);
  if (std::ranges::count(closeness, *best) > 1)
    return Fail("{}: more than one problem in {} matches its name", candidate, folder);
  return problems[best - closeness.begin()].path;
}

// The files that `impls` name or hold, each once.
Result<std::vector<std::string>> CandidatesIn(const std::vector<std::string>& impls,
                                              const std::string& reference,
                                              const std::vector<std::string>& problem_paths) {
  std::vector<std::string> candidates;
  std::set<std::string> seen;
  for (const std::string& impl : impls) {
    std::vector<std::string> files =
        IsFolder(impl) ? FilesWith(impl, {"ModelNew", "custom_kernel"}) : std::vector{impl};
    // A folder set against itself tests the timing.
    if (files.empty() && CanonicalPath(impl) == CanonicalPath(reference)) files = problem_paths;
    if (files.empty()) return Fail("{}: no file in it defines ModelNew or custom_kernel", impl);
    for (const std::string& file : files) {
      const bool is_new = seen.insert(file).second;
      if (is_new) candidates.push_back(file);
    }
  }
  return candidates;
}

}  // namespace

Result<Batch> PairUp(const std::vector<std::string>& impls, const std::string& reference) {
  const bool has_folder = IsFolder(reference);
  const std::vector<std::string> paths =
      has_folder ? FilesWith(reference, {"def get_inputs", "def generate_input"})
                 : std::vector{reference};
  if (paths.empty())
    return Fail("{}: no file in it defines get_inputs or generate_input", reference);

  if (impls.empty()) {
    Batch batch{.is_single = !has_folder};
    batch.pairings.reserve(paths.size());
    for (const std::string& path : paths) batch.pairings.push_back({.reference = path});
    return batch;
  }

  Batch batch{.is_single = impls.size() == 1 && !IsFolder(impls.front())};
  std::vector<NamedProblem> problems(paths.size());
  std::ranges::transform(paths, problems.begin(), Named);
  KW_TRY(const std::vector<std::string> candidates, CandidatesIn(impls, reference, paths));
  std::set<std::string> attempted;
  for (const std::string& candidate : candidates) {
    const Result<std::string> problem =
        has_folder ? ProblemOf(candidate, problems, reference) : reference;
    if (!problem) {
      batch.unmatched.push_back(problem.error().message);
      continue;
    }
    attempted.insert(*problem);
    batch.pairings.push_back({.impl = candidate, .reference = *problem});
  }
  if (batch.pairings.empty()) return Fail("{}", batch.unmatched.front());
  batch.problems_without_candidate = std::ssize(problems) - std::ssize(attempted);
  return batch;
}

}  // namespace kw
