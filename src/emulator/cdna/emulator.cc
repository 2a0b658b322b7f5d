// Workgroups run one after another. Within one, each wave runs alone until it reaches a barrier or
// ends, and when all have, they pass the barrier together. That is one of many orders that a GPU
// might choose, so the checks are made not to depend on it: see wait_check.h and shared_memory.h.
#include "emulator/cdna/emulator.h"

#include <deque>

#include "emulator/cdna/initial_state.h"
#include "emulator/cdna/wave.h"
#include "support/arithmetic.h"

namespace kw::cdna {
namespace {

class Launch {
 public:
  Launch(Decoder& decoder, const Program& program, const Dispatch& dispatch,
         const InitialState& initial, Memory& memory)
      : decoder_(decoder), program_(program), dispatch_(dispatch), initial_(initial) {
    for (int64_t i = 0; i < DivideCeil(dispatch.workgroup_size, kLanes); ++i)
      waves_.emplace_back(*program.target->family, memory, shared_, program.image);
  }

  std::optional<Fault> RunWorkgroup(const GridPosition& position) {
    shared_.Reset(initial_.lds_bytes(), waves_.size());
    for (size_t i = 0; i < waves_.size(); ++i) initial_.Start(waves_[i], i, position);
    std::vector<int64_t> instructions_left(waves_.size(), dispatch_.most_instructions);
    bool is_running = true;
    while (is_running) {
      for (Wave& wave : waves_) {
        if (std::optional<Fault> fault = RunToBarrier(wave, instructions_left[wave.index]))
          return fault;
      }
      is_running = PassBarrier();
    }
    return std::nullopt;
  }

 private:
  // Returns whether any wave goes on. One that has ended no longer counts at barriers.
  bool PassBarrier() {
    bool is_running = false;
    for (Wave& wave : waves_) {
      if (wave.state == Wave::State::kEnded) {
        wave.waits.WaitForAll();
      } else {
        wave.state = Wave::State::kRunning;
        is_running = true;
      }
      shared_.Settle(wave.index, wave.DoneInLds());
    }
    return is_running;
  }

  std::optional<Fault> RunToBarrier(Wave& wave, int64_t& instructions_left) {
    while (wave.state == Wave::State::kRunning) {
      const uint64_t word = (wave.pc - initial_.entry_address()) / 4;
      const Operation* operation = word < by_word_.size() ? by_word_[word] : nullptr;
      if (operation == nullptr) {
        const auto decoded = decoder_.Decode(program_.image, wave.pc);
        if (!decoded) return decoded.error();
        operation = *decoded;
        Remember(word, operation);
      }
      if (instructions_left <= 0) return EndlessLoop(wave, *operation);
      --instructions_left;
      wave.Step(*operation);
    }
    if (wave.state == Wave::State::kFaulted) return wave.fault;
    return std::nullopt;
  }

  // Code before the entry, or far after it, is looked up by its encoding each time.
  void Remember(uint64_t word, const Operation* operation) {
    constexpr uint64_t kMostWords = 1 << 20;
    if (word >= kMostWords) return;
    if (word >= by_word_.size()) by_word_.resize(word + 1);
    by_word_[word] = operation;
  }

  Fault EndlessLoop(const Wave& wave, const Operation& operation) const {
    return {.id = "endless_loop",
            .message = Format("a wave has not ended after {} instructions",
                              Grouped(dispatch_.most_instructions)),
            .address = wave.pc,
            .instruction = operation.text};
  }

  Decoder& decoder_;
  const Program& program_;
  const Dispatch& dispatch_;
  const InitialState& initial_;
  SharedMemory shared_;
  std::deque<Wave> waves_;
  std::vector<const Operation*> by_word_;  // From the kernel's entry.
};

}  // namespace

// A decoder that has grown large is dropped between launches, when nothing points into it.
Decoder& Emulator::DecoderFor(const AmdTarget& target) {
  constexpr size_t kMostKeptOperations = 100'000;
  const auto found = decoders_.find(&target);
  if (found != decoders_.end() && found->second.size() > kMostKeptOperations)
    decoders_.erase(found);
  return decoders_.try_emplace(&target, target).first->second;
}

std::optional<Fault> Emulator::Run(const Program& program, const Dispatch& dispatch,
                                   Memory& memory) {
  const Result<InitialState> initial = InitialState::Create(program, dispatch, memory);
  if (!initial) return Fault{.id = "cannot_launch", .message = initial.error().message};
  Launch launch(DecoderFor(*program.target), program, dispatch, *initial, memory);
  for (int64_t z = 0; z < dispatch.grid[2]; ++z) {
    for (int64_t y = 0; y < dispatch.grid[1]; ++y) {
      for (int64_t x = 0; x < dispatch.grid[0]; ++x) {
        if (std::optional<Fault> fault = launch.RunWorkgroup({x, y, z})) return fault;
      }
    }
  }
  return std::nullopt;
}

}  // namespace kw::cdna
