#include "render/listing.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kInstructionWidth = 56;
constexpr int64_t kMaxBars = 6;

int64_t Number(const Value& value) { return value.integer().value_or(0); }

class Listing {
 public:
  Listing(const Kernel& kernel, const Terminal& terminal)
      : kernel_(kernel), terminal_(terminal), has_agprs_(kernel.agprs_referenced > 0) {
    for (const Value& wait : kernel.wait_sites.list()) {
      remarks_[Number(wait["offset"])].push_back(
          Format("{}: {}", WaitLimitText(wait), AwaitedText(wait)));
    }
    for (const auto& [file, peak] : kernel.live_peaks.object()) {
      if (file != "sgprs")
        remarks_[Number(peak["offset"])].push_back(
            Format("peak of live {}", file == "agprs" ? "AGPRs" : "VGPRs"));
    }
    for (const Value& loop : kernel.loops.list()) {
      headers_[Number(loop["offset"])] = &loop;
      depths_[Number(loop["id"])] = std::clamp<int64_t>(Number(loop["depth"]), 0, kMaxBars);
      bar_width_ = std::max(bar_width_, static_cast<int>(depths_[Number(loop["id"])]));
    }
    for (const Value& line : kernel.listing.list()) {
      if (const Count target = line["target"].integer()) targets_.insert(*target);
    }
  }

  std::string Text() {
    const std::string heading =
        Format("offset {:>4}{} {:>4} ", "VGPR", has_agprs_ ? " AGPR" : "", "SGPR");
    margin_ = std::string(heading.size(), ' ');
    text_ = terminal_.Paint(Tone::kStrong, heading + "(live)") + '\n';
    for (const Value& line : kernel_.listing.list()) AddLine(line);
    return std::move(text_);
  }

 private:
  void AddLine(const Value& line) {
    const int64_t offset = Number(line["offset"]);
    std::string bars;
    for (int64_t i = 0; i < depths_[Number(line["loop"])]; ++i) bars += "│";
    bars = PadRight(bars, bar_width_);
    const auto annotate = [&](Tone tone, std::string_view note) {
      text_ += Format("{}{} {}\n", margin_, bars, terminal_.Paint(tone, note));
    };

    if (const auto header = headers_.find(offset); header != headers_.end()) {
      const Value& loop = *header->second;
      annotate(Tone::kWarning,
               Format("; loop {}{}: {}{}", Shown(loop["id"]),
                      loop["main"].flag() == true ? " (main)" : "",
                      Counted(Number(loop["instructions"]), "instruction"),
                      loop["min_cycles"].is_null()
                          ? ""
                          : Format(", an estimated {} cycles or more, bound by {}",
                                   Shown(loop["min_cycles"]), Shown(loop["binding_unit"]))));
    }
    if (targets_.contains(offset)) annotate(Tone::kStrong, Format("L{:x}:", offset));
    if (const std::string_view source = line["source"].text();
        !source.empty() && source != std::exchange(source_, source)) {
      annotate(Tone::kFaint, "  ; " + Printable(FileNameOf(source)));
    }

    std::string instruction = Printable(line["text"].text());
    if (const Count target = line["target"].integer()) {
      instruction = Format("{} {}L{:x}",
                           Contains(instruction, "branch") ? Before(instruction, " ") : instruction,
                           Contains(instruction, "branch") ? "" : "; to ", *target);
    }
    if (const auto remarks = remarks_.find(offset); remarks != remarks_.end()) {
      instruction = PadRight(instruction, kInstructionWidth) +
                    terminal_.Paint(Tone::kGood, " ; " + Join(remarks->second, "; "));
    }
    text_ += Format("{:6x} {:4}{} {:4} {}   {}\n", offset, Number(line["vgprs_live"]),
                    has_agprs_ ? Format(" {:4}", Number(line["agprs_live"])) : "",
                    Number(line["sgprs_live"]), bars, instruction);
  }

  const Kernel& kernel_;
  const Terminal& terminal_;
  bool has_agprs_;
  std::map<int64_t, std::vector<std::string>> remarks_;
  std::map<int64_t, const Value*> headers_;
  std::map<int64_t, int64_t> depths_;
  std::set<int64_t> targets_;
  int bar_width_ = 0;
  std::string margin_;
  std::string_view source_;
  std::string text_;
};

}  // namespace

std::string ListingText(const Kernel& kernel, const Terminal& terminal) {
  if (kernel.listing.is_null())
    return "There is no listing: it needs AMD machine code or assembly.\n";
  std::string text = Listing(kernel, terminal).Text();
  if (!kernel.called_functions) return text;
  for (const CalledFunction& function : *kernel.called_functions) {
    if (function.record == nullptr || function.record->listing.is_null()) continue;
    const std::string title = "Called function " + Printable(Demangle(function.name));
    text += Format("\n{}\n{}", terminal.Paint(Tone::kStrong, title),
                   Listing(*function.record, terminal).Text());
  }
  return text;
}

std::string WaitLimitText(const Value& wait) {
  return Format("{}({})", Shown(wait["counter"]), Shown(wait["limit"]));
}

std::string AwaitedText(const Value& wait) {
  const Value::List& operations = wait["operations"].list();
  if (operations.empty()) return "nothing outstanding";
  const Value& nearest = operations.front();
  const int64_t matrix = Number(nearest["matrix_between"]);
  return Format("{} at {:#x}{}, {} between{}", Shown(nearest["mnemonic"]),
                Number(nearest["offset"]),
                operations.size() > 1 ? Format(" and {} older", operations.size() - 1) : "",
                Counted(Number(nearest["instructions_between"]), "instruction"),
                matrix > 0 ? Format(" ({} matrix)", matrix) : "");
}

}  // namespace kw
