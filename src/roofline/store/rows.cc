#include "roofline/store/rows.h"

#include "roofline/precision.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr const char* kBlank = "na";

std::string TypeText(const std::string& type) { return type.empty() ? kBlank : FoldDtype(type); }
std::string NumberText(Count number) { return number ? std::to_string(*number) : kBlank; }

}  // namespace

std::string CeilingKey::Text() const {
  if (Lowercase(framework) == kDiffusion) {
    return Format("{} fw={} prec={} act={} tp={} pp={} num_steps={} height={} width={}",
                  Lowercase(version), kDiffusion, TypeText(precision), TypeText(activation),
                  NumberText(tp), NumberText(pp), NumberText(steps), NumberText(height),
                  NumberText(width));
  }
  return Format(
      "{} fw={} prec={} act={} kv={} tp={} ep={} tep={} pp={} dcp={} pcp={} conc={} isl={} osl={}",
      Lowercase(version), kLlm, TypeText(precision), TypeText(activation), TypeText(kv),
      NumberText(tp), NumberText(ep), NumberText(has_expert_parallelism), NumberText(pp),
      NumberText(dcp), NumberText(pcp), NumberText(concurrency), NumberText(input_tokens),
      NumberText(output_tokens));
}

bool CeilingRow::IsOperation() const { return Lowercase(row_type) == kOperation; }

}  // namespace kw
