// What the readers of compiled kernels work out alike, whatever the vendor and the format.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/kernel.h"

namespace kw {

// Sets the launch bound, and the workgroup size that follows from either argument.
void SetLaunchBounds(Kernel& kernel, Count required, Count maximum);

// A record for a function that `caller` reaches, with what the two have in common.
std::shared_ptr<Kernel> NewFunctionRecord(std::string_view name, const Kernel& caller);

// For figures that miss part of what a kernel calls: a count of 0 becomes unknown, and any other
// stays as a lower bound.
void ForgetIfZero(std::initializer_list<Count*> figures);
void MarkSpillsIncomplete(Kernel& kernel);

// Does that to the spills, the stack and the instruction counts, and says why in a note. `callees`
// are as in "a function pointer".
void MarkUnfollowedCalls(const std::vector<std::string>& callees, Kernel& kernel);

// Adds one to the count of `name`, and keeps `counts` in name order.
void CountByName(std::string_view name, InstructionCounts& counts);

}  // namespace kw
