// The cache has three kinds of entry, so that as little as possible is done again: what a logic
// file holds, each kernel, and each shard's two files. An unchanged shard needs no YAML parsed.
#include "gemm/build/build.h"

#include <algorithm>
#include <chrono>

#include "gemm/build/cache.h"
#include "gemm/build/catalogues.h"
#include "gemm/build/coverage.h"
#include "gemm/build/custom_kernel.h"
#include "gemm/build/output_folder.h"
#include "gemm/operations.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/interrupt.h"
#include "support/mapped_file.h"
#include "support/objects.h"
#include "support/output.h"
#include "support/task_pool.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using codegen::KernelImage;
using Object = Value::Object;
using Parts = BuildCache::Parts;

int64_t NumberIn(const std::string& part) { return ParseInteger(part).value_or(0); }

class Builder {
 public:
  explicit Builder(const BuildRequest& request)
      : request_(request),
        cache_(request.cache_folder),
        catalogues_(request),
        output_(request.output_path) {}

  Result<Object> Run() {
    KW_CHECK(Stage("read", &Builder::Read));
    const Coverage coverage = CoverageOf(sources_);
    const bool can_build =
        problems_.empty() && (coverage.omitted == 0 || request_.skips_unsupported);
    if (can_build) shards_ = PlanShards(sources_, request_.is_lazy);
    if (!shards_.empty()) {
      if (!request_.stops_at_sources) KW_CHECK(Stage("reuse", &Builder::Reuse));
      KW_CHECK(Stage("generate", &Builder::Generate));
      if (!request_.stops_at_sources) KW_CHECK(Stage("link", &Builder::Link));
      if (!request_.stops_at_sources) KW_CHECK(Stage("publish", &Builder::Publish));
    }
    return Report(coverage);
  }

 private:
  struct Kernel {
    const Recipe* recipe = nullptr;
    KernelImage image;
  };
  using Images = std::map<std::string_view, const KernelImage*>;

  Status Stage(std::string_view name, Status (Builder::*work)()) {
    stage_ = name;
    const auto start = std::chrono::steady_clock::now();
    KW_CHECK(CheckInterrupt());
    KW_CHECK((this->*work)());
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    stages_.emplace_back(Object{{"name", name}, {"time_ms", Rounded(taken.count(), 1)}});
    return {};
  }

