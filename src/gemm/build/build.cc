// A build has five stages:
//
//   read       Which solutions does each logic file have, and which of them can be built?
//   reuse      Write the shards that the cache has.
//   generate   Make each distinct kernel of the other shards, and the support kernels.
//   link       Write each of those shards, as a catalogue and a code object.
//   publish    Write the roots, and swap the new library for the old.
//
// The cache has entries at each level, so that as little as possible is done again: a summary of
// each logic file, each kernel, each shard's two files, and the support kernels' code object. Say
// that one solution's tile is edited. Only its own file is parsed in `read`. The other files of its
// shard are parsed in `generate`, where at most one kernel is new. Other shards need no parsing,
// as long as the indexes of their solutions stay the same.
#include "gemm/build/build.h"

#include <algorithm>
#include <chrono>

#include "gemm/build/cache_entries.h"
#include "gemm/build/catalogues.h"
#include "gemm/build/coverage.h"
#include "gemm/build/custom_kernel.h"
#include "gemm/build/output_folder.h"
#include "gemm/catalogue/library.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/mapped_file.h"
#include "support/output.h"
#include "support/task_pool.h"

namespace kw::gemm {
namespace {

using codegen::KernelImage;
using Parts = BuildCache::Parts;

class Builder {
 public:
  explicit Builder(const BuildRequest& request)
      : request_(request),
        cache_(request.cache_folder),
        catalogues_(request),
        output_(request.output_path) {}

  Result<BuildReport> Run() {
    KW_CHECK(RunStage(BuildStage::kRead, &Builder::Read));
    AddCoverage(sources_, report_);
    const bool is_refused = report_.unsupported_count > 0 && !request_.skips_unsupported;
    if (!report_.problems.empty() || is_refused) return FinishReport();
    shards_ = PlanShards(sources_, request_.is_lazy);
    if (shards_.empty()) return FinishReport();

    if (request_.stops_at_sources) {
      KW_CHECK(RunStage(BuildStage::kGenerate, &Builder::Generate));
    } else {
      KW_CHECK(RunStage(BuildStage::kReuse, &Builder::Reuse));
      KW_CHECK(RunStage(BuildStage::kGenerate, &Builder::Generate));
      KW_CHECK(RunStage(BuildStage::kLink, &Builder::Link));
      KW_CHECK(RunStage(BuildStage::kPublish, &Builder::Publish));
      report_.library_path = output_.library();
      report_.library_bytes = output_.bytes();
    }
    report_.is_built = true;
    if (request_.keeps_sources) report_.sources_path = SourceFolder();
    return FinishReport();
  }

 private:
  struct Kernel {
    const Recipe* recipe = nullptr;
    KernelImage image;
  };
  using Images = std::map<std::string_view, const KernelImage*>;  // By name.

  // Those of one architecture.
  struct SupportKernels {
    std::vector<Recipe> recipes;
    std::string code_object;  // Empty until it is found in the cache, or linked.
  };

  Status RunStage(BuildStage stage, Status (Builder::*work)()) {
    stage_ = stage;
    const auto start = std::chrono::steady_clock::now();
    KW_CHECK(CheckInterrupt());
    KW_CHECK((this->*work)());
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    report_.stages.push_back({.name = stage, .time_ms = Rounded(taken.count(), 1)});
    return {};
  }

  // Calls `work` in parallel, with each item's number and its thread's. Stops at a failure, and
  // gives the first in order.
  Status ForEach(size_t count, const std::function<Status(size_t, int)>& work) {
    std::vector<Status> results(count);
    std::atomic<bool> has_failed = false;
    std::atomic<int64_t> done = 0;
    ParallelFor(request_.jobs, count, [&](size_t i, int thread) {
      if (has_failed) return;
      results[i] = CheckInterrupt().and_then([&] { return work(i, thread); });
      if (!results[i]) has_failed = true;
      if (request_.progress) request_.progress(stage_, ++done, static_cast<int64_t>(count));
    });
    const auto failed = std::ranges::find(results, false, &Status::has_value);
    return failed == results.end() ? Status() : *failed;
  }

