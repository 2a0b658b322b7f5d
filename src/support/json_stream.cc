#include "support/json_stream.h"

#include <algorithm>

#include "support/encoding.h"
#include "support/json.h"

namespace kw {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 18;
constexpr size_t kMaxValueBytes = size_t{64} << 20;

bool IsOpening(char c) { return c == '{' || c == '['; }
bool IsClosing(char c) { return c == '}' || c == ']'; }
bool IsPartOfNumberOrWord(char c) { return IsWordCharacter(c) || c == '.' || c == '-' || c == '+'; }

// Whether an odd number of backslashes ends `text`, so that a quote after it is escaped.
bool EndsInEscape(std::string_view text) {
  size_t backslashes = 0;
  while (backslashes < text.size() && text[text.size() - 1 - backslashes] == '\\') ++backslashes;
  return backslashes % 2 != 0;
}

}  // namespace

// Some profilers write a name without escaping it, as in
//
//   {"name": "say "hi", twice", "ts": 5}
//
// A quote is then taken to end the string only if JSON could go on from it, either with `, "key":`
// or with a closing brace that one of `,]}` follows. Here only the quote after `twice` passes.
bool JsonCursor::QuoteCanClose(const char* after) const {
  JsonCursor next(std::string_view(after, end_));
  bool fits = false;
  if (next.Take('}')) {
    const char mark = next.Peek();
    fits = mark == ',' || mark == ']' || mark == '}';
  } else if (next.Take(',') && next.Peek() == '"') {
    next.Text(/*lenient=*/false);
    fits = next.Take(':');
  }
  // Where the buffer ends too soon to tell, the record runs out as well, and is parsed again.
  return fits || next.ran_out();
}

std::string_view JsonCursor::Text(bool lenient) {
  if (failed_) return {};
  ++at_;  // The opening quote.
  const char* const start = at_;
  while (const auto* quote = static_cast<const char*>(std::memchr(at_, '"', end_ - at_))) {
    at_ = quote + 1;
    const std::string_view text(start, quote);
    if (!lenient) {
      if (!EndsInEscape(text)) return text;
      continue;
    }
    // Writers that escape nothing keep each string on one line.
    if (Contains(text, "\n")) {
      failed_ = true;
      return {};
    }
    if (QuoteCanClose(at_)) return text;
  }
  failed_ = true;
  ran_out_ = true;
  return {};
}

std::string_view JsonCursor::Raw() {
  const char first = Peek();
  if (failed_) return {};
  if (first == '"') return Text(lenient_);
  const char* const start = at_;
  if (IsOpening(first)) {
    // Brackets are only counted. What is between them is checked by whoever parses it.
    int64_t depth = 0;
    while (!failed_) {
      const char c = Peek();
      if (c == '"') {
        Text(/*lenient=*/false);
      } else if (!failed_) {
        ++at_;
        if (IsOpening(c)) ++depth;
        if (IsClosing(c)) --depth;
        if (depth == 0) return {start, at_};
      }
    }
    return {};
  }
  while (at_ != end_ && IsPartOfNumberOrWord(*at_)) ++at_;
  ran_out_ = at_ == end_;  // More digits may follow.
  failed_ = ran_out_ || at_ == start;
  return {start, at_};
}

std::string UnescapeJson(std::string_view raw) {
  if (!Contains(raw, "\\")) return std::string(raw);
  const Result<Value> parsed = ParseJson(Format("\"{}\"", raw));
  return std::string(parsed ? parsed->text() : raw);
}

Status JsonStream::CheckValueLength(size_t length) {
  if (length <= kMaxValueBytes) return {};
  has_overlong_value_ = true;
  return Fail("the value at byte {} is longer than the limit of {} MiB", offset(),
              kMaxValueBytes >> 20);
}

// Moves what is unread to the front of the buffer, and fills the rest. Fails if nothing was added.
Status JsonStream::Refill() {
  const size_t kept = end_ - begin_;
  KW_CHECK(CheckValueLength(kept));
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  dropped_ += begin_;
  begin_ = 0;
  end_ = kept;
  // Doubling keeps the repeated parsing of a long value linear.
  const size_t wanted = std::clamp(2 * kept, kChunkBytes, kMaxValueBytes + kChunkBytes);
  buffer_.resize(std::max(buffer_.size(), wanted));
  while (end_ < buffer_.size()) {
    const Result<size_t> count = bytes_->Read(&buffer_[end_], buffer_.size() - end_);
    // What came before a fault is parsed first. The stream gives the fault again on the next call.
    if (end_ == kept) KW_CHECK(count);
    if (count.value_or(0) == 0) break;
    end_ += *count;
  }
  if (end_ == kept) return Fail("cut: the JSON ends early, at byte {}", dropped_ + end_);
  // Skip a byte order mark, as DecodeText does for whole files. Offsets in messages still count it.
  if (dropped_ == 0 && rest().starts_with(kUtf8Mark)) begin_ = kUtf8Mark.size();
  return {};
}

Result<bool> JsonStream::Attempt(const Parser& parse, bool lenient) {
  for (;;) {
    JsonCursor cursor(rest(), lenient);
    parse(cursor);
    if (!cursor.failed()) {
      const size_t length = cursor.position() - rest().data();
      KW_CHECK(CheckValueLength(length));
      begin_ += length;
    }
    if (!cursor.ran_out()) return !cursor.failed();
    KW_CHECK(Refill());
  }
}

