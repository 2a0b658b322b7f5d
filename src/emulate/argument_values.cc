// A kernel's metadata says how large each argument is, and seldom what it is. So the way that a
// value is written decides what the metadata leaves open: for 4 bytes of no known type, "2" is an
// integer and "2.0" a float. Where that would still be a guess, as between f16 and bf16, it is an
// error that offers the typed form.
#include "emulate/argument_values.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/folders.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

using enum KernelParameter::Kind;

constexpr int64_t kMostArgumentBytes = 1 << 16;
constexpr uint64_t kPointerBytes = 8;
constexpr uint64_t kWordBytes = 4;

EncodedValue FromBits(uint64_t bits, uint64_t bytes) {
  return {.bytes = std::string(reinterpret_cast<const char*>(&bits), bytes), .alignment = bytes};
}

EncodedValue FromAddress(uint64_t address) { return FromBits(address, kPointerBytes); }

Result<EncodedValue> FromNumber(const ElementType& type, std::string_view text) {
  KW_TRY(const uint64_t bits, ParseAs(type, Trim(text)));
  return FromBits(bits, type.bytes);
}

Result<EncodedValue> FromHex(std::string_view digits) {
  EncodedValue value;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const Count byte = ParseInteger(Format("0x{}", digits.substr(0, 2)));
    if (digits.size() < 2 || !byte || *byte < 0)
      return FailUsage("expected two hex digits for each byte");
    value.bytes.push_back(static_cast<char>(*byte));
  }
  return value;
}

Result<EncodedValue> FromContents(const HostArray& array) {
  if (std::ssize(array.bytes) > kMostArgumentBytes)
    return FailUsage("it is too large to pass by value");
  const uint64_t item_bytes = array.layout.item_bytes;
  const uint64_t lowest_bit = item_bytes & (0 - item_bytes);
  return EncodedValue{.bytes = std::string(array.bytes.begin(), array.bytes.end()),
                      .alignment = std::min(lowest_bit, kPointerBytes)};
}

Result<EncodedValue> FromRawBits(std::string_view text, const KernelParameter* parameter) {
  const ElementType* type = parameter != nullptr ? IntegerOfAnySign(parameter->bytes) : nullptr;
  if (type == nullptr)
    return FailUsage("bits: needs an argument of 1, 2, 4 or 8 bytes; write u32:N or u64:N");
  return FromNumber(*type, text);
}

Status CheckTakesBuffer(const KernelParameter* parameter) {
  if (parameter == nullptr || parameter->kind == kPointer) return {};
  if (parameter->bytes != kPointerBytes)
    return FailUsage("it is a buffer, and the kernel takes a value of {}",
                     Counted(parameter->bytes, "byte"));
  // Hand-written kernels declare pointers as values of no type.
  if (parameter->type == nullptr) return {};
  return FailUsage(
      "it is a buffer, and the kernel takes {}; put struct: before it to pass its address",
      parameter->type_name);
}

Status FitTo(const KernelParameter& parameter, EncodedValue& value) {
  if (value.has_placed_fields && value.bytes.size() < parameter.bytes)
    value.bytes.resize(parameter.bytes);
  if (value.bytes.size() == parameter.bytes) return {};
  return FailUsage("it has {}, and the kernel takes {}", Counted(std::ssize(value.bytes), "byte"),
                   parameter.bytes);
}

tl::unexpected<Error> Named(const Error& error, const BufferOwner& owner, std::string_view text) {
  return FailIn(error, "{}, '{}'", owner.title, text);
}

}  // namespace

std::vector<std::string> ArgumentEncoder::Notes() const {
  std::vector<std::string> notes = notes_;
  if (untyped_integers_.empty()) return notes;
  notes.push_back(
      Format("Passed as integers, since the kernel gives no type: --arg number {}. A float needs a "
             "point, as in 2.0.",
             JoinWithAnd(untyped_integers_)));
  return notes;
}

