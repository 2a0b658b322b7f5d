// An .ncu-rep is "NVR\0", a file header and blocks. A block is a header and a payload of sources
// and then results, each a protobuf message after its 32-bit length (NVIDIA's Customization Guide,
// "Report File Format"). Field numbers are those that Extra-P's open-source reader uses; those of
// speed-ups and source files were read off published reports. Metric names are indexes into a table
// of strings that each block may add to, even after a launch that uses them.
#include <exception>

#include "profile/nvidia/hot_spots.h"
#include "profile/nvidia/launch_metrics.h"
#include "profile/nvidia/ncu.h"
#include "support/bytes.h"
#include "support/protobuf.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr std::string_view kMagic("NVR\0", 4);
constexpr std::string_view kSamplesPrefix = "smsp__pcsamp_warps_issue_stalled_";

// The field numbers of each kind of message. First, a block's header.
namespace block_tag {
constexpr uint32_t kSourceCount = 1;
constexpr uint32_t kResultCount = 2;
constexpr uint32_t kStrings = 4;
constexpr uint32_t kPayloadBytes = 5;
}  // namespace block_tag

// A module that launches refer to.
namespace source_tag {
constexpr uint32_t kId = 1;
constexpr uint32_t kCubin = 4;
constexpr uint32_t kFiles = 8;
}  // namespace source_tag

// A source file that it embeds.
namespace file_tag {
constexpr uint32_t kPath = 1;
constexpr uint32_t kText = 2;
}  // namespace file_tag

// One result.
namespace launch_tag {
constexpr uint32_t kMangledName = 5;
constexpr uint32_t kFunctionName = 6;
constexpr uint32_t kDemangledName = 7;
constexpr uint32_t kGrid = 10;
constexpr uint32_t kBlock = 11;
constexpr uint32_t kMetric = 13;
constexpr uint32_t kModule = 15;
constexpr uint32_t kRule = 19;
}  // namespace launch_tag

// One of its metrics.
namespace metric_tag {
constexpr uint32_t kNameId = 1;
constexpr uint32_t kValue = 2;
constexpr uint32_t kInstance = 3;
}  // namespace metric_tag

// The part of a metric that one address or unit has.
namespace instance_tag {
constexpr uint32_t kId = 1;
constexpr uint32_t kValue = 2;
}  // namespace instance_tag

// What one rule found.
namespace rule_tag {
constexpr uint32_t kName = 1;
constexpr uint32_t kItems = 3;
constexpr uint32_t kSection = 4;
}  // namespace rule_tag

// One of those items.
namespace item_tag {
constexpr uint32_t kMessage = 1;
constexpr uint32_t kSpeedup = 10;
}  // namespace item_tag

// An item's message.
namespace message_tag {
constexpr uint32_t kText = 1;
constexpr uint32_t kKind = 2;
}  // namespace message_tag

// An item's estimate.
namespace speedup_tag {
constexpr uint32_t kScope = 1;
constexpr uint32_t kPercent = 2;
}  // namespace speedup_tag

constexpr uint32_t kTextValueTag = 1;
constexpr uint64_t kLocalSpeedup = 1;

// Messages nest many levels deep, so a malformed one unwinds to the reader of its block.
struct MalformedMessage : std::exception {};

ProtoField TakeField(std::string_view& message) {
  const std::optional<ProtoField> field = TakeProtoField(message);
  if (!field) throw MalformedMessage();
  return *field;
}

template <typename Visit>
void ForFields(std::string_view message, const Visit& visit) {
  while (!message.empty()) visit(TakeField(message));
}

// The next field with this tag. What follows it stays in `message`, unread.
std::optional<ProtoField> TakeUntil(std::string_view& message, uint32_t tag) {
  while (!message.empty()) {
    const ProtoField field = TakeField(message);
    if (field.tag == tag) return field;
  }
  return std::nullopt;
}

