// A fatbin is a header and then entries, each of which is a header and one cubin, PTX text or
// link-time IR for one SM. A library's section holds many fatbins in a row, with zeros between
// them.
#include "object/fatbin.h"

#include <algorithm>

#include "support/bytes.h"

namespace kw {
namespace {

constexpr std::string_view kMagic = "\x50\xed\x55\xba";
constexpr uint16_t kPtx = 1;
constexpr uint16_t kCubin = 2;
constexpr uint64_t kOldCompressionFlag = 0x1000;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kFamilyFlag = 0x200000;  // As in sm_100f.

struct Header {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t payload_size;  // With padding.
  uint32_t packed_size, options_offset, code_version, sm, name_offset, name_size;
  uint64_t flags, reserved, unpacked_size;
};

struct Entry {
  uint64_t offset;
  EntryHeader header;
  std::string_view payload;
};

// Adds the entries of the fatbin at `start`, and returns where it ends.
Result<uint64_t> ListEntries(std::string_view bytes, uint64_t start, std::vector<Entry>& entries) {
  KW_TRY(const auto header, ReadAt<Header>(bytes, start, "a fatbin header"));
  if (!bytes.substr(start).starts_with(kMagic) || header.header_size < sizeof(Header))
    return Fail("corrupt: expected a fatbin at offset {:#x}", start);
  uint64_t offset = start + header.header_size;
  const uint64_t first = offset;
  while (offset - first < header.entries_size) {
    KW_TRY(const auto entry, ReadAt<EntryHeader>(bytes, offset, "a fatbin entry's header"));
    if (entry.header_size < sizeof(EntryHeader))
      return Fail("corrupt: the fatbin entry at offset {:#x} has a header of {} bytes", offset,
                  entry.header_size);
    KW_TRY(const auto payload, Slice(bytes, offset + entry.header_size, entry.payload_size,
                                     Format("the sm_{} fatbin entry", entry.sm)));
    entries.push_back({offset, entry, payload});
    offset += entry.header_size + entry.payload_size;
  }
  return offset;
}

// PTX beside a cubin for the same SM is the same kernel at an earlier stage.
bool IsLatestStage(const EntryHeader& header, const std::vector<Entry>& entries) {
  if (header.kind == kCubin) return true;
  const auto is_its_cubin = [&](const Entry& other) {
    return other.header.kind == kCubin && other.header.sm == header.sm;
  };
  return header.kind == kPtx && std::ranges::none_of(entries, is_its_cubin);
}

std::optional<Codec> CodecOf(const EntryHeader& header) {
  if ((header.flags & kZstdFlag) != 0) return Codec::kZstd;
  if ((header.flags & kLz4Flag) != 0) return Codec::kLz4Block;
  return std::nullopt;
}

void AddEntries(const Input& input, const std::vector<Entry>& entries, const ReadOptions& options,
                Contents& contents) {
  for (const auto& [offset, header, payload] : entries) {
    if (!IsLatestStage(header, entries)) {
      contents.skipped.Add(SkipKind::kEarlierBuildStage);
      continue;
    }
    std::string label =
        Format("sm_{} {} at {:#x}", header.sm, header.kind == kPtx ? "PTX" : "cubin", offset);
    if (const std::optional<Codec> codec = CodecOf(header)) {
      contents.AddPackedMember(std::move(label),
                               input.data.Part(payload.substr(0, header.packed_size)), *codec,
                               header.unpacked_size, options.max_unpacked_bytes);
    } else if ((header.flags & kOldCompressionFlag) != 0) {
      contents.problems.push_back(label + ": its compression is neither LZ4 nor zstd");
      continue;
    } else {
      contents.AddMember(std::move(label), input.data.Part(payload));
    }
    // Only the fatbin knows that the code is for a family, so it passes that on as a fact.
    if ((header.flags & kFamilyFlag) != 0) {
      auto facts = std::make_shared<std::vector<Kernel>>(1);
      facts->front().architecture = Format("sm_{}f", header.sm);
      contents.members.back().facts = std::move(facts);
    }
  }
}

bool Probe(const Input& input) { return input.bytes().starts_with(kMagic); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  bool has_entries = false;
  for (uint64_t start = 0; start < input.bytes().size();) {
    std::vector<Entry> entries;
    const Result<uint64_t> end = ListEntries(input.bytes(), start, entries);
    AddEntries(input, entries, options, contents);
    KW_CHECK(end);
    if (!entries.empty()) has_entries = true;
    start = input.bytes().find_first_not_of('\0', *end);
  }
  if (has_entries && contents.members.empty())
    return Fail("it holds only link-time IR, with no cubin or PTX; analyze the linked binary");
  return {};
}

}  // namespace

constexpr Reader kFatbinReader{.reads_text = false, .probe = Probe, .read = Read};

}  // namespace kw
