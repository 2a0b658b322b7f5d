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
  return PathIn("HF_HOME").value_or(
      JoinPath(FolderOf(UserFolder("XDG_CACHE_HOME", ".cache").value_or("")), "huggingface"));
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

std::string CachedSnapshot(std::string id, const std::string& revision) {
  if (const size_t slash = id.find('/'); slash != std::string::npos) id.replace(slash, 1, "--");
  const std::string cache =
      PathIn("HF_HUB_CACHE")
          .value_or(PathIn("HUGGINGFACE_HUB_CACHE").value_or(JoinPath(HubHome(), "hub")));
  const std::string repository = JoinPath(cache, "models--" + id);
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
  if (parsed && !parsed->is_object()) parsed = Fail("it is not a JSON object");
  return parsed ? std::move(parsed) : Fail("{}: {}", path, parsed.error().message);
}

Result<HttpResponse> Get(const std::string& url) {
  std::string token =
      EnvironmentVariable("HF_TOKEN")
          .value_or(EnvironmentVariable("HUGGING_FACE_HUB_TOKEN")
                        .value_or(FirstLineOf(
                            PathIn("HF_TOKEN_PATH").value_or(JoinPath(HubHome(), "token")))));
  if (IsTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN")) token.clear();
  const int64_t seconds =
      LeadingInteger(EnvironmentVariable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("")).value_or(30);
  return Fetch({.url = url,
                .bearer_token = token,
                .timeout_seconds = std::clamp<int64_t>(seconds, 1, 3600)});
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
  if (IsFolder(name) || IsRegularFile(name) || IsPiped(name)) {
    files.folder_ = IsFolder(name) ? name : FolderOf(name);
    if (!IsFolder(name)) files.config_path_ = name;
    const bool has_own_name = !IsFolder(name) && FileNameOf(name) != "config.json";
    files.id_ = has_own_name ? std::string(FileNameOf(WithoutExtension(name)))
                             : NameOfFolder(CanonicalPath(files.folder_));
    // The files beside a config of another name are some other model's.
    if (has_own_name) files.folder_.clear();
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
  if (const std::string path = JoinPath(folder_, file); !folder_.empty() && IsRegularFile(path))
    return ParseFile(path, ReadTextFile(path));
  if (is_local() || (!folder_.empty() && IsMarkedAbsent(folder_, file))) return Value();
  const std::string key(file);
  if (!fetched_.contains(key)) {
    KW_TRY(fetched_[key], Fetch(file));
  }
  return fetched_[key];
}

Result<Value> ModelFiles::Fetch(std::string_view file) const {
  std::string endpoint = EnvironmentVariable("HF_ENDPOINT").value_or("https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  const std::vector<std::string_view> parts = Split(revision_, '/');
  const std::string url =
      Format("{}/{}/resolve/{}/{}", endpoint, id_, Join({parts.begin(), parts.end()}, "%2F"), file);
  const std::optional<std::string> cache = UserFolder("XDG_CACHE_HOME", ".cache");
  const std::string kept = cache ? JoinPath(*cache, "hub/" + Hash64(url)) : "";
  const Result<HttpResponse> response =
      IsTrue(OfflineVariable()) ? Fail("{} is set", OfflineVariable()) : Get(url);
  if (response && (response->status == 200 || response->status == 404)) {
    // An empty copy records that there is no such file.
    const std::string body = response->status == 200 ? response->body : "";
    KW_TRY(Value value, response->status == 200 ? ParseFile(url, DecodeText(Blob(body))) : Value());
    if (cache && MakeFolder(FolderOf(kept))) std::ignore = WriteFile(kept, body);
    return value;
  }
  if (const Result<Blob> copy = IsRegularFile(kept) ? ReadTextFile(kept) : Fail(""))
    return copy->bytes().empty() ? Value() : ParseFile(url, copy);
  // A snapshot stands alone, unless it holds only other files, such as a tokenizer's.
  const auto is_cached = [&](const char* name) { return IsRegularFile(JoinPath(folder_, name)); };
  if (!folder_.empty() &&
      std::ranges::any_of(std::array{"config.json", "model_index.json", "transformer/config.json"},
                          is_cached))
    return Value();
  if (!response)
    return Fail("{}: it is in no cache, and cannot be fetched: {}", id_, response.error().message);
  const bool is_refused = response->status == 401 || response->status == 403;
  return Fail("{}: the hub answered {} for {}{}", id_, response->status, file,
              is_refused ? "; check the name, and for a gated or private model set HF_TOKEN" : "");
}

}  // namespace kw
