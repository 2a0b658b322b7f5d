// Clang has four containers for the code of several GPUs: the plain bundle, a compressed one that
// wraps it, the offload binary of its newer driver, and a bundle of text for assembly and IR. The
// linker puts those of all source files one after another, with zeros between them.
#include "object/offload_bundle.h"

#include <algorithm>

#include "support/bytes.h"
#include "support/compression.h"
#include "support/hash.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kCompressedMagic = "CCOB";
constexpr std::string_view kOffloadBinaryMagic = "\x10\xff\x10\xad";
constexpr std::string_view kTextStart = "__CLANG_OFFLOAD_BUNDLE____START__ ";
constexpr std::string_view kTextEnd = "__CLANG_OFFLOAD_BUNDLE____END__";

// "gfx90a:xnack+" or "amdgcnspirv" for an AMD entry, and the whole ID for any other.
std::string EntryLabel(std::string_view id) {
  if (id.ends_with(kSpirvArchitecture)) return std::string(kSpirvArchitecture);
  if (const size_t target = id.find("gfx"); target != std::string_view::npos)
    id.remove_prefix(target);
  return std::string(id);
}

std::string Prefixed(uint64_t start, const std::string& label) {
  if (start == 0) return label;
  return Format("bundle at {:#x}{}{}", start, label.empty() ? "" : ", ", label);
}

// What the header of a compressed bundle says about its contents.
struct PackedBundle {
  uint64_t start = 0;
  Codec codec = Codec::kZstd;
  uint64_t unpacked_size = 0;
  std::string hash;  // In every version, the first 8 bytes of the unpacked bundle's MD5.
  Blob packed;
};

// Clang's zstd frames have no checksum of their own, so most damage unpacks without an error.
Result<Blob> UnpackAndVerify(const PackedBundle& bundle, uint64_t max_bytes) {
  KW_TRY(Unpacked unpacked,
         Unpack(bundle.codec, bundle.packed.bytes(), bundle.unpacked_size, max_bytes));
  if (!Md5(unpacked.bytes).starts_with(bundle.hash)) {
    return Fail("corrupt: the compressed bundle at offset {:#x} does not match its hash",
                bundle.start);
  }
  return Blob(std::move(unpacked.bytes));
}

// Each of these reads the bundle at `start`, and returns where it ends.

Result<uint64_t> ReadPlain(const Input& input, uint64_t start, Contents& contents) {
  ByteReader reader(input.bytes(), start + kBundleMagic.size());
  KW_TRY(const auto count, reader.Read<uint64_t>("the bundle's entry count"));
  uint64_t end = 0;
  for (uint64_t i = 0; i < count; ++i) {
    KW_TRY(const auto offset, reader.Read<uint64_t>("a bundle entry's offset"));
    KW_TRY(const auto size, reader.Read<uint64_t>("a bundle entry's size"));
    KW_TRY(const auto id_size, reader.Read<uint64_t>("a bundle entry's ID size"));
    KW_TRY(const auto id, reader.Take(id_size, "a bundle entry's ID"));
    if (id.empty())
      return Fail("corrupt: the bundle entry that ends at offset {:#x} has no ID", reader.offset());
    if (size == 0) continue;
    // An entry that points at its own header would be read for ever.
    if (offset < reader.offset() - start || offset > UINT64_MAX - start) {
      return Fail("corrupt: the bundle entry that ends at offset {:#x} puts its code at {:#x}",
                  reader.offset(), offset);
    }
    KW_TRY(const auto code, Slice(input.bytes(), start + offset, size,
                                  Format("the bundle entry {}", EntryLabel(id))));
    end = std::max(end, start + offset + size);
    if (IsGpuBundleEntry(id))
      contents.AddMember(Prefixed(start, EntryLabel(id)), input.data.Part(code));
    else
      contents.skipped.Add(SkipKind::kUnrelatedMember);
  }
  return std::max(end, reader.offset());
}

Result<uint64_t> ReadCompressed(const Input& input, uint64_t start, uint64_t max_bytes,
                                Contents& contents) {
  ByteReader reader(input.bytes(), start + kCompressedMagic.size());
  KW_TRY(const auto version, reader.Read<uint16_t>("the compressed bundle's version"));
  KW_TRY(const auto method, reader.Read<uint16_t>("the compressed bundle's method"));
  if (version < 1 || version > 3 || method > 1) {
    return Fail(
        "the compressed bundle at offset {:#x} has version {} and method {}; versions 1 to 3 with "
        "zlib or zstd are supported",
        start, version, method);
  }
  // Version 2 adds the total size, and version 3 widens both sizes.
  const auto read_size = [&]() -> Result<uint64_t> {
    constexpr std::string_view kWhat = "a compressed bundle's size";
    return version == 3 ? reader.Read<uint64_t>(kWhat)
                        : Result<uint64_t>(reader.Read<uint32_t>(kWhat));
  };
  uint64_t total_size = input.bytes().size() - start;
  if (version >= 2) {
    KW_TRY(total_size, read_size());
  }
  KW_TRY(const uint64_t unpacked_size, read_size());
  KW_TRY(const std::string_view hash, reader.Take(8, "the compressed bundle's hash"));
  const uint64_t header_size = reader.offset() - start;
  if (total_size < header_size)
    return Fail("corrupt: the compressed bundle at offset {:#x} says that it has {} bytes", start,
                total_size);
  KW_TRY(std::string_view packed, reader.Take(total_size - header_size, "the compressed bundle"));
  const Codec codec = method == 0 ? Codec::kZlib : Codec::kZstd;
  if (version == 1) {
    // It does not state its length, so only unpacking it shows where the next bundle starts.
    const auto unpacked = Unpack(codec, packed, unpacked_size, max_bytes);
    if (!unpacked) return FailIn(unpacked.error(), "the compressed bundle at offset {:#x}", start);
    packed = packed.substr(0, unpacked->packed_bytes);
  }
  const PackedBundle bundle{.start = start,
                            .codec = codec,
                            .unpacked_size = unpacked_size,
                            .hash = std::string(hash),
                            .packed = input.data.Part(packed)};
  contents.members.push_back(
      {.label = Prefixed(start, ""), .load = [=] { return UnpackAndVerify(bundle, max_bytes); }});
  return start + header_size + packed.size();
}

