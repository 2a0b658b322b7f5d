#include <array>
#include <csignal>
#include <exception>
#include <string>
#include <vector>

#include "analysis/registry.h"
#include "cli/commands.h"
#include "support/interrupt.h"
#include "support/mapped_file.h"

namespace {

constexpr int kWrongUsage = 2;
constexpr int kInputFailed = 3;
constexpr int kEndedBySignal = 128;

// By Outcome. The last two are what a shell gives for a program that it cannot start.
constexpr std::array kExitStatuses{0, 1, kInputFailed, 127, 126};

// A file that changed while it was read explains whatever else went wrong, and voids a verdict.
kw::Result<kw::Outcome> UnlessInputChanged(kw::Result<kw::Outcome> outcome) {
  KW_CHECK(kw::CheckMappedFiles());
  if (outcome == kw::Outcome::kDone || outcome == kw::Outcome::kCheckFailed)
    KW_CHECK(kw::CheckNoChangeWasMet());
  return outcome;
}

int Run(const std::vector<std::string>& words) {
  if (const auto status = kw::ServeIsolatedTask(kw::IsolatedTasks(), words)) return *status;
  const kw::Result<kw::Outcome> outcome = UnlessInputChanged(kw::RunCommandLine(words));
  if (!outcome) kw::Complain(outcome.error().message);
  if (kw::InterruptSignal() != 0) return kEndedBySignal + kw::InterruptSignal();
  if (outcome) {
    const auto code = static_cast<int>(*outcome);
    return code >= kw::kFirstPassedOn ? code - kw::kFirstPassedOn : kExitStatuses[code];
  }
  return outcome.error().is_usage() ? kWrongUsage : kInputFailed;
}

}  // namespace

int main(int argc, char** argv) {
  // A file size limit then fails the write. Unlike SIG_IGN, a handler does not outlive an exec.
  std::signal(SIGXFSZ, [](int) {});
  try {
    return Run({argv, argv + argc});
  } catch (const std::bad_alloc&) {
    kw::Complain("out of memory; where the command has -j, fewer jobs need less");
    return kInputFailed;
  } catch (const std::exception& error) {
    const kw::Status whole = kw::CheckMappedFiles();
    kw::Complain(whole ? error.what() : whole.error().message);
    return kInputFailed;
  }
}
