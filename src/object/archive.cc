#include "object/archive.h"

#include "support/bytes.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kMagic = "!<arch>\n";
constexpr std::string_view kThinMagic = "!<thin>\n";

bool Probe(const Input& input) { return StartsWithAny(input.bytes(), {kMagic, kThinMagic}); }

// GNU keeps long names in a table, and BSD at the start of the member, from which this takes them.
std::string_view MemberName(std::string_view name, std::string_view long_names,
                            std::string_view& data) {
  if (Consume(name, "#1/")) {
    const std::string_view stored = data.substr(0, LeadingInteger(name).value_or(0));
    data.remove_prefix(stored.size());
    return stored.substr(0, stored.find('\0'));
  }
  if (Consume(name, "/")) {
    name = Before(
        long_names.substr(std::min<size_t>(LeadingInteger(name).value_or(0), long_names.size())),
        "\n");
  }
  return name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0));
}

Status Read(const Input& input, const ReadOptions& /*options*/, Contents& contents) {
  const bool is_thin = input.bytes().starts_with(kThinMagic);
  std::string_view long_names;
  for (ByteReader reader(input.bytes(), kMagic.size()); !reader.AtEnd();) {
    const uint64_t start = reader.offset();
    KW_TRY(const auto header, reader.Take(60, "an archive member's header"));
    const std::string_view field = Trim(header.substr(0, 16));
    const Count size = ParseInteger(Trim(header.substr(48, 10)));
    if (!size || *size < 0 || !header.ends_with("`\n"))
      return Fail("corrupt: there is no archive member's header at offset {:#x}", start);
    const bool is_table = IsOneOf(field, {"/", "//", "/SYM64/"});
    KW_TRY(std::string_view data,
           reader.Take(is_thin && !is_table ? 0 : *size, Format("the archive member {}", field)));
    if (reader.offset() % 2 != 0 && !reader.AtEnd()) KW_CHECK(reader.Take(1, "padding"));
    if (field == "//") long_names = data;
    if (is_table) continue;

    const std::string name(MemberName(field, long_names, data));
    Member& member = contents.AddMember(name, input.data.Part(data));
    member.may_be_unrelated = true;
    if (!is_thin) continue;
    member.load = [path = JoinPath(FolderOf(input.file_path), name)]() -> Result<Blob> {
      if (!IsRegularFile(path)) return Fail("this thin archive needs {}, which is missing", path);
      return ReadFile(path);
    };
  }
  return {};
}

}  // namespace

constexpr Reader kArchiveReader{false, Probe, Read};

}  // namespace kw
