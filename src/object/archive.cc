// An archive of `ar` is a magic line, and then a header of text and the contents for each member. A
// thin archive has only the headers, which name files beside it.
#include "object/archive.h"

#include "support/bytes.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kMagic = "!<arch>\n";
constexpr std::string_view kThinMagic = "!<thin>\n";

// Of a member's header.
constexpr size_t kHeaderBytes = 60;
constexpr size_t kNameBytes = 16;
constexpr size_t kSizeOffset = 48;
constexpr size_t kSizeBytes = 10;
constexpr std::string_view kHeaderEnd = "`\n";

constexpr std::string_view kLongNamesTable = "//";

bool Probe(const Input& input) { return StartsWithAny(input.bytes(), {kMagic, kThinMagic}); }

// A header names its member in one of three ways:
//
//   "a.o/"    the name itself, which GNU ends with a slash
//   "/120"    GNU: the line at offset 120 of the table of long names
//   "#1/20"   BSD: the first 20 bytes of the member, which this removes from `data`
std::string_view MemberName(std::string_view name, std::string_view long_names,
                            std::string_view& data) {
  if (Consume(name, "#1/")) {
    const std::string_view stored = data.substr(0, LeadingInteger(name).value_or(0));
    data.remove_prefix(stored.size());
    return stored.substr(0, stored.find('\0'));
  }
  if (Consume(name, "/")) {
    const size_t offset = std::min<size_t>(LeadingInteger(name).value_or(0), long_names.size());
    name = Before(long_names.substr(offset), "\n");
  }
  if (name.ends_with('/')) name.remove_suffix(1);
  return name;
}

Status Read(const Input& input, const ReadOptions& /*options*/, Contents& contents) {
  const bool is_thin = input.bytes().starts_with(kThinMagic);
  std::string_view long_names;
  for (ByteReader reader(input.bytes(), kMagic.size()); !reader.AtEnd();) {
    const uint64_t start = reader.offset();
    KW_TRY(const auto header, reader.Take(kHeaderBytes, "an archive member's header"));
    const std::string_view field = Trim(header.substr(0, kNameBytes));
    const Count size = ParseInteger(Trim(header.substr(kSizeOffset, kSizeBytes)));
    if (!size || *size < 0 || !header.ends_with(kHeaderEnd))
      return Fail("corrupt: there is no archive member's header at offset {:#x}", start);
    const bool is_table = IsOneOf(field, {"/", "/SYM64/", kLongNamesTable});
    const int64_t stored_bytes = is_thin && !is_table ? 0 : *size;
    KW_TRY(std::string_view data,
           reader.Take(stored_bytes, Format("the archive member {}", field)));
    if (reader.offset() % 2 != 0 && !reader.AtEnd()) KW_CHECK(reader.Take(1, "padding"));
    if (field == kLongNamesTable) long_names = data;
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

constexpr Reader kArchiveReader{.reads_text = false, .probe = Probe, .read = Read};

}  // namespace kw
