#include "hardware/gpus.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "hardware/amd_targets.h"
#include "hardware/nvidia_occupancy.h"
#include "support/files.h"
#include "support/text.h"
#include "support/toml.h"

namespace kw {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::string_view kBuiltInTable =
#include "gpus.toml.inc"
    ;

struct GpuFigure {
  std::string_view name;
  std::optional<double> Gpu::* member;
};

constexpr auto kFigures = std::to_array<GpuFigure>(
    {{"memory_gb", &Gpu::memory_gb},
     {"memory_bandwidth_gb_s", &Gpu::memory_bandwidth_gb_s},
     {"fp32_tflops", &Gpu::fp32_tflops},
     {"tf32_tflops", &Gpu::tf32_tflops},
     {"fp16_tflops", &Gpu::fp16_tflops},
     {"bf16_tflops", &Gpu::bf16_tflops},
     {"fp8_tflops", &Gpu::fp8_tflops},
     {"int8_tops", &Gpu::int8_tops},
     {"fp4_tflops", &Gpu::fp4_tflops},
     {"achievable_fp16_tflops", &Gpu::achievable_fp16_tflops},
     {"achievable_bf16_tflops", &Gpu::achievable_bf16_tflops},
     {"achievable_fp8_tflops", &Gpu::achievable_fp8_tflops},
     {"achievable_fp4_tflops", &Gpu::achievable_fp4_tflops},
     {"achievable_memory_bandwidth_gb_s", &Gpu::achievable_memory_bandwidth_gb_s},
     {"link_gb_s", &Gpu::link_gb_s},
     {"devices", &Gpu::devices}});

// "a100", "sxm" and "80gb" from "A100-SXM4-80GB".
std::set<std::string> WordsOf(std::string_view name) {
  std::string text = Lowercase(name);
  std::ranges::replace_if(text, [](char c) { return !IsWordCharacter(c) || c == '_'; }, ' ');
  std::set<std::string> words;
  for (std::string_view rest = text; !Trim(rest).empty();) {
    const std::string_view word = TakeWord(rest);
    // Only the SXM form of the H100 has HBM3.
    words.emplace(word.starts_with("sxm") || word == "hbm3" ? "sxm" : word);
  }
  return words;
}

std::optional<std::string> CanonicalArchitecture(std::string_view name) {
  if (const AmdTarget* amd = FindAmdTarget(name)) return std::string(amd->name);
  const auto sm = SmNumber(name);
  if (!sm) return std::nullopt;
  const std::string_view variant = IsDigit(name.back()) ? "" : name.substr(name.size() - 1);
  return Format("sm_{}{}", *sm, Lowercase(variant));
}

template <typename T>
Status ReadPositive(const Value& node, std::optional<T>& target) {
  const double value = node.number().value_or(0);
  if (value <= 0 || !(value < 1e15) || (std::is_integral_v<T> && value != std::floor(value)))
    return Fail("must be a positive {}", std::is_integral_v<T> ? "whole number" : "number");
  target = static_cast<T>(value);
  return {};
}

Status ReadKey(std::string_view key, const Value& node, Gpu& gpu) {
  if (key == "compute_units") return ReadPositive(node, gpu.compute_units);
  std::vector<std::string_view> keys{"architecture", "compute_units", "link", "source"};
  for (const GpuFigure& figure : kFigures) {
    if (key == figure.name) return ReadPositive(node, gpu.*figure.member);
    keys.push_back(figure.name);
  }
  if (!IsOneOf(key, {"architecture", "link", "source"}))
    return Fail("is not a key; did you mean '{}'?", NearestName(key, keys));
  const std::string_view text = node.text();
  if (!node.is_text()) return Fail("must be text in quotes");
  if (key == "source") gpu.source = text;
  if (key == "link") gpu.link = text;
  if (key == "architecture") {
    const std::optional<std::string> architecture = CanonicalArchitecture(text);
    if (!architecture) return Fail("must be a name such as gfx942 or sm_90, not '{}'", text);
    gpu.architecture = *architecture;
  }
  return {};
}

Status MergeGpu(std::string_view name, const TomlDocument& document, std::string_view origin,
                std::vector<Gpu>& gpus) {
  const Value& entry = document.root["gpu"][name];
  const int64_t line = document.LineOf(Format("gpu.{}", name));
  if (!entry.is_object()) return Fail("line {}: expected a table, as in [gpu.{}]", line, name);
  const Gpu* known = FindGpu(gpus, name);
  const size_t index = known != nullptr ? known - gpus.data() : gpus.size();
  if (known == nullptr) gpus.push_back({.name = std::string(name)});
  Gpu& gpu = gpus[index];
  gpu.source = known != nullptr ? Format("{}, over {}", origin, gpu.source) : std::string(origin);
  for (const auto& [key, node] : entry.object()) {
    if (const Status read = ReadKey(key, node, gpu); !read) {
      return Fail("line {}: '{}' {}", document.LineOf(Format("gpu.{}.{}", name, key)), key,
                  read.error().message);
    }
  }
  if (gpu.architecture.empty())
    return Fail("line {}: the new GPU '{}' needs an architecture", line, name);
  return {};
}

// Empty if there is no such file.
std::optional<std::string> UsersTablePath() {
  const auto folder = UserFolder("XDG_CONFIG_HOME", ".config");
  if (!folder) return std::nullopt;
  std::string path = JoinPath(*folder, "gpus.toml");
  if (!IsRegularFile(path)) return std::nullopt;
  return path;
}

}  // namespace