  Status Read() {
    KW_TRY(Inputs inputs, ChooseInputs(request_));
    KW_TRY(custom_kernels_hash_, HashOfCustomKernels(request_.custom_kernels));
    report_.problems = std::move(inputs.problems);
    for (Inputs::File& file : inputs.files)
      sources_.push_back({.header = std::move(file.header), .architecture = file.architecture});
    // A fault in one file stops no other, so that all are reported at once.
    std::vector<Status> surveys(sources_.size());
    KW_CHECK(ForEach(sources_.size(), [&](size_t i, int) {
      surveys[i] = Survey(sources_[i]);
      return Status();
    }));
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!surveys[i]) AddProblems(sources_[i].header.path, surveys[i].error(), report_.problems);
    }
    return {};
  }

  Result<std::string> KeyOf(const Source& source) const {
    const std::string& path = source.header.path;
    const auto hash_of = [](const Blob& text) { return Hash128(text.bytes()); };
    KW_TRY(const std::string hash,
           UnlessChanged(path, [&] { return ReadFile(path).map(hash_of); }));
    return cache_.KeyOf(Format("logic {} {} {} {}", hash, source.architecture, request_.is_for_2026,
                               custom_kernels_hash_));
  }

  // What is made from it will be kept under its key, so an edit in between must not pass.
  Status Parse(Source& source) const {
    KW_TRY(source.logic, PrepareLogic(source.header.path, source.architecture, request_));
    return KeyOf(source) == source.key ? Status() : Fail("it changed during the build");
  }

  Status Survey(Source& source) {
    KW_TRY(source.key, KeyOf(source));
    LogicSummary summary;
    if (const std::optional<Parts> parts = cache_.Find(source.key)) {
      summary = LogicSummary::OfParts(*parts);
    } else {
      KW_CHECK(Parse(source));
      summary = LogicSummary::Of(*source.logic);
      cache_.Store(source.key, summary.ToParts());
    }
    source.header.metric = summary.metric;
    source.solution_count = summary.solution_count;
    source.omissions = std::move(summary.omissions);
    return {};
  }

  // Those that change the bytes of a shard's files.
  std::string Settings() const {
    return Format("{} {} {} {} {} {}", request_.is_for_2026, request_.writes_yaml, request_.is_lazy,
                  request_.compresses, request_.link.code_object_version, request_.link.build_id);
  }

  // The cache holds no assembly, so a build that keeps it makes all code again.
  std::optional<Parts> FindCode(const std::string& key) const {
    return request_.keeps_sources ? std::nullopt : cache_.Find(key);
  }

  Status Reuse() {
    KW_CHECK(output_.Open());
    return ForEach(shards_.size(), [&](size_t i, int) {
      Shard& shard = shards_[i];
      std::string description =
          Format("shard {} {}", Settings(), shard.sources.front().first_index);
      for (const Source& source : shard.sources) description += source.key;
      shard.key = cache_.KeyOf(description);
      std::optional<Parts> parts = FindCode(shard.key);
      if (!parts) return Status();
      return Write(shard, ShardFiles::OfParts(std::move(*parts)));
    });
  }

  Status AddFile(const std::string& architecture, const std::string& name, std::string_view bytes) {
    return output_.Add(architecture, catalogues_.PathOf(architecture, name), bytes);
  }

  Status Write(Shard& shard, const ShardFiles& files) {
    shard.is_written = true;
    shard.kernel_count = files.kernel_count;
    KW_CHECK(AddFile(shard.architecture(), shard.name + catalogues_.ending(), files.catalogue));
    return AddFile(shard.architecture(), shard.name + ".co", files.code_object);
  }

