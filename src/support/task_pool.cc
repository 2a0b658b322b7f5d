#include "support/task_pool.h"

#include <sched.h>

#include <atomic>
#include <system_error>
#include <utility>

namespace kw {

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ParallelFor(int threads, size_t count, const std::function<void(size_t, int)>& work) {
  std::atomic<size_t> next = 0;
  TaskPool pool(threads);
  for (int thread = 0; thread < threads && std::cmp_less(thread, count); ++thread) {
    pool.Add([&, thread] {
      for (size_t i = next++; i < count; i = next++) work(i, thread);
    });
  }
  pool.Run();
}

void TaskPool::Add(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(task));
  changed_.notify_one();
}

void TaskPool::Run() {
  Work();
  for (std::thread& helper : std::exchange(helpers_, {})) helper.join();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void TaskPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !waiting_.empty() || running_ == 0; });
    if (waiting_.empty()) break;
    std::function<void()> task = std::move(waiting_.back());
    waiting_.pop_back();
    ++running_;
    const int threads = static_cast<int>(helpers_.size()) + 1;
    const bool all_are_busy = running_ == threads;
    if (!waiting_.empty() && all_are_busy && threads < max_threads_) {
      try {
        helpers_.emplace_back([this] { Work(); });
      } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
      }
    }
    lock.unlock();
    std::exception_ptr thrown;
    try {
      std::exchange(task, nullptr)();  // What it captured is freed here, outside the lock.
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    --running_;
    if (thrown) failure_ = thrown;
    if (failure_) waiting_.clear();
  }
  changed_.notify_all();
}

}  // namespace kw