Status JsonStream::Parse(const Parser& parse) {
  for (const bool lenient : {false, true}) {
    KW_TRY(const bool parsed, Attempt(parse, lenient));
    if (parsed) return {};
  }
  return Fail("invalid JSON in the value at byte {}", offset());
}

Result<char> JsonStream::Peek() {
  for (;;) {
    while (begin_ < end_ && IsSpace(buffer_[begin_])) ++begin_;
    if (begin_ < end_) return buffer_[begin_];
    KW_CHECK(Refill());
  }
}

Status JsonStream::Expect(char mark) {
  KW_TRY(const char next, Peek());
  if (next != mark) return Fail("invalid JSON at byte {}: expected '{}'", offset(), mark);
  ++begin_;
  return {};
}

Status JsonStream::ForMembers(const std::function<Status(const std::string&)>& visit) {
  KW_CHECK(Expect('{'));
  for (;;) {
    KW_TRY(const char next, Peek());
    if (next == '}' || next == ',') {
      ++begin_;
      if (next == '}') return {};
      continue;
    }
    std::string name;
    KW_CHECK(Parse([&](JsonCursor& cursor) {
      name = cursor.Raw();
      cursor.Expect(':');
    }));
    KW_CHECK(visit(name));
  }
}

Status JsonStream::ForItems(const std::function<Status()>& visit) {
  KW_CHECK(Expect('['));
  for (;;) {
    KW_TRY(const char next, Peek());
    if (next != ']' && next != ',') {
      KW_CHECK(visit());
      continue;
    }
    ++begin_;
    if (next == ']') return {};
  }
}

Status JsonStream::Skip() {
  // The value may be larger than the window, so it is passed one token at a time.
  int64_t depth = 0;
  do {
    KW_TRY(const char next, Peek());
    if (IsOpening(next)) ++depth;
    if (IsClosing(next)) --depth;
    if (depth < 0) return Fail("invalid JSON at byte {}: expected a value", offset());
    if (IsOpening(next) || IsClosing(next) || next == ',' || next == ':') {
      ++begin_;
    } else {
      KW_CHECK(Parse([](JsonCursor& cursor) {
        cursor.Raw();
        cursor.Peek();  // Something has to follow, or the file is cut.
      }));
    }
  } while (depth > 0);
  return {};
}

// Only padding may be left. Refill fails at the end of the file, which here is success.
Status JsonStream::ExpectEnd() {
  do {
    const auto is_padding = [](char c) { return IsSpace(c) || c == '\0'; };
    while (begin_ < end_ && is_padding(buffer_[begin_])) ++begin_;
    if (begin_ < end_) return Fail("more follows the end of the JSON, at byte {}", offset());
  } while (Refill());
  return {};
}

Status JsonStream::Finish(const Status& parsed) {
  Status status = parsed ? ExpectEnd() : parsed;
  const Status drained = bytes_->Drain();
  // A fault of the byte stream is returned if the JSON had none, or if the stream is corrupt, since
  // then any byte may be wrong. If the stream is only cut, the JSON's fault stands: what came
  // before the cut is sound.
  if (!drained && (status || is_corrupt())) status = drained;
  return status;
}

// Brackets cannot be trusted in a damaged record. But one writer starts all its records with the
// same name, so the next record is at the next `{` that this name follows. With "ph":
//
//   {"ph": "X", "ts": @#, "args": {"stream": 7}}, {"ph": "X", ...
//   ^ damaged                     ^ passed over   ^ the next record
//
// This has three limits:
//
// - If the very first record is damaged, no name is known yet and any `{` will do. A nested object
//   may then be taken for a record, and the whole list is lost, with a problem reported.
// - After a damaged last record the search runs to the end of the file, so a cut is reported too.
// - A sound record right after a damaged one is passed over uncounted if it starts with another
//   name than the others.
Status JsonStream::SkipToNextRecord() {
  constexpr size_t kLookAhead = 256;  // Room for indentation and the name after a brace.
  ++begin_;                           // The damaged record's own brace.
  for (;;) {
    const size_t brace = rest().find('{');
    if (brace == std::string_view::npos) {
      begin_ = end_;
      KW_CHECK(Refill());
      continue;
    }
    begin_ += brace;
    // Near the end of the file there is no more, and what is left will do.
    if (end_ - begin_ < kLookAhead) std::ignore = Refill();
    if (Trim(rest().substr(1, kLookAhead)).starts_with(record_start_)) return {};
    ++begin_;
  }
}

Status JsonStream::ForRecords(const Parser& parse, const std::function<void()>& use) {
  return ForItems([&]() -> Status {
    const uint64_t start = offset();
    for (const bool lenient : {false, true}) {
      KW_TRY(const bool parsed, Attempt(parse, lenient));
      if (!parsed) continue;
      if (record_start_.empty()) {
        JsonCursor record(std::string_view(buffer_).substr(start - dropped_));
        if (record.Take('{')) record_start_ = Format("\"{}\"", record.Raw());
      }
      use();
      return {};
    }
    if (lost_records_ == 0) first_loss_offset_ = start;
    ++lost_records_;
    return SkipToNextRecord();
  });
}

}  // namespace kw
