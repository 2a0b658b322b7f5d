#include "isa/amd/decode_cache.h"

#include <sys/mman.h>

#include <new>

namespace kw {

// Fresh pages are zero, and cost nothing until touched, which keeps a run on one small file quick.
DecodeCache::DecodeCache() {
  void* pages = mmap(nullptr, kSlots * sizeof(void*), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  slots_.reset(static_cast<const Instruction**>(pages));
}

void DecodeCache::Unmapper::operator()(const Instruction** slots) const {
  munmap(static_cast<void*>(slots), kSlots * sizeof(void*));
}

const Instruction* DecodeCache::Add(const Instruction& instruction, bool shareable) {
  const std::scoped_lock lock(mutex_);
  const Instruction* entry = &entries_.emplace_back(instruction);
  const std::string_view code(reinterpret_cast<const char*>(entry->words.data()),
                              entry->size_bytes());
  if (shareable && !IsFull() && FirstGuess(code) <= entry->size_words) {
    for (const size_t words : {FirstGuess(code), size_t{entry->size_words}}) {
      const Probed probed = Probe(code.data(), words);
      if (probed.entry == nullptr)
        std::atomic_ref(slots_.get()[probed.slot]).store(entry, std::memory_order_release);
    }
  }
  stored_.store(entries_.size(), std::memory_order_relaxed);
  return entry;
}

}  // namespace kw
