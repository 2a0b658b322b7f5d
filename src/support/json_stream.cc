#include "support/json_stream.h"

#include <algorithm>

#include "support/json.h"

namespace kw {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 18;
constexpr size_t kMaxValueBytes = size_t{64} << 20;

}  // namespace

bool JsonCursor::QuoteCanClose(const char* after) const {
  JsonCursor next(std::string_view(after, end_));
  if (next.Take('}')) return Contains(",]}", std::string(1, next.Peek())) || next.ran_out();
  if (!next.Take(',') || next.Peek() != '"') return next.ran_out();
  next.Text(false);
  return next.Take(':') || next.ran_out();
}

std::string_view JsonCursor::Text(bool lenient) {
  if (failed_) return {};
  const char* const start = ++at_;
  while (const auto* quote = static_cast<const char*>(std::memchr(at_, '"', end_ - at_))) {
    const char* escapes = quote;
    while (escapes != start && escapes[-1] == '\\') --escapes;
    at_ = quote + 1;
    // Writers that escape nothing keep each text on one line.
    if (lenient && std::memchr(start, '\n', quote - start) != nullptr) {
      failed_ = true;
      return {};
    }
    if (lenient ? QuoteCanClose(at_) : (quote - escapes) % 2 == 0) return {start, quote};
  }
  failed_ = ran_out_ = true;
  return {};
}

std::string_view JsonCursor::Raw() {
  const char first = Peek();
  if (failed_) return {};
  if (first == '"') return Text(lenient_);
  const char* const start = at_;
  if (first == '{' || first == '[') {
    for (int64_t depth = 0; !failed_;) {
      const char c = Peek();
      if (c == '"') {
        Text(false);
      } else if (!failed_) {
        ++at_;
        if (c == '{' || c == '[') ++depth;
        if ((c == '}' || c == ']') && --depth == 0) return {start, at_};
      }
    }
    return {};
  }
  while (at_ != end_ && (IsWordCharacter(*at_) || *at_ == '.' || *at_ == '-' || *at_ == '+')) ++at_;
  ran_out_ = at_ == end_;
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

Status JsonStream::Refill() {
  const size_t kept = end_ - begin_;
  KW_CHECK(CheckValueLength(kept));
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  dropped_ += std::exchange(begin_, 0);
  end_ = kept;
  // Doubling keeps the repeated parsing of a long value linear.
  const size_t wanted = std::clamp(2 * kept, kChunkBytes, kMaxValueBytes + kChunkBytes);
  buffer_.resize(std::max(buffer_.size(), wanted));
  while (end_ < buffer_.size()) {
    const Result<size_t> count = bytes_->Read(&buffer_[end_], buffer_.size() - end_);
    if (end_ == kept) KW_CHECK(count);
    if (count.value_or(0) == 0) break;
    end_ += *count;
  }
  return end_ > kept ? Status() : Fail("cut: the JSON ends early, at byte {}", dropped_ + end_);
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
    if (offset() == 0 && rest().starts_with("\xef\xbb\xbf"))
      begin_ = 3;
    else if (begin_ < end_)
      return buffer_[begin_];
    else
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
  // Only the outer levels need to be walked in pieces, and a depth counter does that without
  // recursion.
  int64_t depth = 0;
  do {
    KW_TRY(const char next, Peek());
    if (next == '{' || next == '[') ++depth;
    if (next == '}' || next == ']') --depth;
    if (depth < 0) return Fail("invalid JSON at byte {}: expected a value", offset());
    if (Contains("{}[],:", {&next, 1}))
      ++begin_;
    else
      KW_CHECK(Parse([](JsonCursor& cursor) {
        cursor.Raw();
        cursor.Peek();
      }));
  } while (depth > 0);
  return {};
}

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
  if (!drained && (status || is_corrupt())) status = drained;
  return status;
}

Status JsonStream::SkipToNextRecord() {
  for (++begin_;;) {
    const size_t brace = rest().find('{');
    begin_ = brace == std::string_view::npos ? end_ : begin_ + brace;
    if (brace == std::string_view::npos) {
      KW_CHECK(Refill());
      continue;
    }
    constexpr size_t kLookAhead = 256;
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
    if (lost_records_++ == 0) first_loss_offset_ = start;
    return SkipToNextRecord();
  });
}

}  // namespace kw
