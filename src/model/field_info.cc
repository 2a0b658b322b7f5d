#include "model/field_info.h"

#include <algorithm>

#include "model/field.h"

namespace kw {

const FieldInfo* RecordInfo::Find(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &FieldInfo::name);
  return found == fields.end() ? nullptr : &*found;
}

void RecordInfo::Add(const FieldInfo& field) {
  if (field.presence != Presence::kSpliced) {
    fields.push_back(field);
    field_names.push_back(field.name);
    return;
  }
  for (FieldInfo inner : field.shape.record().fields) {
    if (field.shape.is_nullable) inner.presence = Presence::kWhenKnown;
    // Records that take each other's place may share a name. The first describes it.
    if (Find(inner.name) == nullptr) Add(inner);
  }
}

namespace internal {

void AppendField(const FieldInfo& field, Value value, Value::Object& object) {
  if (field.presence == Presence::kSpliced) {
    object.insert(object.end(), value.object().begin(), value.object().end());
    return;
  }
  if (field.presence == Presence::kWhenKnown && value.is_null()) return;
  object.push_back({std::string(field.name), std::move(value)});
}

bool HasAnyField(const RecordInfo& record, const Value& object) {
  return std::ranges::any_of(object.object(), [&](const Value::Member& member) {
    return record.Find(member.key) != nullptr;
  });
}

tl::unexpected<Error> WrongType(const FieldInfo& field) {
  if (field.presence == Presence::kSpliced)
    return Fail("a field of {} has the wrong type", field.shape.record().name);
  return Fail("'{}' has the wrong type", field.name);
}

}  // namespace internal
}  // namespace kw
