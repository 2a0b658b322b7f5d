#include "gemm/runtime/call.h"

#include <algorithm>
#include <bit>
#include <map>

#include "support/small_floats.h"

namespace kw::gemm {
namespace {

Argument& Append(Call& call, std::string name, int64_t size) {
  return call.arguments.emplace_back(
      Argument{.name = std::move(name), .offset = call.argument_bytes(), .size = size});
}

}  // namespace

Value Argument::number() const {
  if (real) return *real;
  return is_pointer() ? Value() : Value(bits);
}

void Call::AddU32(std::string name, Count number) {
  Argument& argument = Append(*this, std::move(name), sizeof(uint32_t));
  if (number) argument.bits = static_cast<uint32_t>(*number);
}

void Call::AddPackedU32(std::string name, Count settings) {
  AddU32(std::move(name), settings);
  arguments.back().is_packed = true;
}

void Call::AddScalar(std::string name, double number, Type type) {
  if (type == Type::kI32) {
    const double saturated = std::clamp<double>(number, INT32_MIN, INT32_MAX);
    return AddU32(std::move(name), static_cast<int64_t>(saturated));
  }
  if (type == Type::kF64) {
    Append(*this, std::move(name), sizeof(double)).bits = std::bit_cast<uint64_t>(number);
  } else if (const auto single = static_cast<float>(number); type == Type::kF16) {
    Append(*this, std::move(name), BytesOf(type)).bits = EncodeFloat(single, kHalf);
  } else {
    Append(*this, std::move(name), sizeof(float)).bits = std::bit_cast<uint32_t>(single);
  }
  arguments.back().real = number;
}

void Call::AddPointerTo(std::string name, std::string_view buffer, bool is_given) {
  Argument& argument = Append(*this, std::move(name), Argument::kPointerBytes);
  if (is_given)
    argument.points_to = buffer;
  else
    argument.bits = 0;
}

int64_t Call::argument_bytes() const {
  return arguments.empty() ? 0 : arguments.back().offset + arguments.back().size;
}

std::optional<std::string> Call::Bytes(
    const std::function<uint64_t(std::string_view)>& address_of) const {
  std::string bytes;
  for (const Argument& argument : arguments) {
    if (!argument.bits && argument.points_to.empty()) return std::nullopt;
    const uint64_t bits = argument.bits ? *argument.bits : address_of(argument.points_to);
    bytes.append(reinterpret_cast<const char*>(&bits), argument.size);
  }
  return arguments.empty() ? std::nullopt : std::optional(bytes);
}

std::optional<int64_t> UserArgumentOffset(std::string_view name) {
  static const std::map<std::string_view, int64_t> kOffsets{{"m", 0},
                                                            {"n", 4},
                                                            {"batch", 8},
                                                            {"k", 12},
                                                            {"d", 16},
                                                            {"final_d", 16},
                                                            {"c", 24},
                                                            {"a", 32},
                                                            {"b", 40},
                                                            {"ldd", 48},
                                                            {"stride_d", 52},
                                                            {"ldc", 56},
                                                            {"stride_c", 60},
                                                            {"lda", 64},
                                                            {"stride_a", 68},
                                                            {"ldb", 72},
                                                            {"stride_b", 76},
                                                            {"alpha", 80},
                                                            {"beta", 96},
                                                            {"scale_a", 112},
                                                            {"scale_b", 120},
                                                            {"scale_c", 128},
                                                            {"scale_d", 136},
                                                            {"alpha_vector", 144},
                                                            {"bias", 152},
                                                            {"bias_type", 160},
                                                            {"stride_bias", 164},
                                                            {"e", 168},
                                                            {"lde", 176},
                                                            {"stride_e", 180},
                                                            {"activation_0", 184},
                                                            {"activation_1", 188},
                                                            {"activation", 192}};
  const auto found = kOffsets.find(name);
  return found == kOffsets.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace kw::gemm
