// Tells when a wave waits for another workgroup: it keeps looking at one place, with one
// instruction, and finding the same value.
//
// The loop may look at other places in between, as one that scans a thousand flags does, while a
// wave that streams through memory never looks twice. So looks are not all remembered. One is the
// mark, and it is replaced if it does not come again within a span that doubles each time. That is
// Brent's way to find a cycle. Of the looks X A B A B A B, X is the mark until it lapses after A B.
// The next A takes its place, and each later A repeats that.
#pragma once

#include <cstdint>

namespace kw::emulator {

// An access that needs the latest memory, by its first lane.
struct Look {
  bool operator==(const Look&) const = default;

  uint64_t instruction = UINT64_MAX;
  uint64_t address = 0;
  uint64_t value = 0;
};

class PollDetector {
 public:
  // A compare-and-swap may fail twice and still be getting somewhere.
  bool is_polling() const { return repeats_ >= 2; }
  bool Repeats(const Look& look) const { return look == mark_; }

  void Note(const Look& look) {
    const bool repeats = Repeats(look);
    if (repeats || looks_since_mark_ >= span_) {
      repeats_ = repeats ? repeats_ + 1 : 0;
      // The next mark is an odd number of looks on, so that marks do not keep falling on the same
      // one of a loop's two looks, whose value may change each time.
      span_ = (2 * looks_since_mark_) + 2;
      mark_ = look;
      looks_since_mark_ = 0;
      return;
    }
    ++looks_since_mark_;
    const bool has_news = look.instruction == mark_.instruction && look.address == mark_.address;
    if (!has_news) return;
    mark_.value = look.value;
    repeats_ = 0;
  }

 private:
  Look mark_;
  int64_t repeats_ = 0;
  int64_t looks_since_mark_ = 0;
  int64_t span_ = 0;
};

}  // namespace kw::emulator
