// Files, and the members of containers, are read as separate tasks. Each fills its own node of a
// tree, and the tree is flattened in order at the end, so timing cannot change the report.
#include "analysis/scanner.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <new>
#include <set>

#include "analysis/registry.h"
#include "analysis/saved_report.h"
#include "analysis/unread_input.h"
#include "hardware/nvidia_occupancy.h"
#include "kernels/build_stages.h"
#include "profile/diagnosis.h"
#include "support/byte_stream.h"
#include "support/compression.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/mapped_file.h"
#include "support/task_pool.h"
#include "timeline/findings.h"
#include "timeline/readers.h"

namespace kw {
namespace {

// An archive of libraries of compressed bundles, gzipped, has six.
constexpr int kMaxNesting = 12;

struct Node {
  KernelList kernels;
  LaunchList launches;
  TimelineList timelines;
  std::vector<std::string> problems;
  std::vector<std::string> function_hashes;
  std::vector<Node> members;
  bool is_saved_report = false;
  FileWatch* watch = nullptr;  // That of the whole file.
  std::string version;         // Likewise, and only in its own node.
};

// Where a node's bytes come from.
struct Part {
  Input input;
  std::string label;
  BuildFacts facts;
  bool must_be_known = false;
  bool is_whole_file = false;
  int nesting = 0;
};

bool IsOnlyCut(const Blob& packed, uint64_t max_unpacked_bytes) {
  const std::unique_ptr<ByteStream> stream = ByteStream::Open(packed, max_unpacked_bytes, {});
  return !stream->Drain() && stream->fault() == StreamFault::kCut;
}

class Reading {
 public:
  explicit Reading(const ScanOptions& options) : options_(options), pool_(options.jobs) {}

  std::vector<Node> Run(std::span<Scanner::File* const> files) {
    std::vector<Node> nodes(files.size());
    std::vector<FileWatch> watches(files.size());
    for (size_t i = files.size(); i-- > 0;) {
      nodes[i].watch = &watches[i];
      Schedule(nodes[i], "",
               [this, file = files[i]](Node& node) { return ReadWholeFile(*file, node); });
    }
    pool_.Run();
    for (size_t i = 0; i < files.size(); ++i) {
      if (const Status whole = watches[i].Check(files[i]->path); !whole)
        nodes[i] = {.problems = {whole.error().message}};
    }
    return nodes;
  }

 private:
  static void AddProblem(Node& node, const std::string& label, const std::string& message) {
    node.problems.push_back(label.empty() ? message : Format("{}: {}", label, message));
  }

  void Schedule(Node& node, std::string label, std::function<Status(Node&)> work) {
    Advance(0, 1);
    pool_.Add([this, &node, label = std::move(label), work = std::move(work)] {
      const FileWatch::Scope scope(*node.watch);
      try {
        if (const Status status = work(node); !status)
          AddProblem(node, label, status.error().message);
      } catch (const std::bad_alloc&) {
        AddProblem(node, label, "there is not enough memory to read it");
      } catch (const std::exception&) {
        // Bytes that change under a reader can break what it has checked. Run reports the change.
        if (node.watch->Check("")) throw;
      }
      Advance(1, 0);
    });
  }

  void Advance(int done, int found) {
    if (!options_.progress) return;
    const std::scoped_lock lock(progress_mutex_);
    done_ += done;
    found_ += found;
    options_.progress(done_, found_);
  }

  Status ReadWholeFile(const Scanner::File& file, Node& node) {
    KW_TRY(const Blob data, ReadFile(file.path));
    node.version = VersionOf(file.path, data.bytes());
    if (!file.version.empty() && node.version != file.version) return FailAsChanged(file.path);
    Part part{.input = {file.path, data.bytes().size(), file.named_by_user, data},
              .must_be_known = file.named_by_user || IsMeantForUs(file.path, data.bytes()),
              .is_whole_file = true};
    return Read(std::move(part), node);
  }

  Status Unwrap(Codec codec, Part part, Node& node) {
    // Do not unpack a large file that turns out to be something else, or whose reader streams it.
    Input head = part.input;
    head.data = Blob(PeekFile(codec, part.input.bytes(), size_t{1} << 16));
    const Reader* const reader = Recognize(head).value_or(nullptr);
    const uint64_t limit = options_.read.max_unpacked_bytes;
    if (reader == nullptr && !part.must_be_known) return CheckUnknownPacked(part.input, limit);
    if (reader != nullptr && reader->streams) return ReadWith(*reader, std::move(part), node);
    Result<Blob> unpacked = UnpackFile(codec, part.input.bytes(), limit);
    if (!unpacked) {
      // What lies before a cut is worth reading. In a corrupt stream, any byte may be wrong.
      if (reader == nullptr || !IsOnlyCut(part.input.data, limit))
        return tl::unexpected(unpacked.error());
      AddProblem(node, part.label, unpacked.error().message);
      unpacked = Blob(PeekFile(codec, part.input.bytes(), limit));
    }
    part.input.data = std::move(*unpacked);
    ++part.nesting;
    return Read(std::move(part), node);
  }

