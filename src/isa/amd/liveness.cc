// A register is live where it may hold a value that will be read. Two analyses meet here.
//
// Backwards: a read makes a register needed, and a write ends that, unless it is a merge or runs
// under a partial mask. For the latter, what is needed where lanes come back (exec_mask.h) is kept
// in a set for that depth, which only a write at that depth or a shallower one clears.
//
// Where a kernel writes 16-bit halves, this runs once for each half, and either keeps it live.
//
// Forwards: a register holds nothing until some path has written it. Without this, a register that
// is only ever merged into, as by v_writelane, would seem live from the kernel's entry.
#include "isa/amd/liveness.h"

#include <algorithm>
#include <utility>

#include "isa/amd/exec_mask.h"

namespace kw {
namespace {

// Deeper masks share the last set, which is safe.
constexpr int kMaskDepths = 4;

struct Needed {
  RegisterSet by_active_lanes;
  std::array<RegisterSet, kMaskDepths> by_lanes_off_since;

  uint64_t Word(int word) const {
    uint64_t bits = by_active_lanes[word];
    for (const RegisterSet& set : by_lanes_off_since) bits |= set[word];
    return bits;
  }
  bool operator==(const Needed&) const = default;
};

class Analysis {
 public:
  Analysis(const Code& code, const ControlFlow& flow)
      : code_(code),
        flow_(flow),
        masks_(TraceExecMask(code, flow)),
        msbs_(code.VgprMsbs()),
        written_before_(flow.blocks.size()) {}

  Liveness Run(const RegisterSet& preloaded) {
    Liveness result{.live = std::vector<RegisterCounts>(code_.size())};
    FindWritten(preloaded, result.referenced);
    FindNeeded(kLowHalf);
    if (writes_halves_) FindNeeded(kHighHalf);
    for (size_t id = 0; id < flow_.blocks.size(); ++id)
      CountBlock(static_cast<int>(id), result.live);
    return result;
  }

 private:
  // Calls `visit(operand, word, bits)` for the registers of instruction `i`.
  template <typename Visit>
  void ForRegisters(int i, const Visit& visit) const {
    for (const Operand& operand : code_[i].operands()) {
      RegisterSet::ForWords(operand.FirstUnder(msbs_[i]), operand.count,
                            [&](int word, uint64_t bits) { visit(operand, word, bits); });
    }
  }

  void FindWritten(RegisterSet inputs, RegisterSet& referenced) {
    std::vector<RegisterSet> writes(flow_.blocks.size());
    std::vector<RegisterSet> early_reads(flow_.blocks.size());
    for (size_t id = 0; id < flow_.blocks.size(); ++id) {
      for (int i = flow_.blocks[id].begin; i < flow_.blocks[id].end; ++i) {
        ForRegisters(i, [&](const Operand& operand, int word, uint64_t bits) {
          if (operand.is_read) early_reads[id][word] |= bits & ~writes[id][word];
        });
        ForRegisters(i, [&](const Operand& operand, int word, uint64_t bits) {
          if (!operand.is_written) return;
          writes[id][word] |= bits;
          writes_halves_ = writes_halves_ || operand.halves != kBothHalves;
        });
      }
      referenced |= writes[id];
      referenced |= early_reads[id];
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for (const int id : flow_.order) {
        RegisterSet after = written_before_[id];
        after |= writes[id];
        for (const int successor : flow_.blocks[id].successors) {
          const RegisterSet old = written_before_[successor];
          written_before_[successor] |= after;
          changed = changed || old != written_before_[successor];
        }
      }
    }
    for (size_t id = 0; id < flow_.blocks.size(); ++id) {
      for (int word = 0; word < RegisterSet::kWords; ++word)
        inputs[word] |= early_reads[id][word] & ~written_before_[id][word];
    }
    for (RegisterSet& written : written_before_) written |= inputs;
  }

  Needed NeededAfter(int id, uint8_t half) const {
    Needed needed;
    for (const int successor : flow_.blocks[id].successors) {
      const Needed& next = needed_before_[half - 1][successor];
      needed.by_active_lanes |= next.by_active_lanes;
      for (int depth = 0; depth < kMaskDepths; ++depth)
        needed.by_lanes_off_since[depth] |= next.by_lanes_off_since[depth];
    }
    return needed;
  }