  Status Generate() {
    KW_CHECK(ParseWhatIsNeeded());
    for (Shard& shard : shards_) {
      if (!shard.is_written) WantKernelsOf(shard);
    }
    PlanSupportKernels();
    for (auto& [architecture, support] : support_) {
      if (std::optional<Parts> parts = FindCode(SupportKey(support.recipes))) {
        support.code_object = std::move(parts->at(0));
        continue;
      }
      for (const Recipe& recipe : support.recipes) Want(recipe);
    }
    // An encoder remembers the lines that it has seen, so each thread keeps its own.
    std::vector<std::map<const Architecture*, Encoder>> encoders(request_.jobs);
    return ForEach(wanted_.size(), [&](size_t i, int thread) {
      const Architecture* architecture = wanted_[i]->recipe->architecture;
      const auto [entry, is_new] =
          encoders[thread].try_emplace(architecture, architecture->target());
      return Make(*wanted_[i], entry->second);
    });
  }

  // A file whose summary was in the cache is unparsed, though its shard may have to be made again.
  Status ParseWhatIsNeeded() {
    std::vector<Source*> unread;
    for (const Shard& shard : shards_) {
      for (Source& source : shard.sources) {
        if (!shard.is_written && !source.logic) unread.push_back(&source);
      }
    }
    return ForEach(unread.size(), [&](size_t i, int) {
      const Status parsed = Parse(*unread[i]);
      return parsed ? parsed : Fail("{}: {}", unread[i]->header.path, parsed.error().message);
    });
  }

  // A kernel is made once, however many shards have it.
  void Want(const Recipe& recipe) {
    const auto [entry, is_new] =
        kernels_.try_emplace(recipe.description, Kernel{.recipe = &recipe});
    if (is_new) wanted_.push_back(&entry->second);
  }

  void WantKernelsOf(Shard& shard) {
    // Of those with one name, the first serves all.
    for (const Source& source : shard.sources) {
      for (const Result<Recipe>& recipe : source.logic->recipes) {
        if (recipe) shard.recipes.emplace(recipe->name, &*recipe);
      }
    }
    for (const auto& [name, recipe] : shard.recipes) Want(*recipe);
    shard.kernel_count = std::ssize(shard.recipes);
  }

  // Many files need the same set of support kernels, and different sets may overlap.
  void PlanSupportKernels() {
    std::set<std::string> planned_sets;
    std::set<std::string> planned_kernels;
    for (const Source& source : sources_) {
      const ProblemType& type = source.header.problem_type;
      const bool is_new_set = planned_sets.insert(source.architecture + SumKernelsKey(type)).second;
      if (!is_new_set) continue;
      const Architecture& architecture = *Architecture::Named(source.architecture);
      for (Recipe& recipe : SumRecipes(architecture, type, request_.is_for_2026)) {
        const bool is_new = planned_kernels.insert(recipe.description).second;
        if (is_new) support_[source.architecture].recipes.push_back(std::move(recipe));
      }
    }
  }

  std::string SupportKey(const std::vector<Recipe>& recipes) const {
    std::string description = "support " + Settings();
    for (const Recipe& recipe : recipes) description += recipe.description;
    return cache_.KeyOf(description);
  }

  Status Make(Kernel& kernel, Encoder& encoder) {
    const Recipe& recipe = *kernel.recipe;
    const std::string key = cache_.KeyOf(Format("kernel {} {}", recipe.description,
                                                recipe.is_handwritten ? custom_kernels_hash_ : ""));
    if (std::optional<Parts> parts = FindCode(key)) {
      kernel.image = ImageOfParts(recipe.name, std::move(*parts));
      return {};
    }
    std::string assembly;
    Result<KernelImage> image = recipe.make(encoder, request_.keeps_sources ? &assembly : nullptr);
    if (!image)
      return Fail("cannot make {} for {}: {}", recipe.name, recipe.architecture->name,
                  image.error().message);
    ++generated_;
    cache_.Store(key, PartsOf(*image));
    kernel.image = std::move(*image);
    if (!request_.keeps_sources) return {};
    const std::string folder = JoinPath(SourceFolder(), recipe.architecture->name);
    KW_CHECK(MakeFolder(folder));
    return WriteFile(JoinPath(folder, recipe.name + ".s"), assembly);
  }

  std::string SourceFolder() const { return JoinPath(request_.output_path, "build_tmp/assembly"); }