  Status Read(Part part, Node& node) {
    if (part.nesting > kMaxNesting)
      return Fail("containers nest deeper than the limit of {}", kMaxNesting);
    if (const auto codec = WrapperCodec(part.input.bytes()))
      return Unwrap(*codec, std::move(part), node);
    KW_TRY(const Reader* const reader, Recognize(part.input));
    if (reader == nullptr)
      return part.must_be_known ? Status(Fail("{}", WhyUnknown(part.input.bytes()))) : Status();
    return ReadWith(*reader, std::move(part), node);
  }

  Status ReadWith(const Reader& reader, Part part, Node& node) {
    if (part.is_whole_file && !reader.streams)
      part.facts = ReadBuildFacts(part.input.file_path, node.problems);

    Contents contents;
    Status status = reader.read(part.input, options_.read, contents);
    for (const std::string& problem : contents.problems) AddProblem(node, part.label, problem);
    node.is_saved_report = &reader == &kSavedReportReader;
    node.function_hashes = std::move(contents.function_hashes);
    node.kernels = std::move(contents.kernels);
    for (const auto& kernel : node.kernels) Complete(part, node.is_saved_report, *kernel);

    node.launches = std::move(contents.launches);
    for (const auto& launch : node.launches) {
      if (!node.is_saved_report) launch->file_path = part.input.file_path;
      Diagnose(*launch);
    }
    node.timelines = std::move(contents.timelines);
    for (const auto& timeline : node.timelines) SetFindings(*timeline);

    node.members.resize(contents.members.size());
    for (Node& member : node.members) member.watch = node.watch;
    for (size_t i = contents.members.size(); i-- > 0;)
      ScheduleMember(part, std::move(contents.members[i]), node.members[i]);
    return status;
  }

  void ScheduleMember(const Part& parent, Member member, Node& node) {
    Part part{.input = {parent.input.file_path, parent.input.file_bytes},
              .label = parent.label.empty() || member.label.empty()
                           ? parent.label + member.label
                           : parent.label + ", " + member.label,
              .facts = member.facts ? member.facts : parent.facts,
              .must_be_known = !member.may_be_unrelated,
              .nesting = parent.nesting + 1};
    Schedule(node, part.label, [this, part, load = std::move(member.load)](Node& target) -> Status {
      Part loaded = part;
      KW_TRY(loaded.input.data, load());
      return Read(std::move(loaded), target);
    });
  }

  void Complete(const Part& part, bool is_saved, Kernel& kernel) const {
    if (is_saved) return CompleteSavedKernel(options_.launch, kernel);
    kernel.file_path = part.input.file_path;
    kernel.member = part.label;
    CompleteKernel(part.facts, options_.launch, kernel);
  }

  const ScanOptions& options_;
  TaskPool pool_;
  std::mutex progress_mutex_;
  int64_t done_ = 0;
  int64_t found_ = 0;
};

void CollectFunctionHashes(const std::vector<Node>& nodes, std::set<std::string_view>& hashes) {
  for (const Node& node : nodes) {
    hashes.insert(node.function_hashes.begin(), node.function_hashes.end());
    CollectFunctionHashes(node.members, hashes);
  }
}

std::string HashOfAllFunctions(const std::vector<Node>& nodes) {
  std::set<std::string_view> hashes;
  CollectFunctionHashes(nodes, hashes);
  return Hash64(Join({hashes.begin(), hashes.end()}, ""));
}

// A call that cannot be followed may lead to any function of the input, in any of its files. So the
// kernel is unchanged only if they all are.
void ExtendHashes(const std::string& functions_hash, std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    if (node.is_saved_report) continue;
    for (const auto& kernel : node.kernels) {
      if (kernel->unfollowed_calls > 0 && !kernel->code_hash.empty())
        kernel->code_hash = Hash64(kernel->code_hash + functions_hash);
    }
    ExtendHashes(functions_hash, node.members);
  }
}

void Flatten(Node& node, const std::string& path, Report& report) {
  std::ranges::move(node.kernels, std::back_inserter(report.kernels));
  std::ranges::move(node.launches, std::back_inserter(report.launches));
  std::ranges::move(node.timelines, std::back_inserter(report.timelines));
  for (std::string& problem : node.problems) report.problems.push_back({path, std::move(problem)});
  for (Node& member : node.members) Flatten(member, path, report);
}

// A reader knows a cubin's SM, but not yet that its fatbin calls it sm_100f.
std::string Identity(const Kernel& kernel) {
  const std::optional<int> sm = SmNumber(kernel.architecture);
  return kernel.kernel_name + '\n' + (sm ? std::to_string(*sm) : kernel.architecture);
}

}  // namespace

