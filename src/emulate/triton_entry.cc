#include "emulate/triton_entry.h"

#include <algorithm>

#include "support/files.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

// From `%n: i32 {tt.divisibility = 16 : i32} loc("n"(#loc))`.
TritonEntry::IrParameter ParseIrParameter(std::string_view text) {
  std::string_view name = After(Before(text, ":"), "%");
  // The IR makes names unique, as in %x_0, and the location keeps the one in the source.
  if (const std::string_view located = After(text, "loc(\""); After(located, "\"").starts_with('('))
    name = Before(located, "\"");
  const bool is_only_numbered = name.starts_with("arg") && ParseInteger(name.substr(3));
  const std::string_view type = Before(Before(After(text, ":"), " {"), " loc(");
  return {.name = std::string(is_only_numbered ? "" : name), .type = std::string(Trim(type))};
}

std::optional<std::vector<TritonEntry::IrParameter>> ParseIrParameters(
    std::string_view ir, std::string_view kernel_name) {
  const std::string_view list = After(ir, Format("tt.func public @{}(", kernel_name));
  std::vector<TritonEntry::IrParameter> parameters;
  int depth = 0;
  bool is_quoted = false;
  size_t start = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    const char c = list[at];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (depth == 0 && (c == ',' || c == ')')) {
      if (at > start) parameters.push_back(ParseIrParameter(list.substr(start, at - start)));
      if (c == ')') return parameters;
      start = at + 1;
    }
    if (Contains("([{<", {&c, 1})) ++depth;
    if (Contains(")]}>", {&c, 1})) --depth;
  }
  return std::nullopt;
}

// Triton 3.3 began to pass global scratch, and 3.5 the profiler's.
size_t AppendedCount(const Value& metadata) {
  if (!metadata["profile_scratch_size"].is_null()) return 2;
  const std::string_view version = metadata["triton_version"].text();
  const std::pair release(LeadingInteger(version), LeadingInteger(After(version, ".")));
  return release >= std::pair(Count(3), Count(3)) ? 1 : 0;
}

}  // namespace

Result<std::optional<TritonEntry>> TritonEntry::Beside(const Kernel& kernel) {
  const std::string stem(WithoutExtension(WithoutWrapperExtension(kernel.file_path)));
  if (!kernel.num_warps || !IsRegularFile(stem + ".json")) return std::nullopt;
  KW_TRY(const Value metadata, ReadJsonFile(stem + ".json"));
  const auto area = [&](std::string_view name) {
    const Count bytes = AsAmount(metadata[Format("{}_size", name)].integer());
    return ScratchArea{.name = name,
                       .bytes_per_workgroup = static_cast<uint64_t>(bytes.value_or(0))};
  };
  TritonEntry entry{.scratch = {area("global_scratch"), area("profile_scratch")},
                    .appended_count = AppendedCount(metadata)};
  // The later stage comes first, since it has tensor descriptors taken apart.
  for (const char* extension : {".ttgir", ".ttir"}) {
    if (entry.parameters || !IsRegularFile(stem + extension)) continue;
    KW_TRY(const Blob ir, ReadTextFile(stem + extension));
    entry.parameters = ParseIrParameters(ir.bytes(), kernel.kernel_name);
  }
  return entry;
}

}  // namespace kw::emulate
