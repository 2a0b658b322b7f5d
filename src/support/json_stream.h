// Reads JSON that is too large to hold, or is damaged. A strict parser gives up on a whole trace
// for one stray quote or a missing end, and reads its timestamps as doubles. This one hands out the
// text of each value, and after a bad item of a list goes on with the next.
//
// JsonCursor parses text that is in memory. JsonStream holds a window on the file, and runs a
// cursor over one small value at a time. If the cursor runs out of text, the window moves on and
// the value is parsed again from its start. If the value is malformed, it is tried once more with
// lenient quotes.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "support/byte_stream.h"
#include "support/result.h"
#include "support/text.h"

namespace kw {

// A position in JSON text. After a failure every call does nothing.
class JsonCursor {
 public:
  // With `lenient`, a quote ends a JSON string only if JSON could go on after it.
  explicit JsonCursor(std::string_view text, bool lenient = false)
      : at_(text.data()), end_(text.data() + text.size()), lenient_(lenient) {}

  // The next character after white space; 0 at the end.
  char Peek() {
    while (at_ != end_ && static_cast<unsigned char>(*at_) <= ' ') ++at_;
    if (at_ != end_) return *at_;
    ran_out_ = ran_out_ || !failed_;
    failed_ = true;
    return 0;
  }

  bool Take(char mark) {
    if (Peek() != mark || failed_) return false;
    ++at_;
    return true;
  }

  void Expect(char mark) { failed_ = !Take(mark); }

  // Any value as written, but a string without its quotes.
  std::string_view Raw();

  // Calls `visit(name)` at each member's value, which it must take. Skips a value of another type.
  template <typename Visit>
  void ForMembers(const Visit& visit) {
    ForEach('{', '}', [&] {
      failed_ = failed_ || Peek() != '"';
      const std::string_view name = Text(false);
      Expect(':');
      if (!failed_) visit(name);
    });
  }

  template <typename Visit>
  void ForItems(const Visit& visit) {
    ForEach('[', ']', visit);
  }

  bool failed() const { return failed_; }
  bool ran_out() const { return ran_out_; }  // It failed for lack of more text.
  const char* position() const { return at_; }

 private:
  template <typename Visit>
  void ForEach(char open, char close, const Visit& visit) {
    if (!Take(open)) {
      Raw();
    } else if (!Take(close)) {
      do visit();
      while (Take(',') && Peek() != close);  // A comma may trail.
      Expect(close);
    }
  }

  std::string_view Text(bool lenient);
  bool QuoteCanClose(const char* after) const;

  const char* at_;
  const char* end_;
  bool lenient_;
  bool failed_ = false;
  bool ran_out_ = false;
};

// A string that Raw gave, with its escapes resolved.
std::string UnescapeJson(std::string_view raw);

class JsonStream {
 public:
  explicit JsonStream(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {}

  // As JsonCursor's, for values of any size.
  Result<char> Peek();
  Status ForMembers(const std::function<Status(const std::string& name)>& visit);
  Status ForItems(const std::function<Status()>& visit);
  Status Skip();

  // Reads one small value. `parse` may be called again if the text runs out, so it should only fill
  // in what it first clears. Views that it takes stay valid until the next call on this stream.
  using Parser = std::function<void(JsonCursor&)>;
  Status Parse(const Parser& parse);

  // Reads a list of small objects, the "records", calling `use` after each that `parse` got
  // through. A damaged one is counted and passed over, within the limits stated at
  // SkipToNextRecord.
  Status ForRecords(const Parser& parse, const std::function<void()>& use);

  // Call last, with the outcome of reading the document. Reads on to the end of the file, where
  // a compressed one has its checksum, and returns the fault that best explains the outcome.
  Status Finish(const Status& parsed);

  // After Finish: whether nothing that was read can be believed.
  bool is_corrupt() const { return bytes_->fault() == StreamFault::kCorrupt; }
  bool has_overlong_value() const { return has_overlong_value_; }

  int64_t lost_records() const { return lost_records_; }
  uint64_t first_loss_offset() const { return first_loss_offset_; }

 private:
  // False if the value is malformed.
  Result<bool> Attempt(const Parser& parse, bool lenient);
  Status Refill();
  Status CheckValueLength(size_t length);
  Status ExpectEnd();
  Status Expect(char mark);
  Status SkipToNextRecord();
  std::string_view rest() const { return std::string_view(buffer_).substr(begin_, end_ - begin_); }
  uint64_t offset() const { return dropped_ + begin_; }

  std::unique_ptr<ByteStream> bytes_;
  std::string buffer_;
  size_t begin_ = 0;  // What is unread in the buffer lies from here to `end_`.
  size_t end_ = 0;
  uint64_t dropped_ = 0;      // Bytes of the file that came before the buffer.
  std::string record_start_;  // The first name of the first good record, in quotes.
  bool has_overlong_value_ = false;
  int64_t lost_records_ = 0;
  uint64_t first_loss_offset_ = 0;
};

}  // namespace kw