Result<EncodedValue> ArgumentEncoder::EncodeNumber(std::string_view text, const ValueSlot& slot) {
  const KernelParameter* parameter = slot.parameter;
  const bool is_float = SpellingOf(text) == NumberSpelling::kFloat;
  const uint64_t bytes = parameter != nullptr ? parameter->bytes : kWordBytes;
  if (parameter != nullptr && parameter->kind == kLdsPointer)
    return FailUsage("the kernel takes a pointer to LDS; give its size, as in lds:{}", text);
  if (parameter != nullptr && parameter->kind == kPointer) {
    const Count address = ParseInteger(text);
    if (address == 0 || (address && buffers_.memory().Find(*address) != nullptr))
      return FromAddress(*address);
    return FailUsage("it is a number, and the kernel takes a buffer");
  }
  if (parameter != nullptr && parameter->type != nullptr) return FromNumber(*parameter->type, text);
  const ElementType* integer = IntegerOfAnySign(bytes);
  if (integer == nullptr && ParseInteger(text) == 0)
    return EncodedValue{.bytes = std::string(bytes, '\0')};
  if (integer == nullptr)
    return FailUsage("the kernel takes {} bytes; give their fields, as in struct:i32:1,f32:2.5",
                     bytes);
  if (!is_float && parameter != nullptr && bytes >= kWordBytes && ParseInteger(text) != 0)
    untyped_integers_.push_back(std::to_string(slot.owner.argument));
  if (!is_float) return FromNumber(*integer, text);
  if (bytes < kWordBytes) {
    return FailUsage("several kinds of float have {}; name one, as in {}:{}",
                     Counted(bytes, "byte"), bytes == 1 ? "fp8" : "f16", text);
  }
  return FromNumber(*FindElementType(bytes == kWordBytes ? "f32" : "f64", target_), text);
}

Result<EncodedValue> ArgumentEncoder::EncodeBuffer(std::string_view given, HostArray array,
                                                   const ValueSlot& slot) {
  KW_CHECK(CheckTakesBuffer(slot.parameter));
  // Wider and narrower views of integers are usual, and so are integers that hold the bits of
  // floats.
  const ElementType* wanted = slot.parameter != nullptr ? slot.parameter->type : nullptr;
  const bool holds_floats = array.layout.dtype.starts_with("'<f");
  if (wanted != nullptr && wanted->is_float() && holds_floats &&
      !Contains(array.layout.dtype, wanted->npy_type)) {
    notes_.push_back(
        Format("The kernel reads {} as {}, but {} holds f{}. Its bytes are passed as they are.",
               slot.owner.title, wanted->name, given, 8 * array.layout.item_bytes));
  }
  if (array.was_reordered)
    notes_.push_back(
        Format("{} is stored in Fortran's order. The kernel gets it in C's, row by row.", given));
  return FromAddress(buffers_.Add(slot.owner, given, std::move(array)));
}

Result<EncodedValue> ArgumentEncoder::EncodeFile(const std::string& path, const ValueSlot& slot) {
  if (!Exists(path) && !Contains(path, "/") && !Lowercase(path).ends_with(".npy")) {
    return FailUsage(
        "expected a .npy file, a buffer such as zeros:f32:1024 or random:f16:256x64, or a number "
        "such as 64, 0.5 or f16:0.5");
  }
  KW_TRY(HostArray array, HostArray::FromNpy(path));
  const KernelParameter* parameter = slot.parameter;
  if (parameter == nullptr || parameter->kind != kValue)
    return EncodeBuffer(path, std::move(array), slot);
  if (parameter->type != nullptr && !array.layout.shape.empty())
    return EncodeBuffer(path, std::move(array), slot);
  // A struct, or a number that was saved as one.
  const bool is_record = array.layout.dtype.starts_with('[');
  if (parameter->bytes != kPointerBytes || is_record || array.layout.shape.empty())
    return FromContents(array);
  if (array.bytes.size() != kPointerBytes) return EncodeBuffer(path, std::move(array), slot);
  return FailUsage(
      "these 8 bytes could be the value or a buffer; write bytes:{0} for the value, or struct:{0} "
      "for a pointer to it",
      path);
}

Result<EncodedValue> ArgumentEncoder::AllocateLds(std::string_view bytes) {
  constexpr int64_t kLdsAlignment = 16;
  const Count size = AsAmount(ParseInteger(bytes));
  if (!size) return FailUsage("expected a number of bytes, as in lds:1024");
  const int64_t start = AlignUp(lds_bytes_, kLdsAlignment);
  lds_bytes_ = start + *size;
  return FromBits(start, kWordBytes);
}

