#include "emulate/buffers.h"

#include <algorithm>

#include "emulator/state/addresses.h"
#include "support/arithmetic.h"
#include "support/files.h"
#include "support/text.h"

namespace kw::emulate {
namespace {

// "name" and 64, of "name+64".
struct OffsetName {
  std::string name;
  std::optional<int64_t> offset;
};

OffsetName SplitAtLast(char mark, std::string_view text) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return {.name = std::string(text)};
  const std::optional<int64_t> offset = ParseInteger(text.substr(at + 1));
  return {.name = std::string(offset ? text.substr(0, at) : text), .offset = offset};
}

// A pointer may be just past the end, as that of an empty slice is.
Result<uint64_t> PointerInto(const LaunchBuffer& buffer, int64_t offset) {
  if (offset < 0 || offset > std::ssize(buffer.array.bytes)) {
    return FailUsage("the offset {} is outside the buffer, which has {}", offset,
                     Counted(std::ssize(buffer.array.bytes), "byte"));
  }
  return buffer.address + offset;
}

}  // namespace

Result<HostArray> LaunchBuffers::Map(const std::string& path) const {
  if (!may_map_files_) return FailUsage("a mapped file may be changed, which --read-only forbids");
  return HostArray::Mapped(path);
}

uint64_t LaunchBuffers::Add(const BufferOwner& owner, std::string_view given, HostArray array) {
  const uint64_t address = memory_.Lend(owner.title, array.bytes, /*is_writable=*/true);
  of_arguments_.push_back(
      {.owner = owner, .given = std::string(given), .array = std::move(array), .address = address});
  return address;
}

uint64_t LaunchBuffers::AddScratch(std::string name, HostArray array) {
  const uint64_t address = memory_.Lend(std::move(name), array.bytes, /*is_writable=*/true);
  others_.push_back({.array = std::move(array), .address = address});
  return address;
}

Result<uint64_t> LaunchBuffers::AddMapped(const BufferOwner& owner, std::string_view place) {
  OffsetName file{.name = std::string(place)};
  if (!IsRegularFile(file.name)) file = SplitAtLast('+', place);
  const std::string given = Format("mapped:{}", CanonicalPath(file.name));
  auto buffer = std::ranges::find(of_arguments_, given, &LaunchBuffer::given);
  if (buffer == of_arguments_.end()) {
    KW_TRY(HostArray array, Map(file.name));
    // Several arguments may point into it, so messages call it by its own name.
    BufferOwner named = owner;
    named.title = FileNameOf(file.name);
    Add(named, given, std::move(array));
    buffer = of_arguments_.end() - 1;
  }
  return PointerInto(*buffer, file.offset.value_or(0));
}

bool LaunchBuffers::IsAlias(std::string_view text) {
  const std::string name = SplitAtLast('+', text).name;
  std::string_view number = name;
  return Consume(number, "arg") && ParseInteger(Before(number, "_")) && !Contains(number, ".");
}

Result<uint64_t> LaunchBuffers::Alias(std::string_view text) const {
  const OffsetName alias = SplitAtLast('+', text);
  for (const LaunchBuffer& buffer : of_arguments_) {
    if (buffer.owner.stem == alias.name) return PointerInto(buffer, alias.offset.value_or(0));
  }
  return FailUsage("{} is no buffer that was given before it", alias.name);
}

Status LaunchBuffers::MapAt(std::string_view place) {
  const OffsetName file = SplitAtLast('@', place);
  if (!KnownAbove(file.offset, 0)) return FailUsage("expected PATH@ADDRESS");
  KW_TRY(HostArray array, Map(file.name));
  const uint64_t start = *file.offset;
  const uint64_t end = start + std::max<uint64_t>(array.bytes.size(), 1);
  const auto overlaps = [&](uint64_t first, uint64_t beyond) {
    return start < beyond && first < end;
  };
  const auto overlaps_buffer = [&](const LaunchBuffer& other) {
    return overlaps(other.address, other.address + other.array.bytes.size());
  };
  if (std::ranges::any_of(others_, overlaps_buffer)) return FailUsage("it overlaps an earlier one");
  if (overlaps(emulator::kCodeBase, emulator::kEndOfOwnRegions) || end > emulator::kSharedAperture)
    return FailUsage("the emulator keeps that address for itself");
  memory_.Place({.name = std::string(FileNameOf(file.name)),
                 .address = start,
                 .bytes = array.bytes,
                 .is_writable = true});
  others_.push_back({.array = std::move(array), .address = start});
  return {};
}

}  // namespace kw::emulate
