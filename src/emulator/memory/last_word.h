// The last word of a buffer or of LDS, where its size is no multiple of 4.
//
// Hardware has no atomics on 8 or 16 bits, so compilers widen one to the aligned word around it: a
// load and a compare-and-swap, or a packed add with zero in the other half. On the last of three
// halves, that word ends two bytes past the buffer. A GPU's allocations are whole words, so it does
// no harm as long as those bytes stay as they are and decide nothing.
//
// Such a lane is clipped to the buffer, and is not stray. It loads zeros for the rest, which
// checks/uninitialized_check.cc reports if they reach a result.
#pragma once

#include "emulator/memory/access_form.h"
#include "emulator/state/write_log.h"

namespace kw::emulator {

// Clips the stray lanes of `ranges` that load such a word, or update only its bytes in the buffer.
void AdmitLastWords(const Wave& wave, const Operation& operation, const AccessForm& form,
                    LaneRanges& ranges);

// Runs an atomic on a lane that was admitted, and returns what memory held.
uint64_t UpdateLastWord(Wave& wave, const LaneRanges& ranges, int lane, AtomicUpdate update);

}  // namespace kw::emulator