  std::string CodeObjectOf(const Images& images, const std::string& architecture) const {
    std::vector<const KernelImage*> ordered;
    for (const auto& [name, image] : images) ordered.push_back(image);
    return codegen::Link(ordered, *FindAmdTarget(architecture), request_.link);
  }

  Status LinkShard(Shard& shard) {
    Images images;
    for (const auto& [name, recipe] : shard.recipes)
      images[name] = &kernels_.at(recipe->description).image;
    ShardFiles files{.kernel_count = std::ssize(images),
                     .catalogue = catalogues_.OfShard(shard, images),
                     .code_object = CodeObjectOf(images, shard.architecture())};
    if (request_.compresses)
      files.code_object =
          codegen::CompressedBundle(files.code_object, *FindAmdTarget(shard.architecture()));
    Status written = Write(shard, files);
    cache_.Store(shard.key, std::move(files).ToParts());
    return written;
  }

  void LinkSupportKernels(const std::string& architecture, SupportKernels& support) {
    Images images;
    for (const Recipe& recipe : support.recipes)
      images[recipe.name] = &kernels_.at(recipe.description).image;
    support.code_object = CodeObjectOf(images, architecture);
    cache_.Store(SupportKey(support.recipes), {support.code_object});
  }

  Status Link() {
    KW_CHECK(ForEach(shards_.size(), [&](size_t i, int) {
      return shards_[i].is_written ? Status() : LinkShard(shards_[i]);
    }));
    for (auto& [architecture, support] : support_) {
      if (support.code_object.empty()) LinkSupportKernels(architecture, support);
      KW_CHECK(AddFile(architecture, SupportFileName(architecture), support.code_object));
    }
    return {};
  }

  // One for each architecture, by which the shards are sorted.
  Status WriteRoots() {
    std::span<const Shard> rest = shards_;
    while (!rest.empty()) {
      const std::string& architecture = rest.front().architecture();
      const auto end = std::ranges::upper_bound(rest, architecture, {}, &Shard::architecture);
      for (const auto& [path, bytes] : catalogues_.Roots({rest.begin(), end}))
        KW_CHECK(output_.Add(architecture, path, bytes));
      rest = {end, rest.end()};
    }
    return {};
  }

  Status Publish() {
    // Without lazy loading, each architecture's one shard is its root.
    if (request_.is_lazy) KW_CHECK(WriteRoots());
    std::map<std::string, std::string> beside;
    if (request_.writes_match_table)
      beside["MatchTable.yaml"] = CatalogueWriter::MatchTable(sources_);
    KW_CHECK(output_.Publish(beside));
    cache_.Trim();
    return {};
  }

  BuildReport FinishReport() {
    report_.shard_count = std::ssize(shards_);
    for (const Shard& shard : shards_) {
      report_.kernel_count += shard.kernel_count;
      for (const Source& source : shard.sources) report_.solution_count += source.kept();
    }
    for (const auto& [architecture, support] : support_)
      report_.support_kernel_count += std::ssize(support.recipes);
    report_.generated_count = generated_;
    if (cache_.has_failed())
      report_.notes.push_back(
          Format("The cache in {} cannot be written, so the next build will be no faster.",
                 request_.cache_folder));
    return std::move(report_);
  }

  const BuildRequest& request_;
  BuildCache cache_;
  CatalogueWriter catalogues_;
  OutputFolder output_;
  BuildReport report_;
  BuildStage stage_ = BuildStage::kRead;
  std::string custom_kernels_hash_;
  std::vector<Source> sources_;
  std::vector<Shard> shards_;
  std::map<std::string_view, Kernel> kernels_;  // By description.
  std::vector<Kernel*> wanted_;  // The same, in the order that they were first needed.
  std::map<std::string, SupportKernels> support_;  // By architecture.
  std::atomic<int64_t> generated_ = 0;
};

}  // namespace

Result<BuildReport> Build(const BuildRequest& request) {
  CatchInterrupts();
  return Builder(request).Run();
}

}  // namespace kw::gemm
