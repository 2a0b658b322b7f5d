#include "emulate/signature.h"

#include <algorithm>
#include <array>

#include "emulate/triton_entry.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

using enum KernelParameter::Kind;

constexpr int64_t kMostArgumentBytes = 1 << 16;

struct SourceType {
  std::string_view spelling;
  std::string_view name;
};

// Of C++ as it is demangled, and of OpenCL. A plain char may have either sign, so it is left out.
constexpr auto kSourceTypes = std::to_array<SourceType>({
    {"float", "f32"},
    {"double", "f64"},
    {"_Float16", "f16"},
    {"half", "f16"},
    {"__half", "f16"},
    {"__bf16", "bf16"},
    {"std::bfloat16_t", "bf16"},
    {"__hip_bfloat16", "bf16"},
    {"hip_bfloat16", "bf16"},
    {"bool", "bool"},
    {"signed char", "i8"},
    {"unsigned char", "u8"},
    {"uchar", "u8"},
    {"short", "i16"},
    {"unsigned short", "u16"},
    {"ushort", "u16"},
    {"int", "i32"},
    {"unsigned int", "u32"},
    {"uint", "u32"},
    {"long", "i64"},
    {"unsigned long", "u64"},
    {"ulong", "u64"},
    {"long long", "i64"},
    {"unsigned long long", "u64"},
});

// A type of another size than the argument's is not believed.
void SetType(const ElementType* type, KernelParameter& parameter) {
  const bool fits = type != nullptr && std::cmp_equal(type->bytes, parameter.bytes);
  if (fits || parameter.kind == kPointer) parameter.type = type;
}

// From "float const*" or "unsigned int".
void SetSourceType(std::string_view spelling, const AmdTarget& target, KernelParameter& parameter) {
  parameter.type_name = spelling;
  const auto levels = std::ranges::count(spelling, '*');
  if (levels != (parameter.kind == kPointer ? 1 : 0)) return;
  const std::string_view plain = Before(Before(Before(spelling, "*"), " const"), " AS");
  const auto found = std::ranges::find(kSourceTypes, Trim(plain), &SourceType::spelling);
  if (found != kSourceTypes.end()) SetType(FindElementType(found->name, target), parameter);
}

// From "!tt.ptr<f16>" or "i32".
void SetTritonType(std::string_view spelling, const AmdTarget& target, KernelParameter& parameter) {
  const bool is_pointer = Consume(spelling, "!tt.ptr<");
  const std::string_view name = Before(Before(spelling, ">"), ",");
  parameter.type_name = Format("{}{}", name, is_pointer ? "*" : "");
  const ElementType* type = FindElementType(name, target);
  if (type != nullptr && type->kind == ElementType::Kind::kSigned)
    type = IntegerOfAnySign(type->bytes);
  SetType(type, parameter);
}

// Those in the last parentheses of "void scale<4>(float*, Pair<int, int>)".
std::vector<std::string_view> ParameterTypesOf(std::string_view demangled) {
  if (!demangled.ends_with(')')) return {};
  std::vector<std::string_view> types;
  int depth = 0;
  size_t end = demangled.size() - 1;
  for (size_t at = end; at-- > 0;) {
    const char c = demangled[at];
    if (depth == 0 && (c == ',' || c == '(')) {
      types.insert(types.begin(), Trim(demangled.substr(at + 1, end - at - 1)));
      if (c == '(') return types;
      end = at;
    }
    if (c == ')' || c == '>') ++depth;
    if (c == '(' || c == '<') --depth;
  }
  return {};
}

void ApplyMangledName(const AmdTarget& target, Signature& signature) {
  const std::string demangled = Demangle(signature.kernel_name);
  const std::vector<std::string_view> types = ParameterTypesOf(demangled);
  if (types.size() != signature.parameters.size()) return;
  for (size_t i = 0; i < types.size(); ++i)
    SetSourceType(types[i], target, signature.parameters[i]);
}

// Triton's launcher appends a pointer to global scratch, and then one to the profiler's.
void ApplyTritonEntry(const TritonEntry& entry, const AmdTarget& target, Signature& signature) {
  std::vector<KernelParameter>& parameters = signature.parameters;
  const size_t most_appended = entry.scratch.size();
  size_t own = parameters.size() - std::min(entry.appended_count, parameters.size());
  if (entry.parameters) {
    own = entry.parameters->size();
    if (own > parameters.size() || parameters.size() - own > most_appended) return;
    for (size_t i = 0; i < own; ++i) {
      if (!(*entry.parameters)[i].name.empty()) parameters[i].name = (*entry.parameters)[i].name;
      SetTritonType((*entry.parameters)[i].type, target, parameters[i]);
    }
  }
  for (size_t i = own; i < parameters.size(); ++i) {
    parameters[i].name = entry.scratch[i - own].name;
    parameters[i].is_optional = parameters[i].kind == kPointer;
    parameters[i].scratch_bytes_per_workgroup = entry.scratch[i - own].bytes_per_workgroup;
  }
}