// The layout is that of LLVM's Object/OffloadBinary.h.
Result<uint64_t> ReadOffloadBinary(const Input& input, uint64_t start, Contents& contents) {
  struct Header {
    uint32_t magic, version;
    uint64_t size, entry_offset;
    uint64_t entry_count;  // In version 1 there is one entry, and this is its size.
  };
  struct Entry {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    uint64_t strings_offset, string_count, image_offset, image_size;
  };
  KW_TRY(const auto header, ReadAt<Header>(input.bytes(), start, "an offload binary's header"));
  if (header.version != 1 && header.version != 2)
    return Fail("the offload binary at offset {:#x} has version {}; 1 and 2 are supported", start,
                header.version);
  KW_TRY(const auto binary, Slice(input.bytes(), start, header.size, "an offload binary"));
  constexpr uint32_t kOnlyMetadataFlag = 1;
  const uint64_t entry_count = header.version == 1 ? 1 : header.entry_count;
  for (uint64_t i = 0; i < entry_count; ++i) {
    KW_TRY(const auto entry, ReadAt<Entry>(binary, header.entry_offset + (i * sizeof(Entry)),
                                           "an offload binary's entry"));
    if (header.version > 1 && (entry.flags & kOnlyMetadataFlag) != 0) continue;
    KW_TRY(const auto image,
           Slice(binary, entry.image_offset, entry.image_size, "an offload binary's image"));
    Member& member = contents.AddMember(Format("image at {:#x}", start + entry.image_offset),
                                        input.data.Part(image));
    member.may_be_unrelated = true;
  }
  return start + std::max<uint64_t>(header.size, sizeof header);
}

bool StartsBundle(std::string_view bytes) {
  // "CCOB" alone could start a text file, so its version's high byte has to be zero.
  return StartsWithAny(bytes, {kBundleMagic, kOffloadBinaryMagic}) ||
         (bytes.starts_with(kCompressedMagic) && (bytes.size() < 6 || bytes[5] == 0));
}

Result<uint64_t> ReadOne(const Input& input, uint64_t start, const ReadOptions& options,
                         Contents& contents) {
  const std::string_view rest = input.bytes().substr(start);
  if (!StartsBundle(rest)) return Fail("corrupt: expected a bundle at offset {:#x}", start);
  if (rest.starts_with(kBundleMagic)) return ReadPlain(input, start, contents);
  if (rest.starts_with(kCompressedMagic))
    return ReadCompressed(input, start, options.max_unpacked_bytes, contents);
  return ReadOffloadBinary(input, start, contents);
}

// Where the next bundle after a damaged one starts. Bundles are aligned to at least 8 bytes.
uint64_t Resynchronize(std::string_view bytes, uint64_t damaged) {
  constexpr uint64_t kAlignment = 8;
  uint64_t next = ((damaged / kAlignment) + 1) * kAlignment;
  while (next < bytes.size() && !StartsBundle(bytes.substr(next))) next += kAlignment;
  return next;
}

bool Probe(const Input& input) { return StartsBundle(input.bytes()); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  constexpr size_t kMaxProblems = 20;
  const std::string_view bytes = input.bytes();
  uint64_t start = 0;
  while (start < bytes.size() && contents.problems.size() < kMaxProblems) {
    const Result<uint64_t> end = ReadOne(input, start, options, contents);
    if (end) {
      start = bytes.find_first_not_of('\0', *end);
    } else {
      contents.problems.push_back(end.error().message);
      start = Resynchronize(bytes, start);
    }
  }
  return {};
}

bool ProbeText(const Input& input) {
  std::string_view first_line = Before(Trim(Head(input.bytes())), "\n");
  TakeWord(first_line);  // The language's mark for a comment.
  return Trim(first_line).starts_with(kTextStart);
}

Status ReadText(const Input& input, const ReadOptions& /*options*/, Contents& contents) {
  for (std::string_view rest = After(input.bytes(), kTextStart); !rest.empty();
       rest = After(rest, kTextStart)) {
    const std::string_view id = TakeLine(rest);
    const std::string_view text = Before(rest, kTextEnd);
    if (IsGpuBundleEntry(id))
      contents.AddMember(EntryLabel(id), input.data.Part(text));
    else
      contents.skipped.Add(SkipKind::kUnrelatedMember);
    if (text.size() == rest.size()) return Fail("cut: the entry {} never ends", EntryLabel(id));
    rest.remove_prefix(text.size());
  }
  return {};
}

}  // namespace

constexpr Reader kOffloadBundleReader{.reads_text = false, .probe = Probe, .read = Read};
constexpr Reader kTextBundleReader{
    .reads_text = true, .probe = ProbeText, .read = ReadText, .reads_code = true};

bool IsGpuBundleEntry(std::string_view id) {
  return ContainsAny(id, {"-amdgcn-", "-amdgpu", "-spirv64-amd-", "-nvptx"});
}

}  // namespace kw