Status ArgumentEncoder::AppendField(std::string_view text, const BufferOwner& owner,
                                    EncodedValue& record) {
  Count offset;
  if (IsPlaced(text)) {
    offset = AsAmount(ParseInteger(Before(text.substr(1), "=")));
    if (!offset || !Contains(text, "=")) return FailUsage("expected @OFFSET=VALUE");
    if (*offset < std::ssize(record.bytes))
      return FailUsage("the value before it reaches to offset {}", record.bytes.size());
    text = Trim(After(text, "="));
    record.has_placed_fields = true;
  }
  KW_TRY(const EncodedValue field, EncodeValue(text, {.owner = owner}));
  const int64_t start = offset.value_or(AlignUp(std::ssize(record.bytes), field.alignment));
  if (start + std::ssize(field.bytes) > kMostArgumentBytes)
    return FailUsage("it lies beyond 64 KiB");
  record.bytes.resize(start);
  record.bytes += field.bytes;
  record.alignment = std::max(record.alignment, field.alignment);
  record.has_placed_fields |= field.has_placed_fields;
  return {};
}

Result<EncodedValue> ArgumentEncoder::EncodeFields(std::string_view list,
                                                   const BufferOwner& owner) {
  if (Contains(list, "struct:"))
    return FailUsage("list the fields of an inner struct in its place");
  EncodedValue record;
  size_t number = 0;
  for (const std::string_view text : Split(list, ',')) {
    const BufferOwner field{.argument = owner.argument,
                            .title = Format("field {} of {}", number, owner.title),
                            .stem = Format("{}_{}", owner.stem, number)};
    if (const Status added = AppendField(Trim(text), field, record); !added)
      return FailIn(added.error(), "field {}", number);
    ++number;
  }
  record.bytes.resize(AlignUp(std::ssize(record.bytes), record.alignment));
  return record;
}

Result<EncodedValue> ArgumentEncoder::EncodeValue(std::string_view text, const ValueSlot& slot) {
  if (IsOneOf(Lowercase(text), {"null", "nullptr", "none"})) return FromAddress(0);
  if (SpellingOf(text)) return EncodeNumber(text, slot);
  if (HostArray::IsRecipe(text)) {
    // Each buffer has numbers of its own, which do not change with the other buffers' sizes.
    const uint64_t seed = seed_ + (uint64_t{buffers_.of_arguments().size()} << 32);
    KW_TRY(HostArray array, HostArray::Generate(text, seed, target_));
    return EncodeBuffer(text, std::move(array), slot);
  }
  if (LaunchBuffers::IsAlias(text)) {
    KW_CHECK(CheckTakesBuffer(slot.parameter));
    return buffers_.Alias(text).map(FromAddress);
  }
  const std::string form = Contains(text, ":") ? Lowercase(Before(text, ":")) : "";
  const std::string_view rest = After(text, ":");
  if (form == "mapped") {
    KW_CHECK(CheckTakesBuffer(slot.parameter));
    return buffers_.AddMapped(slot.owner, ExpandHome(rest)).map(FromAddress);
  }
  if (form == "struct") return EncodeFields(rest, slot.owner);
  if (form == "bytes") return HostArray::FromNpy(ExpandHome(rest)).and_then(FromContents);
  if (form == "hex") return FromHex(rest);
  if (form == "bits") return FromRawBits(rest, slot.parameter);
  if (form == "lds") return AllocateLds(rest);
  if (const ElementType* type = FindElementType(form, target_)) return FromNumber(*type, rest);
  return EncodeFile(ExpandHome(text), slot);
}

Result<std::string> ArgumentEncoder::Encode(std::string_view text, const KernelParameter& parameter,
                                            size_t number) {
  const BufferOwner owner{
      .argument = number, .title = parameter.Title(number), .stem = Format("arg{}", number)};
  Result<EncodedValue> value = EncodeValue(Trim(text), {.owner = owner, .parameter = &parameter});
  if (!value) return Named(value.error(), owner, text);
  if (const Status fitted = FitTo(parameter, *value); !fitted)
    return Named(fitted.error(), owner, text);
  return std::move(value->bytes);
}

Result<EncodedValue> ArgumentEncoder::EncodeAsStruct(const std::vector<std::string>& texts) {
  EncodedValue record;
  for (size_t number = 0; number < texts.size(); ++number) {
    const BufferOwner owner{.argument = number,
                            .title = KernelParameter().Title(number),
                            .stem = Format("arg{}", number)};
    if (const Status added = AppendField(Trim(texts[number]), owner, record); !added)
      return Named(added.error(), owner, texts[number]);
  }
  return record;
}

}  // namespace kw::emulate
