// What a launch finds wrong.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/finding.h"
#include "model/findings/registry.h"

namespace kw::emulator {

// Along x, y and z.
using Triple = std::array<int64_t, 3>;

// An instruction, as one wave ran it.
struct Party {
  uint64_t address = 0;  // In the code object, as llvm-objdump shows it.
  int wave = 0;          // In its workgroup.
};

struct Fault {
  FindingId id;
  Severity severity = Severity::kError;
  std::string message;     // A clause in lower case, with no full stop.
  std::string suggestion;  // Whole sentences, or nothing.

  // Where it first happened. Empty for a fault of the whole launch.
  std::optional<Party> party;
  std::optional<int> lane;
  Triple workgroup{};
  std::string instruction;  // That of `party`.

  // The load that is not awaited, the other side of a race, or where a value came from.
  std::optional<Party> other;
  std::string other_instruction;

  int64_t count = 1;  // How often waves met it.
};

// Keeps one fault of each kind at each instruction, the first of the most severe, and counts the
// rest.
class FaultLog {
 public:
  // `describe` fills in the Fault that it is given. It is not called once there is an error.
  void Add(FindingId id, Party party, const auto& describe) {
    Fault* known = Find(id, party.address);
    if (known != nullptr && known->severity == Severity::kError) {
      ++known->count;
      return;
    }
    Fault fault{.id = id, .party = party, .workgroup = workgroup_};
    describe(fault);
    if (known != nullptr)
      Merge(std::move(fault), *known);
    else
      Keep(std::move(fault));
  }

  // Moves in those of `later`, which is left empty.
  void Absorb(FaultLog& later);

  void set_workgroup(const Triple& position) { workgroup_ = position; }
  std::vector<Fault>& faults() { return faults_; }  // In the order in which they were met.

 private:
  Fault* Find(FindingId id, uint64_t address);
  void Keep(Fault fault);
  static void Merge(Fault later, Fault& known);

  Triple workgroup_{};
  std::vector<Fault> faults_;
  std::unordered_multimap<uint64_t, size_t> by_address_;
};

}  // namespace kw::emulator
