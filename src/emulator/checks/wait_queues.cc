#include "emulator/checks/wait_queues.h"

#include <vector>

#include "support/format.h"
#include "support/text.h"

namespace kw::emulator {

std::string WaitText(const AmdFamily& family, std::span<const WaitLimit> waits) {
  const bool is_split = family.generation >= 12;
  std::vector<std::string> parts;
  parts.reserve(waits.size());
  for (const WaitLimit& wait : waits) {
    const std::string_view name = family.wait_counters->Info(wait.counter).name;
    const int limit = wait.limit;
    parts.push_back(is_split ? Format("`s_wait_{} {}`", name, limit)
                             : Format("{}({})", name, limit));
  }
  return is_split ? Join(parts, " and ") : Format("`s_waitcnt {}`", Join(parts, " "));
}

}  // namespace kw::emulator
