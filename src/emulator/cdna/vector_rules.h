// What each vector instruction computes in one lane. vector.cc applies that to a wave.
#pragma once

#include <string_view>

#include "emulator/cdna/operation.h"

namespace kw::cdna {

struct VectorRule {
  Function function = nullptr;
  VectorForm form = VectorForm::kPlain;
};

// `name` is a mnemonic without its "v_" or "v_pk_". Null if it is not emulated.
const VectorRule* FindVectorRule(std::string_view name);

// Of v_cmp_class_f32: 1 if `b` has the bit for the class of `a`, and otherwise 0.
uint64_t IsInClass(Inputs& in);

}  // namespace kw::cdna
