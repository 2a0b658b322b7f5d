#include "emulator/emulator.h"

#include "emulator/launch/initial_state.h"
#include "emulator/launch/scheduler.h"

namespace kw::emulator {
namespace {

std::string TextAt(const Program& program, Decoder& decoder, uint64_t address) {
  if (address >= program.image.size()) return {};
  const auto decoded = decoder.Decode(std::string_view(program.image).substr(address));
  return decoded ? std::string((*decoded)->text) : decoded.error().instruction;
}

}  // namespace

// A decoder that has grown large is dropped between launches, when nothing points into it.
Decoder& Emulator::DecoderFor(const Processor& processor) {
  constexpr size_t kMostKeptOperations = 100'000;
  const std::pair key(processor.target, processor.wave_size);
  const auto found = decoders_.find(key);
  if (found != decoders_.end() && found->second.size() > kMostKeptOperations)
    decoders_.erase(found);
  return decoders_.try_emplace(key, processor).first->second;
}

LaunchOutcome Emulator::Run(const Program& program, const Dispatch& dispatch, Memory& memory) {
  const Result<std::unique_ptr<InitialState>> initial =
      InitialState::Create(program, dispatch, memory);
  if (!initial)
    return {.faults = {Fault{.id = "cannot_launch", .message = initial.error().message}}};
  Decoder& decoder = DecoderFor((*initial)->shape().processor);
  LaunchOutcome outcome = RunGrid({.program = program,
                                   .dispatch = dispatch,
                                   .initial = **initial,
                                   .decoder = decoder,
                                   .memory = memory});
  for (Fault& fault : outcome.faults) {
    if (fault.party) fault.instruction = TextAt(program, decoder, fault.party->address);
    if (fault.other) fault.other_instruction = TextAt(program, decoder, fault.other->address);
  }
  return outcome;
}

}  // namespace kw::emulator
