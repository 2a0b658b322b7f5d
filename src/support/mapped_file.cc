#include "support/mapped_file.h"

#include <sched.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <utility>

#include "support/descriptor.h"
#include "support/hash.h"

namespace kw {

// What is known of one mapped file. It outlives the mapping itself, to keep the verdict.
class Mapping {
 public:
  Mapping(std::string path, char* start, const struct stat& status)
      : path_(std::move(path)), start_(start), opened_(status) {}

  const std::string& path() const { return path_; }
  size_t size() const { return opened_.st_size; }
  bool Holds(const char* address) const { return address >= start_ && address < start_ + size(); }

  // Safe in a signal handler. A file that was deleted, or replaced by a rename, is still whole in
  // the mapping.
  bool HasChanged() {
    if (has_changed_ || !is_mapped_) return has_changed_;
    struct stat now{};
    const int code = path_ == "-" ? fstat(STDIN_FILENO, &now) : stat(path_.c_str(), &now);
    const bool is_same_file =
        code == 0 && now.st_dev == opened_.st_dev && now.st_ino == opened_.st_ino;
    if (is_same_file && !HasSameSizeAndTime(opened_, now)) has_changed_ = true;
    return has_changed_;
  }

  // Puts zeros in place of the page at `address` and all that follow. Safe in a signal handler.
  bool ZeroFrom(const char* address, size_t page_bytes) {
    has_changed_ = true;
    const size_t offset = static_cast<size_t>(address - start_) / page_bytes * page_bytes;
    return mmap(start_ + offset, size() - offset, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }

  void Unmap() {
    HasChanged();
    is_mapped_ = false;
    munmap(start_, size());
  }

  // Whether there can be nothing more to say about it.
  bool IsSettled() const { return is_reported_ || (!is_mapped_ && !has_changed_); }
  void MarkReported() { is_reported_ = true; }

 private:
  std::string path_;
  char* start_;
  struct stat opened_;
  std::atomic<bool> is_mapped_ = true;
  std::atomic<bool> has_changed_ = false;
  std::atomic<bool> is_reported_ = false;
};

namespace {

// SIGBUS is a read past the end of a shrunken file. The others may be a parser's crash on new
// bytes.
constexpr auto kFaults = std::to_array({SIGBUS, SIGSEGV, SIGABRT});
constexpr int kInputFailed = 3;  // The exit status, as in cli/main.cc.
constexpr std::string_view kChangedWhileRead = "it changed while it was being read";

// A signal handler cannot take a mutex. Nothing that can fault is done while this is held.
class SpinLock {
 public:
  void lock() {
    while (is_held_.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  void unlock() { is_held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag is_held_;
};

struct Registry {
  SpinLock live_lock;
  std::list<Mapping*> live;
  size_t page_bytes = sysconf(_SC_PAGESIZE);
  std::array<struct sigaction, NSIG> earlier_actions{};

  std::mutex mutex;  // For what follows.
  std::string first_changed_path;
  std::vector<std::shared_ptr<Mapping>> unwatched;
};

// Never destroyed, since static objects may hold mapped files.
Registry& TheRegistry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

thread_local FileWatch* current_watch = nullptr;

[[noreturn]] void ExitForChange(const Mapping& mapping) {
  const std::array<std::string_view, 5> parts{"kernwright: ", mapping.path(), ": ",
                                              kChangedWhileRead, "\n"};
  for (const std::string_view part : parts)
    std::ignore = write(STDERR_FILENO, part.data(), part.size());
  _exit(kInputFailed);
}

void HandleFault(int signal, siginfo_t* details, void* /*context*/) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.live_lock);
  const bool was_sent = details->si_code <= 0;  // By kill or abort, so it has no address.
  const auto* address = static_cast<const char*>(details->si_addr);
  if (signal == SIGBUS && !was_sent) {
    for (Mapping* mapping : registry.live) {
      if (mapping->Holds(address) && mapping->ZeroFrom(address, registry.page_bytes)) return;
    }
  }
  // A parser may trust bytes that it has checked, and crash because they are no longer the same.
  for (Mapping* mapping : registry.live) {
    if (mapping->HasChanged()) ExitForChange(*mapping);
  }
  // Any other fault takes its usual course when the instruction is tried again.
  sigaction(signal, &registry.earlier_actions[signal], nullptr);
  if (was_sent) raise(signal);
}

void CatchFaults() {
  struct sigaction action{};
  action.sa_sigaction = HandleFault;
  action.sa_flags = SA_SIGINFO;
  sigfillset(&action.sa_mask);
  for (const int signal : kFaults)
    sigaction(signal, &action, &TheRegistry().earlier_actions[signal]);
}

void AddUnwatched(std::shared_ptr<Mapping> mapping) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  std::erase_if(registry.unwatched, [](const auto& other) { return other->IsSettled(); });
  registry.unwatched.push_back(std::move(mapping));
}

// Keeps a file mapped, and known to the signal handler. Its list node is spliced in and out, so
// that the allocator, which may abort, never runs under the lock that the handler takes.
class MappingOwner {
 public:
  explicit MappingOwner(std::shared_ptr<Mapping> mapping) : mapping_(std::move(mapping)) {
    std::list<Mapping*> added{mapping_.get()};
    place_ = added.begin();
    Registry& registry = TheRegistry();
    const std::scoped_lock lock(registry.live_lock);
    registry.live.splice(registry.live.end(), added);
  }
  MappingOwner(const MappingOwner&) = delete;
  MappingOwner& operator=(const MappingOwner&) = delete;

