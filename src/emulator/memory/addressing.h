// The first step of a memory instruction: where each lane reaches. Each of the Locate functions
// fills in `wave.access`.
#pragma once

#include "emulator/memory/access_form.h"

namespace kw::emulator {

void LocateScalar(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateScalarBuffer(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateBuffer(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateGlobal(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateFlat(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateScratch(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateLds(Wave& wave, const Operation& operation, const AccessForm& form);

// The addtid forms, whose lanes reach consecutive words.
void LocateGlobalByLane(Wave& wave, const Operation& operation, const AccessForm& form);
void LocateLdsByLane(Wave& wave, const Operation& operation, const AccessForm& form);

// ds_append and ds_consume, which reach one word for the whole wave.
void LocateLdsCounter(Wave& wave, const Operation& operation, const AccessForm& form);

// Adds the part that a load to LDS writes, after the one that it reads.
void LocateLdsTarget(Wave& wave, const AccessForm& form);

// Starts the next part of `wave.access`. Its addresses are yet to be set.
LaneRanges& AddPart(Wave& wave, const AccessForm& form, Space space, LaneMask lanes);

// Sets `stray` and `buffer`, once all else is set.
void FindStrays(const Wave& wave, LaneRanges& ranges);

// Sets each lane's address to `base` plus a sum that wraps at 32 bits: that of `offset` and of the
// lane's value of `lane_offsets`, unless that is `off`.
void SetAddresses(const Wave& wave, uint64_t base, const Argument& lane_offsets, uint32_t offset,
                  LaneRanges& ranges);

// Like FindStrays for a scalar access, whose one address is set.
void FindScalarStray(const Wave& wave, LaneRanges& ranges);

// The sum of a scalar access's two offsets.
uint64_t ScalarOffset(const Wave& wave, const Operation& operation, const AccessForm& form);

// The lowest bits of a scalar address are ignored: on gfx9 those of the whole sum, and on later
// generations those of each of its terms.
inline uint64_t AlignScalarAddress(uint64_t address, const AccessForm& form) {
  return address & ~uint64_t{std::min<uint32_t>(form.bytes, kBytesInWord) - 1};
}

}  // namespace kw::emulator
