// Kernels repeat themselves: in a large collection, about one encoding in fifty is new. This table
// lets all threads share what any of them decoded. Reads take no lock, and entries never change.
//
// An instruction's length is unknown until it is decoded, so a lookup starts from the words that it
// must at least have. If the entry there turns out longer, a second lookup uses that length.
// So s_mov_b32 s0, 1000 is stored under its first word, if that slot is free, and under both words.
// A lookup of s_mov_b32 s0, 2000 finds it by the first, learns that there are two, and tries those.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <string_view>

#include "isa/amd/instruction.h"

namespace kw {

class DecodeCache {
 public:
  DecodeCache();

  // The entry for the instruction that `code` starts with, or null. `code` holds at least a word.
  const Instruction* Find(std::string_view code) const {
    size_t words = FirstGuess(code);
    while (4 * words <= code.size()) {
      const Instruction* entry = Probe(code.data(), words).entry;
      if (entry == nullptr || entry->size_words == words) return entry;
      words = entry->size_words;
    }
    return nullptr;
  }

  // Starts fetching what Find would read first, and returns a guess at the instruction's bytes.
  size_t Prefetch(std::string_view code) const {
    const size_t words = FirstGuess(code);
    if (4 * words <= code.size())
      __builtin_prefetch(static_cast<const void*>(&slots_.get()[HomeSlot(code.data(), words)]));
    return 4 * words;
  }

  // Stores a copy that lives as long as the cache. Find returns it later if `shareable`.
  const Instruction* Add(const Instruction& instruction, bool shareable);

  // A full cache still stores, but finds nothing new. Its users should move to a fresh one.
  bool IsFull() const { return stored_.load(std::memory_order_relaxed) >= kCapacity; }

 private:
  static constexpr int kSlotBits = 19;
  static constexpr size_t kSlots = size_t{1} << kSlotBits;
  static constexpr size_t kCapacity = kSlots * 3 / 8;  // An entry takes one slot, and a few two.

  struct Probed {
    size_t slot;
    const Instruction* entry;  // Null if the slot is free.
  };
  struct Unmapper {
    void operator()(const Instruction** slots) const;
  };

  static uint32_t WordAt(const char* code, size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, code + (4 * index), sizeof(word));
    return word;
  }

  // Encodings that start with two set bits have at least two words, but for a few graphics ones,
  // which are simply never found.
  static size_t FirstGuess(std::string_view code) {
    return WordAt(code.data(), 0) >> 30 == 3 ? 2 : 1;
  }

  // Fibonacci hashing: the top bits of a product with 2^64 over the golden ratio.
  static size_t HomeSlot(const char* code, size_t words) {
    constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;
    for (size_t i = 0; i < words; ++i) hash = ((hash >> 29) ^ hash ^ WordAt(code, i)) * kMultiplier;
    return hash >> (64 - kSlotBits);
  }

  // The first entry that starts with these words, or else the free slot where one belongs.
  Probed Probe(const char* code, size_t words) const {
    for (size_t slot = HomeSlot(code, words);; slot = (slot + 1) % kSlots) {
      const Instruction* entry =
          std::atomic_ref(slots_.get()[slot]).load(std::memory_order_acquire);
      if (entry == nullptr) return {slot, nullptr};
      size_t equal = 0;
      while (equal < words && entry->words[equal] == WordAt(code, equal)) ++equal;
      if (equal == words && entry->size_words >= words) return {slot, entry};
    }
  }

  std::unique_ptr<const Instruction*, Unmapper> slots_;
  std::atomic<size_t> stored_ = 0;
  std::mutex mutex_;
  std::deque<Instruction> entries_;
};

}  // namespace kw
