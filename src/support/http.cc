#include "support/http.h"

#include "support/subprocess.h"
#include "support/text.h"

namespace kw {
namespace {

std::string ConfigLine(std::string_view option, std::string_view value) {
  std::string line = Format("{} = \"", option);
  for (const char c : value) {
    if (c == '"' || c == '\\') line += '\\';
    if (c != '\n' && c != '\r') line += c;
  }
  return line + "\"\n";
}

}  // namespace

Result<HttpResponse> Fetch(const HttpRequest& request) {
  const std::optional<std::string> curl = FindProgram("curl");
  if (!curl) return FailAs(ErrorKind::kSystem, "curl is not installed");
  std::string config = ConfigLine("url", request.url);
  config += request.method == "GET" ? "location\n" : ConfigLine("request", request.method);
  if (!request.bearer_token.empty())
    config += ConfigLine("header", Format("Authorization: Bearer {}", Trim(request.bearer_token)));
  if (!request.json_body.empty())
    config += ConfigLine("header", "Content-Type: application/json") +
              ConfigLine("data-raw", request.json_body);
  // A user's own .curlrc could ask for retries, and a repeated POST can cost money.
  KW_TRY(Finished finished,
         RunProgram({*curl, "--silent", "--show-error", "--globoff", "--retry", "0", "--proto",
                     "=http,https", "--max-filesize", "33554432", "--max-time",
                     std::to_string(request.timeout_seconds), "--config", "-", "--write-out",
                     "\n%{http_code} %header{retry-after}"},
                    config));
  if (!finished.succeeded()) return FailAs(ErrorKind::kSystem, "{}", Trim(finished.errors));
  const size_t last = finished.output.rfind('\n');
  if (last == std::string::npos) return FailAs(ErrorKind::kSystem, "curl gave no status");
  const std::string_view trailer = std::string_view(finished.output).substr(last + 1);
  return HttpResponse{LeadingInteger(trailer).value_or(0), finished.output.substr(0, last),
                      static_cast<double>(LeadingInteger(After(trailer, " ")).value_or(0))};
}

}  // namespace kw
