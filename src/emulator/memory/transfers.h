// The second step of a memory instruction: moving the data of the access that `wave.access` holds.
#pragma once

#include "emulator/memory/access_form.h"

namespace kw::emulator {

void RunLoad(Wave& wave, const Operation& operation, const AccessForm& form);
void RunStore(Wave& wave, const Operation& operation, const AccessForm& form);
void RunAtomic(Wave& wave, const Operation& operation, const AccessForm& form);
void RunLoadToLds(Wave& wave, const Operation& operation, const AccessForm& form);
void RunTransposedLoad(Wave& wave, const Operation& operation, const AccessForm& form);

// ds_read2, ds_write2 and ds_wrxchg2.
void RunPair(Wave& wave, const Operation& operation, const AccessForm& form);

// ds_append and ds_consume.
void RunCounter(Wave& wave, const Operation& operation, const AccessForm& form);

}  // namespace kw::emulator
