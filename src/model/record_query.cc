// A gate (--fail-on) fails where its condition is true, and must not pass on what could not be
// seen. So a condition is judged in up to three steps:
//
//   1. On the figures as they stand. If it is true or unknown there, that is the verdict.
//   2. If it is false, again with each figure hidden that is only a lower bound. A kernel that
//      shows 2 spills and calls through a pointer fails `spills > 0`, but `spills > 4` is unknown
//      for it.
//   3. If it is unknown, names occupancy, and the workgroup size is open (left to the launch): at
//      every size. If all sizes agree, that is the verdict.
#include "model/record_query.h"

#include <algorithm>

#include "model/kernel_occupancy.h"
#include "support/text.h"

namespace kw {
namespace {

// A gate that is true at every size shows its values at this one.
constexpr int64_t kTypicalWorkgroupSize = 256;

// Filters on these may name a word that never occurs, and scripts that do must keep working.
constexpr std::string_view kLenientFields = "source_type category roofline_bound match";

Variable VariableFor(std::string name, const FieldInfo& field) {
  Variable variable{.name = std::move(name), .type = field.type};
  if (field.type != FieldType::kObject) {
    if (!IsAmong(field.name, kLenientFields)) variable.values = field.values;
    return variable;
  }
  // An object with free keys may still list, as its `values`, the keys that can occur.
  variable.members = field.values;
  if (field.shape.record != nullptr) variable.members = field.shape.record().field_names;
  // Counts of instructions leave out the kinds that the kernel has none of.
  variable.absent_is_zero = field.unit == "instructions";
  return variable;
}

constexpr std::string_view kOccupancyFields =
    "occupancy occupancy_pct occupancy_limiter blocks_per_sm workgroups_per_cu";

// An AMD descriptor already allows for whatever may be called.
bool LinkingMayAddRegisters(const Kernel& kernel) {
  return kernel.is_nvidia() && kernel.unfollowed_calls > 0;
}

// A kernel whose spills could not all be counted may deserve a finding that it lacks. With
// "spills" added to `ids`, a gate on that finding is no longer false in step 2, and so is unknown.
Value WithPossibleFindings(const Kernel& kernel, const Value& ids) {
  // A cubin tells spills from other uses of the stack only where ptxas has marked them.
  const bool lacks_spill_marks = kernel.source_type == "cubin" && !kernel.spills();
  const bool may_hide_spills = kernel.spills_complete == false || lacks_spill_marks;
  if (!may_hide_spills) return ids;
  Value::List possible = ids.list();
  if (std::ranges::find(possible, Value("spills")) == possible.end())
    possible.emplace_back("spills");
  return possible;
}

// Whether the true value may be worse than the one that the kernel shows.
bool IsPartial(const KernelField& field, const Kernel& kernel) {
  const bool needs_flow_analysis = field.depth > Depth::kCounts;
  if (needs_flow_analysis) return kernel.flow_complete == false && field.name != "flow_complete";
  const bool occupancy_may_fall =
      IsAmong(field.name, kOccupancyFields) && LinkingMayAddRegisters(kernel);
  return occupancy_may_fall || IsLowerBound(field, kernel);
}

template <typename Record>
bool IsPartial(const Field<Record>& /*field*/, const Record& /*record*/) {
  return false;
}

// Sets the occupancy for that size, and leaves `workgroup_size` itself unknown.
void AssumeSizeIfOpen(int64_t size, Kernel& kernel) {
  if (kernel.workgroup_size) return;
  kernel.workgroup_size = size;
  SetOccupancy(kernel);
  kernel.workgroup_size.reset();
}

}  // namespace

bool IsLowerBound(const FieldInfo& field, const Kernel& kernel) {
  if (Contains(field.name, "spill")) return kernel.spills_complete == false;
  if (IsOneOf(field.name, {"scratch_bytes", "stack_bytes"}))
    return kernel.unfollowed_calls > 0 || kernel.dynamic_stack == true;
  if (field.name == "registers_per_thread") return LinkingMayAddRegisters(kernel);
  if (field.name == "total_shared_bytes") return kernel.LacksDynamicSize();
  return field.unit == "instructions" && kernel.counts_complete() == false;
}

Result<Condition> Condition::Compile(std::string_view option, std::string_view text,
                                     bool for_diff) {
  Condition condition;
  std::vector<Variable> variables;
  const auto declare = [&](std::string_view name, const AnyField& any) {
    const FieldInfo& field = *any.info;
    for (const std::string_view prefix : {"", "old.", "new."}) {
      if (!for_diff && !prefix.empty()) break;
      variables.push_back(VariableFor(Format("{}{}", prefix, name), field));
      condition.sources_.push_back({.field = &any, .is_old = prefix == "old."});
    }
  };
  for (const AnyField& field : AllFields()) declare(field.info->name, field);
  for (const FieldAlias& alias : KernelFieldAliases()) {
    KW_TRY(const AnyField* field, FindField(alias.name));
    declare(alias.alias, *field);
  }
  if (for_diff) {
    variables.push_back({.name = "change", .type = FieldType::kText, .values = kEnumNames<Change>});
    condition.sources_.push_back({.field = nullptr, .is_old = false});
  }
  auto expression = Expression::Compile(text, variables);
  if (!expression) return FailUsage("{}: {}", option, expression.error().message);
  condition.text_ = text;
  condition.expression_ = std::move(*expression);
  if (!condition.AppliesTo<Kernel>() && !condition.AppliesTo<Launch>() &&
      !condition.AppliesTo<TimedKernel>())
    return FailUsage(
        "{}: no one kind of record has all of these fields; `kernwright metrics` lists them by "
        "kind",
        option);
  return condition;
}

template <typename Record>
Expression::Lookup Condition::LookupIn(const Subject<Record>& subject, bool hide_partial) const {
  return [this, &subject, hide_partial](size_t variable) -> Value {
    const Source& source = sources_[variable];
    if (source.field == nullptr) return NameOf(subject.change);
    const Field<Record>& field = *source.field->In<Record>();
    const Record* record = source.is_old ? subject.old : subject.current;
    if (record == nullptr || (hide_partial && IsPartial(field, *record))) return {};
    if constexpr (std::is_same_v<Record, Kernel>) {
      if (hide_partial && field.name == "finding_ids")
        return WithPossibleFindings(*record, field.Get(*record));
    }
    return field.Get(*record);
  };
}

template <typename Record>
std::optional<bool> Condition::Test(const Subject<Record>& subject) const {
  return expression_.Evaluate(LookupIn(subject));
}

// Steps 1 and 2 at the head of this file.
template <typename Record>
Condition::Verdict Condition::Judge(const Subject<Record>& subject) const {
  const auto twins =
      subject.is_same_code ? Expression::Twins::kEqual : Expression::Twins::kUnrelated;
  const std::optional<bool> holds = expression_.Evaluate(LookupIn(subject), twins);
  const bool is_true_or_unknown = holds != false;
  if (is_true_or_unknown)
    return {.holds = holds, .values = expression_.References(LookupIn(subject))};
  const Expression::Lookup whole_figures = LookupIn(subject, /*hide_partial=*/true);
  if (expression_.Evaluate(whole_figures, twins) == false) return {.holds = false};
  return {.holds = std::nullopt, .values = expression_.References(whole_figures)};
}

// Step 3. Empty if it does not apply, or decides nothing. The two builds of a `diff` are taken to
// be launched alike, so where one states a size, no other is tried.
std::optional<Condition::Verdict> Condition::JudgeAtEachSize(const Subject<Kernel>& subject) const {
  const auto depends_on_size = [](const AnyField* field) {
    return IsAmong(field->info->name, kOccupancyFields);
  };
  if (subject.current == nullptr || std::ranges::none_of(Fields(), depends_on_size))
    return std::nullopt;
  // Outside `diff` there is no old kernel, and the current one stands in for it here.
  const Kernel& original_old = subject.old != nullptr ? *subject.old : *subject.current;
  if (subject.current->workgroup_size && original_old.workgroup_size) return std::nullopt;
  const Count stated = subject.current->workgroup_size ? subject.current->workgroup_size
                                                       : original_old.workgroup_size;
  const int64_t least = stated.value_or(kWarpSize);
  const int64_t most = stated.value_or(kMaxWorkgroupSize);

  Kernel current = *subject.current;
  Kernel old = original_old;
  Subject<Kernel> sized = subject;
  sized.current = &current;
  if (subject.old != nullptr) sized.old = &old;
  std::optional<Verdict> agreed;
  for (int64_t size = least; size <= most; size += kWarpSize) {
    AssumeSizeIfOpen(size, current);
    AssumeSizeIfOpen(size, old);
    Verdict verdict = Judge(sized);
    if (!verdict.holds.has_value() || (agreed && agreed->holds != verdict.holds))
      return std::nullopt;
    verdict.values.push_back({"assumed_workgroup_size", size});
    if (!agreed || size == kTypicalWorkgroupSize) agreed = std::move(verdict);
  }
  return agreed;
}

template <typename Record>
void Condition::Check(const Subject<Record>& subject, Gate& gate) const {
  ++gate.checked;
  Verdict verdict = Judge(subject);
  if constexpr (std::is_same_v<Record, Kernel>) {
    if (!verdict.holds.has_value()) verdict = JudgeAtEachSize(subject).value_or(verdict);
  }
  // A kernel that vanished has no values to be unsure of.
  if (verdict.holds == false || (!verdict.holds.has_value() && subject.current == nullptr)) return;
  const Record& named = subject.current != nullptr ? *subject.current : *subject.old;
  std::vector<Gate::Entry>& entries = verdict.holds.has_value() ? gate.failed : gate.unknown;
  entries.push_back({.kernel_name = named.kernel_name,
                     .architecture = named.architecture,
                     .file_path = named.file_path,
                     .values = std::move(verdict.values),
                     .is_added = subject.change == Change::kAdded});
}

template std::optional<bool> Condition::Test(const Subject<Kernel>&) const;
template std::optional<bool> Condition::Test(const Subject<Launch>&) const;
template std::optional<bool> Condition::Test(const Subject<TimedKernel>&) const;
template void Condition::Check(const Subject<Kernel>&, Gate&) const;
template void Condition::Check(const Subject<Launch>&, Gate&) const;
template void Condition::Check(const Subject<TimedKernel>&, Gate&) const;

std::vector<const AnyField*> Condition::Fields() const {
  std::vector<const AnyField*> fields;
  for (const size_t variable : expression_.used()) {
    if (const AnyField* field = sources_[variable].field) fields.push_back(field);
  }
  return fields;
}

bool Condition::TestsForNull(const AnyField& field) const {
  return std::ranges::any_of(expression_.used(), [&](size_t variable) {
    return sources_[variable].field == &field && expression_.TestsForNull(variable);
  });
}

Depth Condition::depth() const {
  Depth deepest = Depth::kCounts;
  for (const AnyField* field : Fields()) deepest = std::max(deepest, field->info->depth);
  return deepest;
}

KernelSelector::KernelSelector(std::string text) : text_(std::move(text)) {
  if (std::ranges::all_of(text_, IsDigit)) index_ = ParseInteger(text_);
  // As a regular expression, "gemm*" would match "gem" anywhere.
  const bool is_glob = text_.find_first_of("^$.+|()[]{}\\") == std::string::npos;
  if (auto pattern = is_glob ? Regex::FromGlob(text_) : Regex::Compile(text_))
    patterns_.push_back(*pattern);
  if (is_glob) return;
  // "*gemm<1.5>*" has a dot, and is a glob all the same.
  if (auto pattern = Regex::FromGlob(text_)) patterns_.push_back(*pattern);
}

bool KernelSelector::MayMatch(std::string_view kernel_name) const {
  const auto matches = [&](std::string_view name) {
    if (Contains(name, text_)) return true;
    Consume(name, "void ");
    return std::ranges::any_of(patterns_, [&](const Regex& regex) { return regex.FoundIn(name); });
  };
  return index_.has_value() || matches(kernel_name) || matches(Demangle(kernel_name));
}

bool KernelSelector::IsExact(std::string_view kernel_name) const {
  const std::string demangled = Demangle(kernel_name);
  return IsOneOf(text_, {kernel_name, demangled, Before(demangled, "(")});
}

Result<std::vector<SortKey>> ParseSortKeys(std::string_view text) {
  std::vector<SortKey> keys;
  KW_TRY(const std::vector<SortTerm> terms, ParseSortTerms(text));
  for (const SortTerm& term : terms) {
    KW_TRY(const AnyField* field, FindField(term.name));
    KW_TRY(const bool descending, term.IsDescending(field->info->type));
    keys.push_back({field, descending});
  }
  return keys;
}

}  // namespace kw
