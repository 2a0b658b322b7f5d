#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace kw {

// A line on standard error, shown only on a terminal and only once the work has taken a moment.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  static bool IsWanted();
  // Of files and members, and of one large file. Both are thread-safe.
  void Update(int64_t done, int64_t total);
  void Update(std::string_view name, double share);

  // At once, for news that comes seldom.
  void Show(const std::string& label, double share);
  void Clear();

  // Calls `label` only when it is time to draw again. Thread-safe.
  void Draw(const std::function<std::string()>& label, double share);

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_update_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
  bool is_shown_ = false;
};

}  // namespace kw
