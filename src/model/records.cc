#include "model/records.h"

#include <algorithm>

#include "support/text.h"

namespace kw {
namespace {

std::string_view NameOfField(const AnyField& field) { return field.info->name; }

template <typename Record>
void Merge(std::span<const Field<Record>> fields, std::vector<AnyField>& all) {
  for (const Field<Record>& field : fields) {
    auto entry = std::ranges::find(all, field.name, NameOfField);
    if (entry == all.end()) entry = all.insert(entry, {.info = &field});
    std::get<const Field<Record>*>(entry->fields) = &field;
  }
}

}  // namespace

std::span<const AnyField> AllFields() {
  static const std::vector<AnyField> kAll = [] {
    std::vector<AnyField> all;
    Merge(Kernel::Fields().fields, all);
    Merge(Launch::Fields().fields, all);
    Merge(TimedKernel::Fields().fields, all);
    return all;
  }();
  return kAll;
}

Result<const AnyField*> FindField(std::string_view name) {
  for (const FieldAlias& alias : KernelFieldAliases()) {
    if (alias.alias == name) name = alias.name;
  }
  std::vector<std::string_view> names;
  for (const AnyField& field : AllFields()) {
    if (field.info->name == name) return &field;
    names.push_back(field.info->name);
  }
  return FailUsage("unknown field '{}'; did you mean '{}'? `kernwright metrics` lists them all",
                   name, NearestName(name, names));
}

}  // namespace kw