  void StepBack(int i, uint8_t half, Needed& needed) const {
    const MaskState mask = masks_[i];
    if (mask.returning_from != MaskState::kNoLanesReturn) {
      RegisterSet& off =
          needed.by_lanes_off_since[std::min<int>(mask.returning_from, kMaskDepths - 1)];
      for (int word = 0; word < kFirstSgpr / 64; ++word) off[word] |= needed.by_active_lanes[word];
    }
    // Destinations come first, so a register that is both written and read ends up needed.
    ForRegisters(i, [&](const Operand& operand, int word, uint64_t bits) {
      if ((operand.halves & half) == 0) return;
      if (operand.is_written && !operand.is_merged) {
        needed.by_active_lanes[word] &= ~bits;
        for (int depth = static_cast<uint8_t>(mask.depth); depth < kMaskDepths; ++depth)
          needed.by_lanes_off_since[depth][word] &= ~bits;
      }
      if (operand.is_read) needed.by_active_lanes[word] |= bits;
    });
  }

  void FindNeeded(uint8_t half) {
    std::vector<Needed>& before = needed_before_[half - 1];
    before.resize(flow_.blocks.size());
    std::vector<bool> stale(flow_.blocks.size(), true);
    for (bool changed = true; std::exchange(changed, false);) {
      for (auto next = flow_.order.rbegin(); next != flow_.order.rend(); ++next) {
        const int id = *next;
        if (!stale[id]) continue;
        stale[id] = false;
        Needed needed = NeededAfter(id, half);
        for (int i = flow_.blocks[id].end - 1; i >= flow_.blocks[id].begin; --i)
          StepBack(i, half, needed);
        if (needed == before[id]) continue;
        before[id] = needed;
        for (const int predecessor : flow_.blocks[id].predecessors) stale[predecessor] = true;
        changed = true;
      }
    }
  }

  // Keeps the counts up to date word by word, because recounting at each instruction is slow.
  void CountBlock(int id, std::vector<RegisterCounts>& live) {
    const Block& block = flow_.blocks[id];
    RegisterSet written = written_before_[id];
    first_writes_.clear();
    for (int i = block.begin; i < block.end; ++i) {
      ForRegisters(i, [&](const Operand& operand, int word, uint64_t bits) {
        if (!operand.is_written || (bits & ~written[word]) == 0) return;
        first_writes_.push_back({i, word, bits & ~written[word]});
        written[word] |= bits;
      });
    }

    Needed low = NeededAfter(id, kLowHalf);
    Needed high = writes_halves_ ? NeededAfter(id, kHighHalf) : Needed();
    const auto alive_in = [&](int word) {
      return (low.Word(word) | (writes_halves_ ? high.Word(word) : 0)) & written[word];
    };
    RegisterSet alive;
    for (int word = 0; word < RegisterSet::kWords; ++word) alive[word] = alive_in(word);
    RegisterCounts counts = alive.Count();
    const auto update = [&](int word, uint64_t bits) {
      RegisterSet::Tally(word, bits & ~alive[word], 1, counts);
      RegisterSet::Tally(word, alive[word] & ~bits, -1, counts);
      alive[word] = bits;
    };
    for (int i = block.end - 1; i >= block.begin; --i) {
      ForRegisters(i, [&](const Operand& operand, int word, uint64_t bits) {
        if (operand.is_written) update(word, alive[word] | bits);
      });
      const RegisterCounts after = counts;
      StepBack(i, kLowHalf, low);
      if (writes_halves_) StepBack(i, kHighHalf, high);
      for (; !first_writes_.empty() && first_writes_.back().instruction == i;
           first_writes_.pop_back()) {
        written[first_writes_.back().word] &= ~first_writes_.back().bits;
      }
      ForRegisters(i, [&](const Operand&, int word, uint64_t) { update(word, alive_in(word)); });
      live[i] = {std::max(after.vgprs, counts.vgprs), std::max(after.agprs, counts.agprs),
                 std::max(after.sgprs, counts.sgprs)};
    }
  }

  struct FirstWrite {
    int instruction;
    int word;
    uint64_t bits;
  };

  const Code& code_;
  const ControlFlow& flow_;
  std::vector<MaskState> masks_;
  std::vector<uint8_t> msbs_;
  std::vector<RegisterSet> written_before_;
  std::array<std::vector<Needed>, 2> needed_before_;  // By half, then by block.
  bool writes_halves_ = false;
  std::vector<FirstWrite> first_writes_;
};

}  // namespace

Liveness AnalyzeLiveness(const Code& code, const ControlFlow& flow, const RegisterSet& preloaded) {
  return Analysis(code, flow).Run(preloaded);
}

}  // namespace kw