// Hand-written kernels list the gaps between their arguments, all under one name. A lone "pad" is
// more likely a convolution's.
void MarkPadding(std::vector<KernelParameter>& parameters) {
  const auto is_padding = [](const KernelParameter& parameter) {
    return parameter.kind == kValue &&
           IsOneOf(Lowercase(parameter.name), {"pad", "_pad", "padding"});
  };
  if (std::ranges::count_if(parameters, is_padding) < 2) return;
  for (KernelParameter& parameter : parameters) parameter.is_optional = is_padding(parameter);
}

Result<KernelParameter> ReadParameter(const Value& argument, const AmdTarget& target) {
  const Count offset = argument[".offset"].integer();
  const Count bytes = argument[".size"].integer();
  const auto is_amount = [](Count number) { return number >= 0 && number <= kMostArgumentBytes; };
  if (!is_amount(offset) || !is_amount(bytes))
    return Fail("its metadata gives an argument no offset or size, or one beyond 64 KiB");
  KernelParameter parameter{.name = std::string(argument[".name"].text()),
                            .offset = static_cast<uint64_t>(*offset),
                            .bytes = static_cast<uint64_t>(*bytes)};
  const std::string_view kind = argument[".value_kind"].text();
  if (kind == "global_buffer" && parameter.bytes == sizeof(uint64_t)) parameter.kind = kPointer;
  if (kind == "dynamic_shared_pointer") parameter.kind = kLdsPointer;
  if (argument[".type_name"].is_text())
    SetSourceType(argument[".type_name"].text(), target, parameter);
  // The runtime ignores .value_type, and hand-written kernels put i32 or fp32 for anything at all.
  const std::string_view value_type = argument[".value_type"].text();
  if (parameter.kind == kValue && parameter.type_name.empty() &&
      IsOneOf(value_type, {"f16", "f32", "f64"}))
    SetTritonType(value_type, target, parameter);
  return parameter;
}

std::string Description(const KernelParameter& parameter) {
  if (parameter.kind == kLdsPointer) return "a pointer to LDS, given as lds:BYTES";
  const std::string what =
      parameter.kind == kPointer ? "a buffer" : Counted(parameter.bytes, "byte");
  return parameter.type_name.empty() ? what : Format("{}, {}", what, parameter.type_name);
}

}  // namespace

std::string KernelParameter::Title(size_t number) const {
  return name.empty() ? Format("argument {}", number) : Format("argument {} ({})", number, name);
}

Result<Signature> Signature::Of(const Kernel& kernel, const emulator::LoadedObject& object) {
  const AmdTarget& target = *object.program.target;
  Signature signature{.kernel_name = kernel.kernel_name,
                      .stated_bytes = object.program.kernels.at(kernel.kernel_name).argument_bytes};
  const auto metadata = object.metadata.find(kernel.kernel_name);
  if (metadata == object.metadata.end() || !metadata->second[".args"].is_list()) return signature;
  signature.has_list = true;
  for (const Value& argument : metadata->second[".args"].list()) {
    if (argument[".value_kind"].text().starts_with("hidden_")) continue;
    KW_TRY(signature.parameters.emplace_back(), ReadParameter(argument, target));
  }
  MarkPadding(signature.parameters);
  ApplyMangledName(target, signature);
  KW_TRY(const std::optional<TritonEntry> triton, TritonEntry::Beside(kernel));
  if (triton) ApplyTritonEntry(*triton, target, signature);
  return signature;
}

size_t Signature::needed_count() const {
  return std::ranges::count(parameters, false, &KernelParameter::is_optional);
}

std::string Signature::Text() const {
  const std::string name = Printable(Demangle(kernel_name));
  if (!has_list) {
    return Format("{} has no list of arguments, so they are laid out as a C struct{}.", name,
                  stated_bytes > 0 ? Format(" of {} bytes", stated_bytes) : "");
  }
  if (needed_count() == 0) return Format("{} takes no arguments.", name);
  std::string text = Format("{} takes:", name);
  size_t number = 0;
  for (const KernelParameter& parameter : parameters) {
    if (parameter.is_optional) continue;
    text += Format("\n  {}: {}, at offset {}", Printable(parameter.Title(number++)),
                   Printable(Description(parameter)), parameter.offset);
  }
  if (const size_t optional = parameters.size() - needed_count(); optional > 0)
    text += Format("\n  and {} of padding or scratch that need not be given",
                   Counted(optional, "argument"));
  return text;
}

}  // namespace kw::emulate