  ~MappingOwner() {
    std::list<Mapping*> removed;
    {
      Registry& registry = TheRegistry();
      const std::scoped_lock lock(registry.live_lock);
      removed.splice(removed.end(), registry.live, place_);
    }
    mapping_->Unmap();
  }

 private:
  std::shared_ptr<Mapping> mapping_;
  std::list<Mapping*>::iterator place_;
};

}  // namespace

tl::unexpected<Error> FailAsChanged(const std::string& path) {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  if (registry.first_changed_path.empty()) registry.first_changed_path = path;
  return Fail("{}", kChangedWhileRead);
}

Status CheckNoChangeWasMet() {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  if (registry.first_changed_path.empty()) return {};
  return Fail("{}: {}", registry.first_changed_path, kChangedWhileRead);
}

Result<Blob> MapFile(const std::string& path, int descriptor, const struct stat& status) {
  static std::once_flag once;
  std::call_once(once, CatchFaults);
  const size_t size = status.st_size;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return FailAs(ErrorKind::kSystem, "cannot map: {}", SystemError());
  auto* start = static_cast<char*>(address);
  const auto mapping = std::make_shared<Mapping>(path, start, status);
  Blob blob(std::make_shared<MappingOwner>(mapping), {start, size}, /*is_whole_mapping=*/true);
  if (current_watch != nullptr)
    current_watch->Add(mapping);
  else
    AddUnwatched(mapping);
  return blob;
}

bool HasSameSizeAndTime(const struct stat& before, const struct stat& after) {
  return before.st_size == after.st_size && before.st_mtim.tv_sec == after.st_mtim.tv_sec &&
         before.st_mtim.tv_nsec == after.st_mtim.tv_nsec;
}

std::string VersionOf(const std::string& path, std::string_view bytes) {
  // Small files go by their bytes and not their time: the processes of a distributed job each write
  // the same ones to a shared cache, which is no change.
  if (bytes.size() < kMapFromBytes) return Hash64(bytes);
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::to_string(bytes.size());
  return Format("{} {} {}.{}", status.st_ino, bytes.size(), status.st_mtim.tv_sec,
                status.st_mtim.tv_nsec);
}

FileWatch::~FileWatch() {
  for (std::shared_ptr<Mapping>& mapping : mappings_) {
    if (!mapping->IsSettled()) AddUnwatched(std::move(mapping));
  }
}

FileWatch::Scope::Scope(FileWatch& watch) : outer_(std::exchange(current_watch, &watch)) {}
FileWatch::Scope::~Scope() { current_watch = outer_; }

void FileWatch::Add(std::shared_ptr<Mapping> mapping) {
  const std::scoped_lock lock(mutex_);
  mappings_.push_back(std::move(mapping));
}

Status FileWatch::Check(const std::string& own_path) {
  const std::scoped_lock lock(mutex_);
  Status status;
  for (const std::shared_ptr<Mapping>& mapping : mappings_) {
    if (!mapping->HasChanged()) continue;
    mapping->MarkReported();
    if (!status) continue;  // The error names only the first.
    status = FailAsChanged(mapping->path());
    if (mapping->path() != own_path) status = Fail("{}: {}", mapping->path(), kChangedWhileRead);
  }
  return status;
}

Status CheckMappedFiles() {
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  for (const std::shared_ptr<Mapping>& mapping : registry.unwatched) {
    if (mapping->HasChanged()) return Fail("{}: {}", mapping->path(), kChangedWhileRead);
  }
  return {};
}

}  // namespace kw
