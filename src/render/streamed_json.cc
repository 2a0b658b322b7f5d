#include "render/streamed_json.h"

namespace kw {

void AddResultField(const FieldInfo& field, const Value& value, JsonDocument& document) {
  if (field.presence == Presence::kSpliced) {
    for (const Value::Member& member : value.object()) document.Add(member.key, member.value);
    return;
  }
  if (field.presence == Presence::kWhenKnown && value.is_null()) return;
  if (!field.is_spread) return document.Add(field.name, value);
  document.AddRecords(field.name, [&](const JsonDocument::Emit& emit) {
    for (const Value& record : value.list()) emit(record.object());
  });
}

}  // namespace kw
