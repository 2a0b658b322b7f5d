#include "emulator/checks/race_replay.h"

#include <algorithm>
#include <unordered_set>

#include "emulator/state/addresses.h"
#include "support/hash.h"

namespace kw::emulator {
namespace {

constexpr int kMostSteps = 5000;

// Unoptimised code takes some tens to get from a load to its test.
constexpr int kMostStepsToTest = 200;

// A wave that spins has settled after so many repeats, and comparing whole waves is slow.
constexpr int kMostComparedRepeats = 16;

template <typename T>
void AppendBytes(std::span<const T> items, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

void MarkResults(const Operation& operation, bool is_marked, std::bitset<kSlots>& registers) {
  for (const RegisterUse& use : operation.uses()) {
    if (!use.is_written || (use.is_merged && !is_marked)) continue;
    for (int i = 0; i < use.count; ++i) registers[use.slot + i] = is_marked;
  }
}

bool WritesScc(const Operation& operation) {
  return std::ranges::any_of(
      operation.uses(), [](const RegisterUse& use) { return use.is_written && use.slot == kScc; });
}

// Most scalar instructions set SCC, so it is a test only once something chooses by it.
bool ChoosesByScc(const Operation& operation) {
  return operation.mnemonic.starts_with("s_cbranch_scc") ||
         operation.mnemonic.starts_with("s_cselect");
}

// Which registers and words of scratch depend on the polled value.
class PolledValue {
 public:
  explicit PolledValue(const std::bitset<kSlots>& loaded) : registers_(loaded) {}

  bool IsIn(int slot) const { return registers_[slot]; }

  bool Reaches(const Wave& wave, const Operation& operation) const {
    for (const RegisterUse& use : operation.uses()) {
      for (int i = 0; use.is_read && i < use.count; ++i) {
        if (registers_[use.slot + i]) return true;
      }
    }
    const LaneRanges* scratch = ScratchPart(wave);
    return scratch != nullptr && scratch->reads && scratch_.contains(WordOf(*scratch));
  }

  void Pass(const Wave& wave, const Operation& operation, bool depends) {
    MarkResults(operation, depends, registers_);
    const LaneRanges* scratch = ScratchPart(wave);
    if (scratch != nullptr && scratch->writes && depends) scratch_.insert(WordOf(*scratch));
  }

  void Forget() {
    registers_.reset();
    scratch_.clear();
  }

 private:
  static const LaneRanges* ScratchPart(const Wave& wave) {
    for (const LaneRanges& ranges : wave.access.parts()) {
      if (ranges.space == Space::kScratch && ranges.lanes != 0) return &ranges;
    }
    return nullptr;
  }

  static uint64_t WordOf(const LaneRanges& ranges) {
    return ranges.addresses[std::countr_zero(ranges.lanes)] / sizeof(uint32_t);
  }

  std::bitset<kSlots> registers_;
  std::unordered_set<uint64_t> scratch_;
};

class PollReplay {
 public:
  PollReplay(const WorkgroupShape& shape, const SavedPoll& saved, bool inverts_tests)
      : shape_(shape),
        saved_(saved),
        inverts_tests_(inverts_tests),
        lds_(saved.wave->lds.begin(), saved.wave->lds.end()),
        value_(saved.loaded) {
    wave_.pc = saved.pc;
    wave_.mode = saved.mode;
    wave_.scalars = saved.scalars;
    std::copy_n(saved.vectors.data(), shape.vgprs, &wave_.Vector(kVgpr0));
    std::copy_n(saved.vectors.data() + shape.vgprs, shape.agprs, &wave_.Vector(kAgpr0));
    wave_.scratch = saved.scratch;
    wave_.scratch_bytes = saved.wave->scratch_bytes;
    wave_.lane_count = saved.wave->lane_count;
    wave_.index = saved.wave->index;
    wave_.memory = saved.wave->memory;
    wave_.writes = &writes_;
    wave_.lds = lds_;
    std::ranges::copy(saved.polled, lds_.begin() + saved.start);
  }

  PollOutcome Run(Decoder& decoder) {
    while (wave_.instructions < (outcome_.is_tested ? kMostSteps : kMostStepsToTest)) {
      const std::optional<Operation> operation = Fetch(decoder);
      if (!operation) break;
      if (operation->barrier == BarrierRole::kNone) Execute(*operation);
      outcome_.leaves =
          operation->barrier != BarrierRole::kNone || wave_.state != Wave::State::kRunning;
      if (outcome_.leaves || outcome_.spins) break;
    }
    return outcome_;
  }

 private:
  std::optional<Operation> Fetch(Decoder& decoder) const {
    const uint64_t address = kCodeBase + wave_.pc;
    const Memory::Buffer* code = wave_.memory->Find(address);
    if (code == nullptr || !IsInRegion(address, kCodeBase) || wave_.skips_vectors)
      return std::nullopt;
    const std::string_view bytes(code->bytes.data(), code->bytes.size());
    const auto decoded = decoder.Decode(bytes.substr(address - code->address));
    if (!decoded) return std::nullopt;
    const Operation& operation = **decoded;
    if (operation.relative_arguments != 0 || (wave_.is_indexing && operation.unit == Unit::kVector))
      return WithIndexedRegisters(operation, wave_.scalars[kM0]);
    return operation;
  }

  void Execute(const Operation& operation) {
    wave_.access.count = 0;
    if (operation.accesses_memory()) operation.behavior->Locate(wave_, operation);
    if (wave_.state != Wave::State::kRunning) return;
    if (ChoosesByScc(operation) && value_.IsIn(kScc)) {
      NoteTest(scalar_question_);
      if (inverts_tests_) wave_.set_scc(!wave_.scc());
    }
    const bool depends = value_.Reaches(wave_, operation);
    const bool is_vector_test = depends && operation.mnemonic.starts_with("v_cmp");
    if (is_vector_test) NoteTest(QuestionOf(operation));
    if (depends && WritesScc(operation)) scalar_question_ = QuestionOf(operation);
    value_.Pass(wave_, operation, (depends && !is_vector_test) || LoadsPolledBytes());
    has_slept_ |= operation.is_sleep;

    const LaneMask active = wave_.exec();
    wave_.pc += operation.size_bytes;
    ++wave_.instructions;
    operation.behavior->Run(wave_, operation);
    if (!is_vector_test || !inverts_tests_) return;
    for (const RegisterUse& use : operation.uses()) {
      if (use.is_written && !IsVectorSlot(use.slot))
        wave_.SetMask(use.slot, wave_.Mask(use.slot) ^ active);
    }
  }

  bool LoadsPolledBytes() const {
    return std::ranges::any_of(wave_.access.parts(), [&](const LaneRanges& ranges) {
      if (ranges.space != Space::kLds || !ranges.reads || ranges.lanes == 0) return false;
      const uint64_t address = ranges.addresses[std::countr_zero(ranges.lanes)];
      return address - saved_.start < saved_.polled.size();
    });
  }

  // The instruction's address and what it is about to read.
  std::string QuestionOf(const Operation& operation) const {
    std::vector<uint32_t> words{U32(wave_.pc)};
    for (const RegisterUse& use : operation.uses()) {
      for (int slot = use.slot; use.is_read && slot < use.slot + use.count; ++slot) {
        if (IsVectorSlot(slot))
          ForEachLane(wave_.exec(), [&](int lane) { words.push_back(wave_.Vector(slot)[lane]); });
        else
          words.push_back(wave_.scalars[slot]);
      }
    }
    std::string question;
    AppendBytes<uint32_t>(words, question);
    return question;
  }

  void NoteTest(const std::string& question) {
    value_.Forget();
    outcome_.is_tested = true;
    if (questions_.insert(question).second) {
      has_slept_ = false;
      return;
    }
    ++outcome_.repeats;
    if (outcome_.repeats > kMostComparedRepeats) return;
    std::string state = question;
    AppendBytes<uint32_t>(wave_.scalars, state);
    AppendBytes<Lanes>({&wave_.Vector(kVgpr0), static_cast<size_t>(shape_.vgprs)}, state);
    AppendBytes<char>(wave_.scratch, state);
    outcome_.spins = has_slept_ || !states_.insert(Hash128(state)).second;
  }

  const WorkgroupShape& shape_;
  const SavedPoll& saved_;
  bool inverts_tests_;

  Wave wave_{};
  std::vector<char> lds_;
  WriteLog writes_;  // It is never committed.

  PolledValue value_;
  std::string scalar_question_;  // Of the instruction that set SCC from the value.
  std::unordered_set<std::string> questions_;
  std::unordered_set<std::string> states_;  // A hash of the wave at each repeat.
  bool has_slept_ = false;                  // Since the latest new question.
  PollOutcome outcome_;
};

}  // namespace

void SavedPoll::Save(const WorkgroupShape& shape, const Step& step, const LdsFootprint& footprint) {
  wave = &step.wave;
  pc = wave->pc;
  mode = wave->mode;
  scalars = wave->scalars;
  const Lanes* vgprs = &wave->Vector(kVgpr0);
  const Lanes* agprs = &wave->Vector(kAgpr0);
  vectors.assign(vgprs, vgprs + shape.vgprs);
  vectors.insert(vectors.end(), agprs, agprs + shape.agprs);
  scratch = wave->scratch;
  loaded.reset();
  MarkResults(step.operation, /*is_marked=*/true, loaded);
  start = footprint.start;
  polled.assign(wave->lds.begin() + footprint.start, wave->lds.begin() + footprint.end);
}

PollOutcome PollReplayer::Run(const SavedPoll& saved, bool inverts_tests) {
  // A wave is too large for the stack.
  return std::make_unique<PollReplay>(shape_, saved, inverts_tests)->Run(decoder_);
}

}  // namespace kw::emulator
