#include "emulator/vector/rule.h"

namespace kw::emulator {

void AddFloatRules(RuleTable& /*table*/) {}

}  // namespace kw::emulator
