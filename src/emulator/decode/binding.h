// Giving a statement its meaning.
#pragma once

#include "emulator/decode/operation.h"
#include "emulator/decode/statement.h"

namespace kw::emulator {

// Each returns false if the statement is none of its own, or is not emulated. Otherwise it has
// taken the modifiers that it understands, and has set the operation's behavior, unit, arguments
// and uses.
bool BindScalar(const Processor& processor, Statement& statement, Operation& operation);
bool BindVector(const Processor& processor, Statement& statement, Operation& operation);
bool BindMemory(const Processor& processor, Statement& statement, Operation& operation);
bool BindMatrix(const Processor& processor, Statement& statement, Operation& operation);

// "v_dual_mul_f32 ... :: v_dual_add_f32 ..."
bool BindDualIssue(const Processor& processor, Statement& first, Statement& second,
                   Operation& operation);

}  // namespace kw::emulator