ProtoField FieldOf(std::string_view message, uint32_t tag) {
  ProtoField found;
  ForFields(message, [&](const ProtoField& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

// A metric's value has one field: 1 is text, 2 and 3 are real, and 4 and 5 are whole.
ProtoField ValueIn(std::string_view message) {
  ProtoField value;
  ForFields(message, [&](const ProtoField& field) { value = field; });
  return value;
}

Count Volume(std::string_view dimensions) {
  double volume = 1;
  ForFields(dimensions,
            [&](const ProtoField& field) { volume *= static_cast<double>(field.integer); });
  return !dimensions.empty() && volume >= 1 && volume < 0x1p53 ? Count(static_cast<int64_t>(volume))
                                                               : std::nullopt;
}

// Calls `visit(id, value)` for each instance of a metric.
template <typename Visit>
void ForInstances(std::string_view metric, const Visit& visit) {
  ForFields(metric, [&](const ProtoField& instance) {
    if (instance.tag != metric_tag::kInstance) return;
    uint64_t id = 0;
    uint64_t value = 0;
    ForFields(instance.bytes, [&](const ProtoField& part) {
      if (part.tag == instance_tag::kId) id = ValueIn(part.bytes).integer;
      if (part.tag == instance_tag::kValue) value = ValueIn(part.bytes).integer;
    });
    visit(id, value);
  });
}

void AddRule(std::string_view rule, std::vector<Recommendation>& recommendations) {
  static constexpr std::array kKinds{"info", "info", "warning", "error", "optimization"};
  ForFields(FieldOf(rule, rule_tag::kItems).bytes, [&](const ProtoField& item) {
    const std::string_view message = FieldOf(item.bytes, item_tag::kMessage).bytes;
    if (message.empty()) return;
    const std::string_view speedup = FieldOf(item.bytes, item_tag::kSpeedup).bytes;
    const uint64_t kind = FieldOf(message, message_tag::kKind).integer;
    recommendations.push_back(
        {.rule = std::string(FieldOf(rule, rule_tag::kName).bytes),
         .section = std::string(FieldOf(rule, rule_tag::kSection).bytes),
         .kind = kKinds[kind < kKinds.size() ? kind : 0],
         .message = std::string(FieldOf(message, message_tag::kText).bytes),
         .speedup_pct = FieldOf(speedup, speedup_tag::kPercent).real,
         .speedup_is_local = FieldOf(speedup, speedup_tag::kScope).integer == kLocalSpeedup});
  });
}

class ReportReader {
 public:
  ReportReader(const Input& input, const ReadOptions& options, Contents& contents)
      : input_(input),
        options_(options),
        contents_(contents),
        reader_(input.bytes(), kMagic.size()) {}

  Status Read() {
    KW_CHECK(TakeMessage("the file header"));
    CollectStrings();
    while (!reader_.AtEnd()) {
      try {
        KW_CHECK(ReadBlock());
      } catch (const MalformedMessage&) {
        return Fail("corrupt: the message before offset {:#x} is malformed", reader_.offset());
      }
    }
    return {};
  }

 private:
  Result<std::string_view> TakeMessage(std::string_view what) {
    KW_TRY(const auto size, reader_.Read<uint32_t>(what));
    return reader_.Take(size, what);
  }

  // Stops at a fault, which reading the blocks then finds and reports.
  void CollectStrings() {
    const ByteReader first_block = reader_;
    try {
      while (const Result<std::string_view> header = TakeMessage("")) {
        ForFields(FieldOf(*header, block_tag::kStrings).bytes,
                  [&](const ProtoField& text) { strings_.push_back(text.bytes); });
        if (!reader_.Take(FieldOf(*header, block_tag::kPayloadBytes).integer, "")) break;
      }
    } catch (const MalformedMessage&) {  // NOLINT(bugprone-empty-catch)
    }
    reader_ = first_block;
  }

  Status ReadBlock() {
    KW_TRY(const std::string_view header, TakeMessage("a block header"));
    const uint64_t start = reader_.offset();
    const uint64_t payload_bytes = FieldOf(header, block_tag::kPayloadBytes).integer;
    for (uint64_t i = FieldOf(header, block_tag::kSourceCount).integer; i > 0; --i) {
      KW_TRY(const std::string_view source, TakeMessage("a module"));
      ReadSource(source);
    }
    for (uint64_t i = FieldOf(header, block_tag::kResultCount).integer; i > 0; --i) {
      KW_TRY(const std::string_view result, TakeMessage("a launch"));
      ReadResult(result);
    }
    const uint64_t taken = reader_.offset() - start;
    if (taken > payload_bytes)
      return Fail("corrupt: the block at offset {:#x} overruns its stated size", start);
    if (taken < payload_bytes)
      contents_.problems.push_back(
          Format("the block at offset {:#x} holds results of another kind, such as a profiled "
                 "range, which are not read",
                 start));
    KW_CHECK(reader_.Take(payload_bytes - taken, "a block"));
    return {};
  }

  void ReadSource(std::string_view source) {
    const std::string_view cubin = FieldOf(source, source_tag::kCubin).bytes;
    if (cubin.empty()) return;
    std::map<std::string_view, std::string_view> files;
    ForFields(FieldOf(source, source_tag::kFiles).bytes, [&](const ProtoField& file) {
      files[FieldOf(file.bytes, file_tag::kPath).bytes] =
          FieldOf(file.bytes, file_tag::kText).bytes;
    });
    modules_[FieldOf(source, source_tag::kId).integer] =
        std::make_shared<EmbeddedModule>(input_.data.Part(cubin), std::move(files));
  }

  void ReadMetric(std::string_view metric, RawMetrics& metrics, Samples& samples) const {
    // The name and the value come before the instances, which can be many.
    std::string_view rest = metric;
    const std::optional<ProtoField> name_id = TakeUntil(rest, metric_tag::kNameId);
    const std::optional<ProtoField> value_message = TakeUntil(rest, metric_tag::kValue);
    if (!name_id || !value_message || name_id->integer >= strings_.size()) return;
    const std::string_view name = strings_[name_id->integer];
    const ProtoField value = ValueIn(value_message->bytes);
    if (value.tag == kTextValueTag)
      metrics.Set(std::string(name), value.bytes);
    else if (value.tag != 0)
      metrics.SetNumber(std::string(name), value.real.value_or(static_cast<double>(value.integer)));

    if (name == "launch__function_pcs") {
      ForInstances(metric, [&](uint64_t, uint64_t address) {
        samples.entry = samples.entry.value_or(address);
      });
    } else if (name.starts_with(kSamplesPrefix) && !name.ends_with("_not_issued") &&
               value.integer > 0) {
      ForInstances(metric, [&](uint64_t address, uint64_t count) {
        if (count > 0)
          samples.counts.push_back(
              {address, name.substr(kSamplesPrefix.size()), static_cast<double>(count)});
      });
    }
  }

  void ReadResult(std::string_view message) {
    NcuResult result;
    Launch& launch = result.launch;
    Samples samples;
    uint64_t module_id = 0;
    ForFields(message, [&](const ProtoField& field) {
      if (field.tag == launch_tag::kMangledName) launch.mangled_name = field.bytes;
      if (field.tag == launch_tag::kFunctionName) launch.function_name = field.bytes;
      if (field.tag == launch_tag::kDemangledName) launch.kernel_name = field.bytes;
      if (field.tag == launch_tag::kGrid) launch.grid_size = Volume(field.bytes);
      if (field.tag == launch_tag::kBlock) launch.block_size = Volume(field.bytes);
      if (field.tag == launch_tag::kMetric) ReadMetric(field.bytes, result.metrics, samples);
      if (field.tag == launch_tag::kModule)
        module_id = FieldOf(field.bytes, source_tag::kId).integer;
      if (field.tag == launch_tag::kRule) AddRule(field.bytes, result.recommendations);
    });
    if (launch.kernel_name.empty()) launch.kernel_name = Demangle(launch.mangled_name);
    launch.source_type = "ncu_report";
    launch.launch_id = contents_.launches.size();
    AddHotSpots(std::move(samples), input_.data, modules_[module_id], launch);
    AddNcuLaunch(std::move(result), options_, contents_);
  }

  const Input& input_;
  const ReadOptions& options_;
  Contents& contents_;
  ByteReader reader_;
  std::vector<std::string_view> strings_;
  std::map<uint64_t, std::shared_ptr<EmbeddedModule>> modules_;
};

bool Probe(const Input& input) { return input.bytes().starts_with(kMagic); }

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  if (const Status status = ReportReader(input, options, contents).Read(); !status) {
    return Fail("{}; {} before that could be read, and any after it are lost",
                status.error().message,
                Counted(std::ssize(contents.launches), "launch", "launches"));
  }
  return contents.launches.empty() ? Status(Fail("the report holds no profiled launches"))
                                   : Status();
}

}  // namespace

constexpr Reader kNcuReportReader{.reads_text = false, .probe = Probe, .read = Read};

}  // namespace kw
