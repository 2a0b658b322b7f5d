#include "roofline/server_args.h"

#include <algorithm>

#include "support/files.h"
#include "support/number_format.h"
#include "support/text.h"

namespace kw {
namespace {

// As a shell does: `a 'b c' d\ e` is three words. A backslash before a line's end joins two lines.
Result<std::vector<std::string>> SplitWords(std::string_view text) {
  constexpr char kNoQuote = 0;
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = kNoQuote;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 3) == "\\\r\n") i += 2;
    const bool is_escaped = text[i] == '\\' && open_quote != '\'' && i + 1 < text.size();
    if (is_escaped) ++i;
    const char c = text[i];

    const bool separates = is_escaped ? c == '\n' : IsSpace(c);
    if (separates && open_quote == kNoQuote) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool is_quote = !is_escaped && (c == '"' || c == '\'');
    if (is_quote && open_quote == kNoQuote)
      open_quote = c;
    else if (is_quote && c == open_quote)
      open_quote = kNoQuote;
    else
      words.back() += c;
  }
  if (open_quote != kNoQuote) return FailUsage("--server-args: a quote is never closed");
  return words;
}

// A negative number is a value.
bool IsFlag(std::string_view word) {
  return word.starts_with('-') &&
         Before(word, "=").find_first_not_of("-0123456789.") != std::string_view::npos;
}

// From a word such as /opt/bin/vllm or sglang.launch_server. Empty if it names none.
std::string_view FrameworkNamedBy(std::string_view word) {
  if (Contains(word, "=")) return {};
  for (const std::string_view framework : {"vllm", "sglang", "trtllm"}) {
    if (FileNameOf(word).starts_with(framework)) return framework;
  }
  return {};
}

// Whether it changes no ceiling.
bool IsHarmless(std::string_view flag) {
  constexpr std::string_view kHarmless =
      "api-key async-scheduling attention-backend block-size cc chat-template "
      "chunked-prefill-size compilation-config context-length cuda-graph-sizes "
      "disable-chunked-prefill "
      "disable-custom-all-reduce disable-log-requests disable-log-stats disable-radix-cache "
      "distributed-executor-backend download-dir enable-auto-tool-choice enable-chunked-prefill "
      "enable-prefix-caching enforce-eager host load-format log-level m max-model-len "
      "max-num-batched-tokens max-seq-len model model-path num-scheduler-steps port "
      "reasoning-parser revision seed served-model-name swap-space tokenizer tool-call-parser "
      "trust-remote-code";
  // vLLM turns a switch off with --no-NAME, and sets one member of a JSON value with --NAME.KEY.
  Consume(flag, "no-");
  return IsAmong(Before(flag, "."), kHarmless);
}

std::optional<int64_t>* DegreeNamed(std::string_view flag, ServerArgs& args) {
  if (IsOneOf(flag, {"tensor-parallel-size", "tp", "tp-size"})) return &args.tp;
  if (IsOneOf(flag, {"data-parallel-size", "dp", "dp-size"})) return &args.dp;
  if (IsOneOf(flag, {"attention-data-parallel-size", "attn-dp-size"})) return &args.attention_dp;
  if (IsOneOf(flag, {"expert-parallel-size", "ep", "ep-size"})) return &args.ep;
  if (IsOneOf(flag, {"pipeline-parallel-size", "pp", "pp-size"})) return &args.pp;
  if (IsOneOf(flag, {"decode-context-parallel-size", "dcp", "dcp-size"})) return &args.dcp;
  if (IsOneOf(flag, {"prefill-context-parallel-size", "pcp", "attention-context-parallel-size",
                     "attn-cp-size"}))
    return &args.pcp;
  return IsOneOf(flag, {"max-num-seqs", "max-running-requests"}) ? &args.max_sequences : nullptr;
}

