#include "emulator/checks/uninitialized_reports.h"

#include <algorithm>

#include "support/format.h"

namespace kw::emulator {
namespace {

// Waves take short turns, so the others have run about as many by then.
constexpr int64_t kMostHeldInstructions = 50'000;

std::string PlaceOf(const FirstRead& origin) {
  if (origin.kind == FirstRead::Kind::kLds) return Format("byte {} of LDS", origin.place);
  if (origin.kind == FirstRead::Kind::kScratch) return Format("byte {} of scratch", origin.place);
  return SlotName(static_cast<int>(origin.place));
}

std::string_view WhatItDecides(Consequence::Kind kind) {
  switch (kind) {
    case Consequence::Kind::kStoredValue:
    case Consequence::Kind::kStoredPadding:
      return "what is stored to global memory";
    case Consequence::Kind::kAddress:
      return "an address";
    case Consequence::Kind::kStoringLanes:
      return "which lanes store";
    case Consequence::Kind::kBranch:
      break;
  }
  return "a branch";
}

std::string_view SuggestionFor(const FirstRead& origin) {
  if (origin.kind == FirstRead::Kind::kLds) {
    return "LDS starts with whatever an earlier workgroup left in it. Write every element that is "
           "read, also in a partial tile, with a barrier in between.";
  }
  if (origin.kind == FirstRead::Kind::kScratch)
    return "Give the local variable or array a value on every path that leads here.";
  if (IsVectorSlot(static_cast<int>(origin.place))) {
    return "Give the variable or register a value on every path that leads here. A write leaves "
           "out the lanes that EXEC disables.";
  }
  return "Give the variable or register a value on every path that leads here. An SGPR starts with "
         "a value only if the kernel descriptor asks for one.";
}

}  // namespace

void UninitializedReports::StartWorkgroup() {
  standings_.clear();
  doubtful_reads_.clear();
  held_.clear();
  due_ = INT64_MAX;
}

void UninitializedReports::NoteLdsRead(const FirstRead& origin) {
  standings_.resize(shape_.lds_bytes, Standing::kUnread);
  if (shape_.waves == 1 || standings_[origin.place] != Standing::kUnread) return;
  standings_[origin.place] = Standing::kInDoubt;
  doubtful_reads_.push_back(origin);
}

FirstRead UninitializedReports::NoteOverrun(const Step& step, const Memory::Buffer* buffer,
                                            int lane) {
  const size_t number = std::ranges::find(overrun_buffers_, buffer) - overrun_buffers_.begin();
  if (number == overrun_buffers_.size()) overrun_buffers_.push_back(buffer);
  return {.address = U32(step.address),
          .place = U32(number),
          .wave = static_cast<uint8_t>(step.wave.index),
          .lane = static_cast<uint8_t>(lane),
          .kind = FirstRead::Kind::kBeyondBuffer};
}

void UninitializedReports::Add(const FirstRead& origin, const Step& reached,
                               Consequence::Kind kind) {
  const Report report{.origin = origin, .reached = reached.party(), .kind = kind};
  if (origin.kind != FirstRead::Kind::kLds || standings_[origin.place] != Standing::kInDoubt)
    return Log(report);
  if (held_.empty()) due_ = reached.wave.instructions + kMostHeldInstructions;
  held_.push_back(report);
}

void UninitializedReports::Settle() {
  for (const FirstRead& read : doubtful_reads_) {
    const bool is_raced = lds_.WasStoredByAnother(read.place, read.wave);
    standings_[read.place] = is_raced ? Standing::kRaced : Standing::kUnread;
  }
  doubtful_reads_.clear();
  for (const Report& report : held_) Log(report);
  held_.clear();
  due_ = INT64_MAX;
}

void UninitializedReports::Log(const Report& report) {
  const FirstRead& origin = report.origin;
  if (origin.kind == FirstRead::Kind::kLds && standings_[origin.place] == Standing::kRaced) return;
  const Party reader{.address = origin.address, .wave = origin.wave};
  const bool is_overrun = origin.kind == FirstRead::Kind::kBeyondBuffer;
  const FindingId id = is_overrun ? FindingId("out_of_bounds") : FindingId("uninitialized_read");
  faults_.Add(id, reader, [&](Fault& fault) { Describe(report, fault); });
}

void UninitializedReports::Describe(const Report& report, Fault& fault) const {
  const FirstRead& origin = report.origin;
  if (report.reached.address != origin.address) fault.other = report.reached;
  if (origin.kind == FirstRead::Kind::kBeyondBuffer) {
    const Memory::Buffer* buffer = overrun_buffers_[origin.place];
    const std::string name = buffer != nullptr ? buffer->name : "LDS";
    const size_t size = buffer != nullptr ? buffer->bytes.size() : shape_.lds_bytes;
    fault.message = Format("it reads past the end of {}, which has {} bytes, and that decides {}",
                           name, size, WhatItDecides(report.kind));
    fault.suggestion = "Check that the buffer has as many elements as the kernel reads.";
    return;
  }
  const bool is_scalar =
      origin.kind == FirstRead::Kind::kRegister && !IsVectorSlot(static_cast<int>(origin.place));
  if (!is_scalar) fault.lane = origin.lane;
  if (report.kind == Consequence::Kind::kStoredPadding) {
    fault.severity = Severity::kWarning;
    fault.message = Format(
        "it reads {}, which nothing has written, and that is copied to global memory beside "
        "written bytes, as a struct's padding would be",
        PlaceOf(origin));
    fault.suggestion = "Padding does no harm. If it is a field, give it a value.";
    return;
  }
  fault.message = Format("it reads {}, which nothing has written, and that decides {}",
                         PlaceOf(origin), WhatItDecides(report.kind));
  fault.suggestion = SuggestionFor(origin);
}

}  // namespace kw::emulator
