// Hugging Face's own cache is read and never written, because its layout belongs to its library.
// What we fetch goes in our cache, which serves when the hub cannot be reached.
#include "roofline/models/model_files.h"

#include <algorithm>
#include <array>

#include "support/encoding.h"
#include "support/files.h"
#include "support/folders.h"
#include "support/hash.h"
#include "support/http.h"
#include "support/json.h"
#include "support/output.h"
#include "support/pipes.h"
#include "support/text.h"

namespace kw {
namespace {

std::optional<std::string> PathIn(const char* variable) {
  const std::optional<std::string> path = EnvironmentVariable(variable);
  return path ? std::optional(ExpandHome(*path)) : std::nullopt;
}

std::string HubHome() {
  if (const auto home = PathIn("HF_HOME")) return *home;
  const std::string our_cache = UserFolder("XDG_CACHE_HOME", ".cache").value_or("");
  return JoinPath(FolderOf(our_cache), "huggingface");
}

std::string HubCache() {
  if (const auto cache = PathIn("HF_HUB_CACHE")) return *cache;
  if (const auto cache = PathIn("HUGGINGFACE_HUB_CACHE")) return *cache;
  return JoinPath(HubHome(), "hub");
}

bool IsTrue(const char* variable) {
  return IsOneOf(Lowercase(EnvironmentVariable(variable).value_or("")), {"1", "true", "yes", "on"});
}

const char* OfflineVariable() {
  return EnvironmentVariable("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
}

std::string FirstLineOf(const std::string& path) {
  const Result<Blob> text = IsRegularFile(path) ? ReadTextFile(path) : Blob();
  return text ? std::string(Trim(Before(text->bytes(), "\n"))) : "";
}

// The folder of a revision in Hugging Face's cache; empty if it has none. A branch or a tag is a
// file under refs/ that names a commit.
std::string CachedSnapshot(std::string_view id, const std::string& revision) {
  const std::string repository = JoinPath(HubCache(), "models--" + Replaced(id, "/", "--"));
  const std::string commit = FirstLineOf(JoinPath(repository, "refs/" + revision));
  const std::string snapshot =
      JoinPath(repository, "snapshots/" + (commit.empty() ? revision : commit));
  return IsFolder(snapshot) ? snapshot : "";
}

// A snapshot's folder is named after its commit: models--OWNER--NAME/snapshots/COMMIT.
std::string NameOfFolder(const std::string& folder) {
  const std::string repository = FolderOf(FolderOf(folder));
  std::string_view name = FileNameOf(repository);
  if (FileNameOf(FolderOf(folder)) != "snapshots" || !Consume(name, "models--"))
    return std::string(FileNameOf(folder));
  return Contains(name, "--") ? Format("{}/{}", Before(name, "--"), After(name, "--"))
                              : std::string(name);
}

// For a config that comes with no file name or folder.
std::string NameInConfig(const Value& config) {
  for (const char* key : {"model_type", "_class_name"}) {
    if (!config[key].text().empty()) return std::string(config[key].text());
  }
  return "model";
}

// Hugging Face's library leaves a mark for each file that a commit turned out not to have.
bool IsMarkedAbsent(const std::string& snapshot, std::string_view file) {
  return Exists(
      Format("{}/.no_exist/{}/{}", FolderOf(FolderOf(snapshot)), FileNameOf(snapshot), file));
}

bool IsHubName(std::string_view part) {
  return !part.empty() && !part.starts_with('.') && std::ranges::all_of(part, [](char c) {
    return IsWordCharacter(c) || c == '-' || c == '.';
  });
}

Result<Value> ParseFile(const std::string& path, const Result<Blob>& text) {
  Result<Value> parsed = text.and_then([](const Blob& blob) { return ParseJson(blob.bytes()); });
  if (!parsed) return FailIn(parsed.error(), "{}", path);
  if (!parsed->is_object()) return Fail("{}: it is not a JSON object", path);
  return parsed;
}

// Empty for none.
std::string HubToken() {
  if (IsTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  if (const auto token = EnvironmentVariable("HF_TOKEN")) return *token;
  if (const auto token = EnvironmentVariable("HUGGING_FACE_HUB_TOKEN")) return *token;
  return FirstLineOf(PathIn("HF_TOKEN_PATH").value_or(JoinPath(HubHome(), "token")));
}

std::string UrlOf(std::string_view id, std::string_view revision, std::string_view file) {
  std::string endpoint = EnvironmentVariable("HF_ENDPOINT").value_or("https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return Format("{}/{}/resolve/{}/{}", endpoint, id, Replaced(revision, "/", "%2F"), file);
}

Result<HttpResponse> Get(const std::string& url) {
  constexpr int64_t kUsualSeconds = 30;
  constexpr int64_t kMostSeconds = 3600;
  if (IsTrue(OfflineVariable())) return Fail("{} is set", OfflineVariable());
  const std::string timeout = EnvironmentVariable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("");
  const int64_t seconds = LeadingInteger(timeout).value_or(kUsualSeconds);
  return Fetch({.url = url,
                .bearer_token = HubToken(),
                .timeout_seconds = std::clamp<int64_t>(seconds, 1, kMostSeconds)});
}

// Our copy of what the hub answered for `url`. An empty one records that there is no such file.
class KeptAnswer {
 public:
  explicit KeptAnswer(const std::string& url) {
    const std::optional<std::string> cache = UserFolder("XDG_CACHE_HOME", ".cache");
    if (cache) path_ = JoinPath(*cache, "hub/" + Hash64(url));
  }

  // A cache that cannot be written is no error.
  void Write(std::string_view body) const {
    if (path_.empty() || !MakeFolder(FolderOf(path_))) return;
    std::ignore = WriteFile(path_, body);
  }

  std::optional<Blob> Read() const {
    if (!IsRegularFile(path_)) return std::nullopt;
    const Result<Blob> text = ReadTextFile(path_);
    return text ? std::optional(*text) : std::nullopt;
  }

 private:
  std::string path_;
};

// A snapshot may hold only other files, such as a tokenizer's.
bool HasConfig(const std::string& snapshot) {
  return std::ranges::any_of(
      std::array{"config.json", "model_index.json", "transformer/config.json"},
      [&](const char* name) { return IsRegularFile(JoinPath(snapshot, name)); });
}

}  // namespace

Result<ModelFiles> ModelFiles::Open(const std::string& name) {
  ModelFiles files;
  if (NamesDescriptor(name) && !IsFolder(name)) {
    files.config_path_ = name;
    KW_TRY(const Value config, files.Json("config.json"));
    files.id_ = NameInConfig(config);
    return files;
  }
  if (IsFolder(name)) {
    files.folder_ = name;
    files.id_ = NameOfFolder(CanonicalPath(name));
    return files;
  }
  if (IsRegularFile(name) || IsPiped(name)) {
    files.config_path_ = name;
    if (FileNameOf(name) == "config.json") {
      files.folder_ = FolderOf(name);
      files.id_ = NameOfFolder(CanonicalPath(files.folder_));
    } else {
      // The files beside a config of another name are some other model's.
      files.id_ = FileNameOf(WithoutExtension(name));
    }
    return files;
  }
  files.id_ = Before(name, "@");
  files.revision_ = Contains(name, "@") ? After(name, "@") : "main";
  const std::vector<std::string_view> parts = Split(files.id_, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, IsHubName) ||
      !std::ranges::all_of(Split(files.revision_, '/'), IsHubName) || name.ends_with(".json"))
    return Fail(
        "{}: there is no such file or folder, and it is not a Hugging Face name such as "
        "Qwen/Qwen3-32B",
        name);
  files.folder_ = CachedSnapshot(files.id_, files.revision_);
  return files;
}

Result<Value> ModelFiles::Json(std::string_view file) const {
  if (file == "config.json" && !config_path_.empty())
    return ParseFile(config_path_, ReadTextFile(config_path_));
  const std::string path = JoinPath(folder_, file);
  if (!folder_.empty() && IsRegularFile(path)) return ParseFile(path, ReadTextFile(path));
  if (is_local() || (!folder_.empty() && IsMarkedAbsent(folder_, file))) return Value();
  const std::string key(file);
  if (!fetched_.contains(key)) {
    KW_TRY(fetched_[key], Fetch(file));
  }
  return fetched_[key];
}

// From the hub if it answers, and otherwise from what it answered before.
Result<Value> ModelFiles::Fetch(std::string_view file) const {
  const std::string url = UrlOf(id_, revision_, file);
  const KeptAnswer kept(url);
  const Result<HttpResponse> response = Get(url);
  if (response && response->status == 200) {
    KW_TRY(Value value, ParseFile(url, DecodeText(Blob(response->body))));
    kept.Write(response->body);
    return value;
  }
  if (response && response->status == 404) {
    kept.Write("");
    return Value();
  }
  if (const std::optional<Blob> copy = kept.Read())
    return copy->bytes().empty() ? Value() : ParseFile(url, *copy);
  // A snapshot that has a config is taken to be complete.
  if (!folder_.empty() && HasConfig(folder_)) return Value();
  if (!response)
    return Fail("{}: it is in no cache, and cannot be fetched: {}", id_, response.error().message);
  const bool is_refused = response->status == 401 || response->status == 403;
  return Fail("{}: the hub answered {} for {}{}", id_, response->status, file,
              is_refused ? "; check the name, and for a gated or private model set HF_TOKEN" : "");
}

}  // namespace kw
