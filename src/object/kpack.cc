// A kpack archive is a header, the code objects, and an index in MessagePack. The index's table of
// contents leads from a host binary's name and an architecture to the ordinal of a code object.
#include "object/kpack.h"

#include <filesystem>
#include <optional>

#include "support/bytes.h"
#include "support/files.h"
#include "support/msgpack.h"
#include "support/pattern.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kMagic = "KPAK";
constexpr std::string_view kArchitecturePlaceholder = "@GFXARCH@";

// A missing number becomes one that no bounds check passes.
uint64_t Unsigned(const Value& value) { return value.integer().value_or(-1); }

// The stored bytes of each code object, by ordinal.
Result<std::vector<std::string_view>> ListBlobs(std::string_view bytes, const Value& index,
                                                bool is_zstd) {
  std::vector<std::string_view> blobs;
  if (!is_zstd) {
    for (const Value& blob : index["blobs"].list()) {
      KW_TRY(blobs.emplace_back(),
             Slice(bytes, Unsigned(blob["offset"]), Unsigned(blob["size"]), "a kpack blob"));
    }
    return blobs;
  }
  ByteReader reader(bytes, Unsigned(index["zstd_offset"]));
  KW_TRY(const auto count, reader.Read<uint32_t>("the kpack frame count"));
  for (uint32_t i = 0; i < count; ++i) {
    KW_TRY(const auto size, reader.Read<uint32_t>("a kpack frame's size"));
    KW_TRY(blobs.emplace_back(), reader.Take(size, "a kpack frame"));
  }
  return blobs;
}

// The format has no checksum. A zstd frame may have its own, and the index may state the size.
Result<Blob> LoadEntry(Blob blob, bool is_zstd, Count stated_bytes, uint64_t max_bytes) {
  if (is_zstd) {
    KW_TRY(blob, UnpackFile(Codec::kZstd, blob.bytes(), max_bytes));
  }
  if (stated_bytes && stated_bytes != std::ssize(blob.bytes())) {
    return Fail("corrupt: it holds {} bytes, and the kpack index states {}", blob.bytes().size(),
                *stated_bytes);
  }
  return blob;
}

// Adds every entry, or only those of the host binary `only`.
Status AddEntries(const Blob& archive, std::optional<std::string_view> only,
                  std::string_view label_prefix, uint64_t max_bytes, Contents& contents) {
  ByteReader header(archive.bytes(), kMagic.size());
  KW_TRY(const auto version, header.Read<uint32_t>("the kpack version"));
  if (version != 1)
    return Fail("the kpack version at offset 0x4 is {}; only 1 is supported", version);
  KW_TRY(const auto index_offset, header.Read<uint64_t>("the kpack index offset"));
  KW_CHECK(Slice(archive.bytes(), index_offset, 1, "the kpack index"));
  const Result<Value> index = ParseMessagePack(archive.bytes().substr(index_offset));
  if (!index) return FailIn(index.error(), "the kpack index at offset {:#x}", index_offset);
  if (!(*index)["toc"].is_object())
    return Fail("corrupt: the kpack index at offset {:#x} has no table of contents", index_offset);
  const std::string_view scheme = (*index)["compression_scheme"].text();
  const bool is_zstd = scheme == "zstd-per-kernel";
  if (!is_zstd && !IsOneOf(scheme, {"none", ""}))
    return Fail("the kpack compression scheme '{}' is not supported", scheme);
  KW_TRY(const auto blobs, ListBlobs(archive.bytes(), *index, is_zstd));

  for (const auto& [binary, by_architecture] : (*index)["toc"].object()) {
    // A binary built from several source files has the keys "name#0", "name#1" and so on.
    if (only && binary != *only && binary.substr(0, binary.rfind('#')) != *only) continue;
    for (const auto& [architecture, entry] : by_architecture.object()) {
      const std::string label = Format("{}{}, {}", label_prefix, binary, architecture);
      const uint64_t ordinal = Unsigned(entry["ordinal"]);
      if (ordinal >= blobs.size())
        return Fail("corrupt: the kpack entry {} names blob {} of {}", label,
                    PlainText(entry["ordinal"]), blobs.size());
      const Blob blob = archive.Part(blobs[ordinal]);
      const Count stated_bytes = entry["original_size"].integer();
      contents.members.push_back({.label = label, .load = [=] {
                                    return LoadEntry(blob, is_zstd, stated_bytes, max_bytes);
                                  }});
    }
  }
  return {};
}

// The archives that a search path stands for: itself, those of each architecture, or a manifest's.
std::vector<std::string> Expand(const std::string& path) {
  std::vector<std::string> archives;
  const std::string_view name = FileNameOf(path);
  if (Contains(name, kArchitecturePlaceholder)) {
    const auto glob = Regex::FromGlob(Format("{}gfx*{}", Before(name, kArchitecturePlaceholder),
                                             After(name, kArchitecturePlaceholder)));
    for (const std::string& file : ListFolder(FolderOf(path), /*recursive=*/false).files) {
      if (glob && glob->FoundIn(FileNameOf(file))) archives.push_back(file);
    }
  } else if (ExtensionOf(path) == ".kpm" && IsRegularFile(path)) {
    const Value manifest =
        ReadFile(path)
            .and_then([](const Blob& file) { return ParseMessagePack(file.bytes()); })
            .value_or(Value());
    for (const auto& [architecture, entry] : manifest["kpack_files"].object())
      archives.push_back(JoinPath(FolderOf(path), entry["file"].text()));
  } else {
    archives.push_back(path);
  }
  std::erase_if(archives, std::not_fn(IsRegularFile));
  return archives;
}

bool Probe(const Input& input) {
  // The magic alone could start a text file, so the version's high byte has to be zero.
  constexpr size_t kHighByte = 7;
  const std::string_view bytes = input.bytes();
  return bytes.starts_with(kMagic) && (bytes.size() <= kHighByte || bytes[kHighByte] == 0);
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  return AddEntries(input.data, std::nullopt, "", options.max_unpacked_bytes, contents);
}

}  // namespace

constexpr Reader kKpackReader{.reads_text = false, .probe = Probe, .read = Read};

Status FollowKpackReference(const std::string& library_path, std::string_view reference,
                            const ReadOptions& options, Contents& contents) {
  const Result<Value> marker = ParseMessagePack(reference);
  if (!marker)
    return FailIn(marker.error(),
                  "its GPU code is in a kpack archive, but the reference to that is damaged");
  const std::string_view key = (*marker)["kernel_name"].text();
  // The runtime resolves search paths from the library's real folder, not a link's.
  const std::string folder = FolderOf(CanonicalPath(library_path));
  const size_t members_before = contents.members.size();
  std::vector<std::string> searched;
  for (const Value& search_path : (*marker)["kpack_search_paths"].list()) {
    searched.push_back(
        std::filesystem::path(JoinPath(folder, search_path.text())).lexically_normal().string());
    for (const std::string& path : Expand(searched.back())) {
      const Status added = ReadFile(path).and_then([&](const Blob& archive) -> Status {
        if (!archive.bytes().starts_with(kMagic)) return Fail("not a kpack archive");
        return AddEntries(archive, key, Format("{}, ", FileNameOf(path)),
                          options.max_unpacked_bytes, contents);
      });
      if (!added) contents.problems.push_back(Format("{}: {}", path, added.error().message));
    }
  }
  if (contents.members.size() > members_before) return {};
  return Fail(
      "its GPU code is elsewhere, in a kpack archive under the name '{}', which was not found in "
      "{}",
      key, JoinWithAnd(searched));
}

}  // namespace kw