std::vector<Scanner::Folder> Scanner::List(const std::vector<std::string>& paths,
                                           std::set<std::string>& unread, Report& report) {
  std::vector<Folder> folders;
  std::vector<std::string> listed;
  std::vector<bool> named;
  std::set<std::string> seen;
  const auto add = [&](const std::string& path, bool by_user) {
    if (paths.size() > 1 && !seen.insert(CanonicalPath(path)).second) return;
    listed.push_back(path);
    named.push_back(by_user);
  };
  for (const std::string& path : paths) {
    if (!IsFolder(path)) {
      add(path, true);
      continue;
    }
    const FolderListing listing = ListFolder(path, options_.recursive);
    for (const std::string& file : listing.files) add(file, false);
    for (const auto& [unreadable, reason] : listing.unreadable)
      report.problems.push_back({unreadable, "cannot read: " + reason});
    report.files_skipped += listing.skipped;
    const bool is_left_to_gate =
        options_.is_for_gate && paths.size() == 1 && listing.files.empty() && listing.skipped == 0;
    if (listing.unreadable.empty() && !is_left_to_gate)
      folders.push_back({path, listing.files, listing.skipped});
  }
  const std::vector<bool> is_earlier_stage = FindEarlierStages(listed);
  std::vector<std::string> sorted = listed;
  std::ranges::sort(sorted);
  for (size_t i = 0; i < listed.size(); ++i) {
    if (IsProfileCompanion(listed[i], sorted)) continue;
    if (!is_earlier_stage[i] || listed.size() == 1)
      files_.push_back({std::move(listed[i]), named[i]});
    else
      unread.insert(listed[i]);
  }
  return folders;
}

Report Scanner::Scan(const std::vector<std::string>& paths) {
  Report report;
  std::set<std::string> unread;
  const std::vector<Folder> folders = List(paths, unread, report);
  std::vector<File*> files;
  files.reserve(files_.size());
  for (File& file : files_) files.push_back(&file);
  std::vector<Node> nodes = Reading(options_).Run(files);
  functions_hash_ = HashOfAllFunctions(nodes);
  ExtendHashes(functions_hash_, nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    File& file = files_[i];
    file.version = nodes[i].version;
    file.first_kernel = std::ssize(report.kernels);
    const size_t problems_before = report.problems.size();
    const size_t measured_before = report.launches.size() + report.timelines.size();
    Flatten(nodes[i], file.path, report);
    if (std::ssize(report.kernels) > file.first_kernel ||
        report.launches.size() + report.timelines.size() > measured_before ||
        nodes[i].is_saved_report) {
      ++report.files_read;
    } else if (report.problems.size() == problems_before) {
      if (file.named_by_user) {
        report.problems.push_back({file.path, "it holds no GPU kernels"});
      } else {
        ++report.files_skipped;
        unread.insert(file.path);
      }
    }
  }
  // Where paths overlap, a file was listed under only one of its names.
  const auto identity = [&](const std::string& path) {
    return paths.size() > 1 ? CanonicalPath(path) : path;
  };
  std::set<std::string> unread_files;
  for (const std::string& path : unread) unread_files.insert(identity(path));
  for (const Folder& folder : folders) {
    const auto is_unread = [&](const auto& path) { return unread_files.contains(identity(path)); };
    if (std::ranges::all_of(folder.files, is_unread))
      report.problems.push_back(
          {folder.path,
           WhyNothingWasRead(folder.path, folder.files, folder.other_entries, options_.recursive)});
  }
  for (const auto& kernel : report.kernels) kernel->index = report.kernels_read++;
  for (const auto& launch : report.launches) launch->index = report.launches_read++;
  return report;
}

void Scanner::Deepen(std::span<Kernel* const> kernels, Depth depth,
                     std::vector<Problem>& problems) {
  std::map<File*, std::vector<Kernel*>> by_file;
  std::set<std::string> names;
  for (Kernel* kernel : kernels) {
    const auto next =
        std::ranges::upper_bound(files_, kernel->index.value_or(0), {}, &File::first_kernel);
    by_file[&*(next - 1)].push_back(kernel);
    names.insert(Identity(*kernel));
  }
  ScanOptions options = options_;
  options.read.depth = depth;
  options.read.progress = {};
  options.read.wanted = [&](const Kernel& kernel) { return names.contains(Identity(kernel)); };
  std::vector<File*> files;
  files.reserve(by_file.size());
  for (const auto& entry : by_file) files.push_back(entry.first);
  std::vector<Node> nodes = Reading(options).Run(files);
  ExtendHashes(functions_hash_, nodes);

  std::set<std::pair<std::string, std::string>> known;
  for (const Problem& problem : problems) known.emplace(problem.file_path, problem.message);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Report again;
    Flatten(nodes[i], files[i]->path, again);
    for (Problem& problem : again.problems) {
      if (!known.contains({problem.file_path, problem.message}))
        problems.push_back(std::move(problem));
    }
    for (Kernel* kernel : by_file[files[i]]) {
      const size_t position = kernel->index.value_or(0) - files[i]->first_kernel;
      if (position >= again.kernels.size() ||
          again.kernels[position]->kernel_name != kernel->kernel_name) {
        kernel->notes.emplace_back(
            "The file changed while it was being read, so the flow analyses are missing.");
        continue;
      }
      again.kernels[position]->index = kernel->index;
      *kernel = std::move(*again.kernels[position]);
    }
  }
}

}  // namespace kw
