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

// On CDNA, a0 is also the VGPR at the kernel's accum_offset, and so on. The two files are kept
// apart here, which gives the same result unless a kernel calls one register by both names.
std::optional<Fault> SharedRegister(const LaunchContext& launch, const LaunchOutcome& outcome) {
  const WorkgroupShape& shape = launch.initial.shape();
  const int first_agpr = launch.initial.first_agpr();
  if (shape.agprs == 0 || first_agpr >= shape.vgprs) return std::nullopt;
  std::bitset<kSlots> named;
  for (const InstructionTally& ran : outcome.tallies) {
    const Operation* operation =
        launch.decoder.Decode(std::string_view(launch.program.image).substr(ran.address)).value();
    for (const RegisterUse& use : operation->uses()) {
      for (int i = 0; i < use.count; ++i) named.set(use.slot + i);
    }
  }
  for (int vgpr = first_agpr; vgpr < shape.vgprs; ++vgpr) {
    const int agpr = vgpr - first_agpr;
    if (!named[kVgpr0 + vgpr] || !named[kAgpr0 + agpr]) continue;
    return Fault{.id = "unknown_instruction",
                 .message = Format("it uses both v{} and a{}, which its accum_offset of {} makes "
                                   "one register, and that is not emulated",
                                   vgpr, agpr, first_agpr)};
  }
  return std::nullopt;
}

}  // namespace

// A decoder that has grown large is dropped between launches, when nothing points into it.
Decoder& Emulator::DecoderFor(const Processor& processor) {
  constexpr size_t kMostKeptOperations = 100'000;
  const std::tuple key(processor.target, processor.wave_size, processor.is_ecc_off);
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
  const LaunchContext launch{.program = program,
                             .dispatch = dispatch,
                             .initial = **initial,
                             .decoder = decoder,
                             .memory = memory};
  LaunchOutcome outcome = RunGrid(launch);
  if (std::optional<Fault> shared = SharedRegister(launch, outcome)) {
    // Nothing that it computed or found can be trusted.
    outcome.completed = false;
    outcome.faults = {std::move(*shared)};
  }
  for (Fault& fault : outcome.faults) {
    if (fault.party) fault.instruction = TextAt(program, decoder, fault.party->address);
    if (fault.other) fault.other_instruction = TextAt(program, decoder, fault.other->address);
  }
  return outcome;
}

}  // namespace kw::emulator
