// The keys that a finding's `evidence` may have. Each kind of finding gives a few of them.
#pragma once

#include "model/field.h"

namespace kw {

const RecordInfo& EvidenceInfo();

// The row of a record's `evidence`.
template <auto Pointer, typename Record>
constexpr Field<Record> EvidenceField() {
  Field<Record> field = Bind<Pointer, Record>(
      {.name = "evidence",
       .origin = Origin::kDerived,
       .description = "The figures behind the message. Each kind of finding has its own."});
  field.shape = {.is_nullable = true, .record = EvidenceInfo};
  return field;
}

}  // namespace kw