  // Stops at a failure, and gives the first in order.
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
    KW_TRY(custom_kernels_, HashOfCustomKernels(request_.custom_kernels));
    problems_ = std::move(inputs.problems);
    for (Inputs::File& file : inputs.files)
      sources_.push_back({std::move(file.header), file.architecture});
    std::vector<Status> surveys(sources_.size());
    KW_CHECK(ForEach(sources_.size(), [&](size_t i, int) {
      surveys[i] = Survey(sources_[i]);
      return Status();
    }));
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!surveys[i]) AddProblems(sources_[i].header.path, surveys[i].error(), problems_);
    }
    return {};
  }

  Result<std::string> KeyOf(const Source& source) const {
    const std::string& path = source.header.path;
    const auto hash_of = [](const Blob& text) { return Hash128(text.bytes()); };
    KW_TRY(const std::string hash,
           UnlessChanged(path, [&] { return ReadFile(path).map(hash_of); }));
    return cache_.KeyOf(Format("logic {} {} {} {}", hash, source.architecture, request_.is_for_2026,
                               custom_kernels_));
  }

  // What is made from it will be kept under its key, so an edit in between must not pass.
  Status Parse(Source& source) const {
    KW_TRY(source.logic, PrepareLogic(source.header.path, source.architecture, request_));
    return KeyOf(source) == source.key ? Status() : Fail("it changed during the build");
  }

  Status Survey(Source& source) {
    KW_TRY(source.key, KeyOf(source));
    std::optional<Parts> parts = cache_.Find(source.key);
    if (!parts) {
      KW_CHECK(Parse(source));
      const auto& [file, recipes] = *source.logic;
      parts = {file.metric, std::to_string(recipes.size())};
      for (size_t i = 0; i < recipes.size(); ++i) {
        if (!recipes[i])
          parts->insert(parts->end(), {std::to_string(i), std::to_string(file.solutions[i].line),
                                       recipes[i].error().message});
      }
      cache_.Store(source.key, *parts);
    }
    source.header.metric = parts->at(0);
    source.solution_count = NumberIn(parts->at(1));
    for (size_t i = 2; i + 2 < parts->size(); i += 3)
      source.omissions.push_back(
          {NumberIn((*parts)[i]), NumberIn((*parts)[i + 1]), (*parts)[i + 2]});
    return {};
  }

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
      const std::optional<Parts> parts = FindCode(shard.key);
      return parts ? Write(shard, *parts) : Status();
    });
  }

  Status Write(Shard& shard, const Parts& parts) {
    const std::string& architecture = shard.sources.front().architecture;
    shard.is_written = true;
    shard.kernel_count = NumberIn(parts.at(0));
    KW_CHECK(output_.Add(architecture,
                         catalogues_.PathOf(architecture, shard.name + catalogues_.ending()),
                         parts.at(1)));
    return output_.Add(architecture, catalogues_.PathOf(architecture, shard.name + ".co"),
                       parts.at(2));
  }

  void PlanSupportKernels() {
    std::set<std::string> kinds, seen;
    for (const Source& source : sources_) {
      const ProblemType& type = source.header.problem_type;
      if (!kinds.insert(source.architecture + SumKernelsKey(type)).second) continue;
      for (Recipe& recipe :
           SumRecipes(*Architecture::Named(source.architecture), type, request_.is_for_2026)) {
        if (seen.insert(recipe.description).second)
          support_[source.architecture].push_back(std::move(recipe));
      }
    }
  }

  Status Generate() {
    std::vector<Source*> unread;
    for (const Shard& shard : shards_) {
      for (Source& source : shard.sources) {
        if (!shard.is_written && !source.logic) unread.push_back(&source);
      }
    }
    KW_CHECK(ForEach(unread.size(), [&](size_t i, int) {
      const Status parsed = Parse(*unread[i]);
      return parsed ? parsed : Fail("{}: {}", unread[i]->header.path, parsed.error().message);
    }));
    std::vector<Kernel*> wanted;
    const auto want = [&](const Recipe& recipe) {
      if (const auto [entry, is_new] = kernels_.try_emplace(recipe.description, Kernel{&recipe});
          is_new)
        wanted.push_back(&entry->second);
    };
    for (Shard& shard : shards_) {
      if (shard.is_written) continue;
      // Of those with one name, the first serves all.
      for (const Source& source : shard.sources) {
        for (const Result<Recipe>& recipe : source.logic->recipes) {
          if (recipe) shard.recipes.emplace(recipe->name, &*recipe);
        }
      }
      for (const auto& [name, recipe] : shard.recipes) want(*recipe);
      shard.kernel_count = std::ssize(shard.recipes);
    }
    PlanSupportKernels();
    for (const auto& [architecture, recipes] : support_) {
      if (std::optional<Parts> parts = FindCode(SupportKey(recipes)))
        support_objects_[architecture] = std::move(parts->at(0));
      else
        std::ranges::for_each(recipes, want);
    }
    std::vector<std::map<const Architecture*, Encoder>> encoders(request_.jobs);
    return ForEach(wanted.size(), [&](size_t i, int thread) {
      const Architecture* architecture = wanted[i]->recipe->architecture;
      return Make(*wanted[i],
                  encoders[thread].try_emplace(architecture, architecture->target()).first->second);
    });
  }

  std::string SupportKey(const std::vector<Recipe>& recipes) const {
    std::string description = "support " + Settings();
    for (const Recipe& recipe : recipes) description += recipe.description;
    return cache_.KeyOf(description);
  }

  Status Make(Kernel& kernel, Encoder& encoder) {
    const Recipe& recipe = *kernel.recipe;
    const std::string key = cache_.KeyOf(
        Format("kernel {} {}", recipe.description, recipe.is_handwritten ? custom_kernels_ : ""));
    if (const std::optional<Parts> parts = FindCode(key)) {
      kernel.image = {recipe.name, parts->at(0), parts->at(1), parts->at(2),
                      NumberIn(parts->at(3))};
      return {};
    }
    std::string assembly;
    Result<KernelImage> image = recipe.make(encoder, request_.keeps_sources ? &assembly : nullptr);
    if (!image)
      return Fail("cannot make {} for {}: {}", recipe.name, recipe.architecture->name,
                  image.error().message);
    ++generated_;
    cache_.Store(key, {image->code, image->descriptor, image->metadata,
                       std::to_string(image->workgroups_per_cu)});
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
    const std::string& architecture = shard.sources.front().architecture;
    Images images;
    for (const auto& [name, recipe] : shard.recipes)
      images[name] = &kernels_.at(recipe->description).image;
    Parts parts{std::to_string(images.size())};
    parts.push_back(catalogues_.OfShard(shard, images));
    parts.push_back(CodeObjectOf(images, architecture));
    if (request_.compresses)
      parts.back() = codegen::CompressedBundle(parts.back(), *FindAmdTarget(architecture));
    cache_.Store(shard.key, parts);
    return Write(shard, parts);
  }

  Status Link() {
    KW_CHECK(ForEach(shards_.size(), [&](size_t i, int) {
      return shards_[i].is_written ? Status() : LinkShard(shards_[i]);
    }));
    for (const auto& [architecture, recipes] : support_) {
      std::string& object = support_objects_[architecture];
      if (object.empty()) {
        Images images;
        for (const Recipe& recipe : recipes)
          images[recipe.name] = &kernels_.at(recipe.description).image;
        object = CodeObjectOf(images, architecture);
        cache_.Store(SupportKey(recipes), {object});
      }
      KW_CHECK(output_.Add(
          architecture,
          catalogues_.PathOf(architecture, Format("Kernels.so-000-{}.hsaco", architecture)),
          object));
    }
    return {};
  }

  Status Publish() {
    const auto architecture_of = [](const Shard& shard) {
      return shard.sources.front().architecture;
    };
    for (auto first = shards_.begin(); request_.is_lazy && first != shards_.end();) {
      const std::string architecture = architecture_of(*first);
      const auto end = std::ranges::upper_bound(shards_, architecture, {}, architecture_of);
      for (const auto& [name, bytes] : catalogues_.Roots({std::exchange(first, end), end}))
        KW_CHECK(output_.Add(architecture, name, bytes));
    }
    std::map<std::string, std::string> beside;
    if (request_.writes_match_table)
      beside["MatchTable.yaml"] = CatalogueWriter::MatchTable(sources_);
    KW_CHECK(output_.Publish(beside));
    cache_.Trim();
    return {};
  }

  Object Report(const Coverage& coverage) const {
    int64_t solutions = 0, kernels = 0, support_kernels = 0;
    for (const Shard& shard : shards_) {
      kernels += shard.kernel_count;
      for (const Source& source : shard.sources) solutions += source.kept();
    }
    for (const auto& [architecture, recipes] : support_) support_kernels += std::ssize(recipes);
    std::vector<std::string> notes;
    if (cache_.has_failed())
      notes.push_back(
          Format("The cache in {} cannot be written, so the next build will be no faster.",
                 request_.cache_folder));
    const bool has_library = !shards_.empty() && !request_.stops_at_sources;
    return {{"built", !shards_.empty()},
            {"library_path", has_library ? Value(output_.library()) : Value()},
            {"library_bytes", has_library ? Value(output_.bytes()) : Value()},
            {"sources_path",
             !shards_.empty() && request_.keeps_sources ? Value(SourceFolder()) : Value()},
            {"logic_file_count", coverage.files},
            {"shard_count", shards_.size()},
            {"solution_count", solutions},
            {"kernel_count", kernels},
            {"duplicate_count", solutions - kernels},
            {"support_kernel_count", support_kernels},
            {"generated_count", generated_.load()},
            {"unsupported_count", coverage.omitted},
            {"architectures", coverage.architectures},
            {"unsupported", coverage.reasons},
            {"stages", stages_},
            {"problems", ProblemRecords(problems_)},
            {"notes", notes}};
  }

  const BuildRequest& request_;
  BuildCache cache_;
  CatalogueWriter catalogues_;
  OutputFolder output_;
  std::string_view stage_;
  Value::List stages_;
  std::vector<Problem> problems_;
  std::string custom_kernels_;  // Their hash.
  std::vector<Source> sources_;
  std::vector<Shard> shards_;
  std::map<std::string_view, Kernel> kernels_;          // By description.
  std::map<std::string, std::vector<Recipe>> support_;  // By architecture, as is the next.
  std::map<std::string, std::string> support_objects_;
  std::atomic<int64_t> generated_ = 0;
};

}  // namespace

Result<Object> Build(const BuildRequest& request) {
  CatchInterrupts();
  return Builder(request).Run();
}

}  // namespace kw::gemm
