#include "cli/progress.h"

#include <unistd.h>

#include <cstdio>

#include "render/terminal.h"
#include "support/encoding.h"
#include "support/files.h"

namespace kw {

bool Progress::IsWanted() {
  return isatty(STDERR_FILENO) != 0 && EnvironmentVariable("TERM") != "dumb";
}

void Progress::Update(int64_t done, int64_t total) {
  Draw([&] { return Format("{} of {} files and members", Grouped(done), Grouped(total)); },
       static_cast<double>(done) / static_cast<double>(total));
}

void Progress::Update(std::string_view name, double share) {
  constexpr int kNameWidth = 40;
  Draw([&] { return Elide(Printable(name), kNameWidth); }, share);
}

void Progress::Show(const std::string& label, double share) {
  next_update_ = {};
  Draw([&] { return Printable(label); }, share);
}

void Progress::Draw(const std::function<std::string()>& label, double share) {
  constexpr int kCells = 24;
  constexpr std::chrono::milliseconds kBetweenUpdates(100);
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_) return;
  next_update_ = now + kBetweenUpdates;
  is_shown_ = true;
  std::string bar;
  for (int cell = 0; cell < kCells; ++cell) bar += cell < share * kCells ? "█" : "░";
  std::fputs(Format("\r{} {:3.0f}% {}\x1b[K", bar, 100 * share, label()).c_str(), stderr);
}

void Progress::Clear() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

}  // namespace kw