Status MergeGpuTable(std::string_view toml, std::string_view origin, std::vector<Gpu>& gpus) {
  KW_TRY(const TomlDocument document, ParseToml(toml));
  for (const auto& [key, node] : document.root.object()) {
    if (key == "version" && node != kFormatVersion)
      return Fail("line {}: this release reads only version = {}", document.LineOf(key),
                  kFormatVersion);
    if (key != "version" && (key != "gpu" || !node.is_object()))
      return Fail("line {}: '{}' is not expected; each GPU is a [gpu.NAME] table",
                  document.LineOf(key), key);
  }
  for (const auto& [name, entry] : document.root["gpu"].object())
    KW_CHECK(MergeGpu(name, document, origin, gpus));
  return {};
}

Result<std::vector<Gpu>> LoadGpus() {
  std::vector<Gpu> gpus;
  KW_CHECK(MergeGpuTable(kBuiltInTable, "built in", gpus));
  std::optional<std::string> path = EnvironmentVariable("KERNWRIGHT_GPUS");
  if (!path) path = UsersTablePath();
  if (!path) return gpus;
  const Status merged = ReadTextFile(*path).and_then(
      [&](const Blob& text) { return MergeGpuTable(text.bytes(), *path, gpus); });
  if (!merged) return Fail("{}: {}", *path, merged.error().message);
  return gpus;
}

const Gpu* FindGpu(const std::vector<Gpu>& gpus, std::string_view name) {
  const auto found = std::ranges::find(gpus, LettersAndDigits(name),
                                       [](const Gpu& gpu) { return LettersAndDigits(gpu.name); });
  return found == gpus.end() ? nullptr : &*found;
}

std::vector<std::string> ArchitecturesWithLimits() {
  std::vector<std::string> architectures;
  for (const AmdTarget& target : AmdTargets()) {
    if (target.limits != nullptr) architectures.emplace_back(target.name);
  }
  for (const NvidiaTarget& target : NvidiaTargets()) architectures.push_back(target.name());
  return architectures;
}

// "NVIDIA H100 80GB HBM3" has all the words of H100-SXM. "NVIDIA H100 NVL" would have all those of
// an entry called H100, but "nvl" marks it as another part.
const Gpu* FindGpuOfDevice(const std::vector<Gpu>& gpus, std::string_view device_name) {
  const std::set<std::string> words = WordsOf(device_name);
  const Gpu* found = nullptr;
  for (const Gpu& gpu : gpus) {
    const std::set<std::string> own = WordsOf(gpu.name);
    const auto is_another_part = [&](const std::string& word) {
      return IsOneOf(word, {"nvl", "pcie", "ti", "super", "d", "laptop", "mig", "3e", "mi60"}) &&
             !own.contains(word);
    };
    if (!std::ranges::includes(words, own) || std::ranges::any_of(words, is_another_part)) continue;
    if (found != nullptr) return nullptr;
    found = &gpu;
  }
  return found;
}

namespace {

// H100-SXM and H100-PCIe for "H100".
std::vector<const Gpu*> VariantsOf(const std::vector<Gpu>& gpus, std::string_view name) {
  std::vector<const Gpu*> variants;
  for (const Gpu& gpu : gpus) {
    if (Lowercase(gpu.name).starts_with(Lowercase(name) + '-')) variants.push_back(&gpu);
  }
  return variants;
}

// The rest of the message about a name that is not among `gpus`.
std::string Alternatives(const std::vector<Gpu>& gpus, std::string_view name) {
  std::vector<std::string> names(gpus.size());
  std::ranges::transform(gpus, names.begin(), &Gpu::name);
  std::vector<std::string> variants;
  for (const Gpu* variant : VariantsOf(gpus, name)) variants.push_back(variant->name);
  return Format("{}\nGPUs: {}",
                variants.empty() ? "" : Format("; did you mean {}?", Join(variants, " or ")),
                Join(names, " "));
}

}  // namespace

Result<Gpu> ResolveGpu(std::string_view name) {
  KW_TRY(const std::vector<Gpu> gpus, LoadGpus());
  if (const Gpu* gpu = FindGpu(gpus, name)) return *gpu;
  return FailUsage("unknown GPU '{}'{}", name, Alternatives(gpus, name));
}

Result<std::string> ResolveArchitecture(std::string_view name) {
  if (auto architecture = CanonicalArchitecture(name)) return std::move(*architecture);
  KW_TRY(const std::vector<Gpu> gpus, LoadGpus());
  if (const Gpu* gpu = FindGpu(gpus, name)) return gpu->architecture;
  std::set<std::string> architectures;
  for (const Gpu* variant : VariantsOf(gpus, name)) architectures.insert(variant->architecture);
  if (architectures.size() == 1) return *architectures.begin();
  return FailUsage("unknown architecture or GPU '{}'{}\nArchitectures: {}", name,
                   Alternatives(gpus, name), Join(ArchitecturesWithLimits(), " "));
}

}  // namespace kw