std::string* TypeNamed(std::string_view flag, ServerArgs& args) {
  if (IsOneOf(flag, {"quantization", "q"})) return &args.quantization;
  if (flag == "dtype") return &args.dtype;
  return flag == "kv-cache-dtype" ? &args.kv_dtype : nullptr;
}

Result<int64_t> ParseDegree(std::string_view spelled, std::string_view value) {
  constexpr int64_t kLargest = 1 << 20;
  const int64_t degree = ParseInteger(value).value_or(0);
  if (degree < 1 || degree > kLargest)
    return FailUsage("--server-args: {} needs a positive whole number, not '{}'", spelled, value);
  return degree;
}

Result<double> ParseShare(std::string_view spelled, std::string_view value) {
  const std::string text = Format("{}{}", value.starts_with('.') ? "0" : "", value);
  const double share = NumberFormat().Parse(text).value_or(0);
  if (share <= 0 || share > 1)
    return FailUsage("--server-args: {} needs a number from 0 to 1, not '{}'", spelled, value);
  return share;
}

// `spelled` is the flag as it was typed, with its dashes.
Status Apply(std::string_view spelled, std::string_view value, ServerArgs& args) {
  std::string flag(spelled.substr(spelled.find_first_not_of('-')));
  std::ranges::replace(flag, '_', '-');
  // vLLM's -ep is a switch, and SGLang's --ep a degree.
  if (spelled == "-ep" && !ParseInteger(value)) flag = "enable-expert-parallel";

  if (std::optional<int64_t>* degree = DegreeNamed(flag, args)) {
    KW_TRY(*degree, ParseDegree(spelled, value));
    // SGLang's names for it are --attention-context-parallel-size and --attn-cp-size.
    if (degree == &args.pcp) args.pcp_adds_gpus = !flag.starts_with("att");
  } else if (std::string* type = TypeNamed(flag, args)) {
    if (value.empty()) return FailUsage("--server-args: {} needs a value", spelled);
    *type = value;
  } else if (IsOneOf(flag, {"gpu-memory-utilization", "mem-fraction-static"})) {
    KW_TRY(args.memory_share, ParseShare(spelled, value));
  } else if (IsOneOf(flag,
                     {"enable-expert-parallel", "no-enable-expert-parallel", "enable-ep-moe"})) {
    args.wants_expert_parallel = !flag.starts_with("no-");
  } else if (flag == "moe-a2a-backend") {
    args.has_all_to_all = value != "none";
  } else if (flag == "enable-prefill-cp") {
    args.wants_prefill_cp = true;
  } else if (flag == "enable-dp-attention") {
    args.wants_dp_attention = true;
  } else if (!IsHarmless(flag)) {
    args.unknown_flags.emplace_back(spelled);
  }
  return {};
}

}  // namespace

std::string ServerArgs::WhyUntrusted(int64_t gpus) const {
  if (!unknown_flags.empty()) return Format("a key cannot describe {}", JoinWithAnd(unknown_flags));
  if (wants_dp_attention || KnownAbove(attention_dp, 1))
    return "a key cannot describe data-parallel attention";
  if (wants_expert_parallel && ExpertParallelism(gpus) == 1)
    return "expert parallelism is on, but its degree comes to 1";
  return wants_prefill_cp && !pcp ? "--enable-prefill-cp is given without a size" : "";
}

Result<ServerArgs> ParseServerArgs(std::string_view command_line) {
  KW_TRY(const std::vector<std::string> words, SplitWords(command_line));
  ServerArgs args{.is_given = !words.empty()};
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (args.framework.empty()) args.framework = FrameworkNamedBy(word);
    if (!IsFlag(word)) continue;
    const bool takes_next = !Contains(word, "=") && i + 1 < words.size() && !IsFlag(words[i + 1]);
    const std::string_view value = takes_next ? std::string_view(words[i + 1]) : After(word, "=");
    KW_CHECK(Apply(Before(word, "="), value, args));
  }
  return args;
}

}  // namespace kw
