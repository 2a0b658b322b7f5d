#include <gtest/gtest.h>

#include "codegen/listing.h"
#include "codegen/passes.h"

namespace kw::codegen {
namespace {

// The example at the head of registers.cc.
TEST(Registers, TheWidestAtThePeakGoFirstAndALoopKeepsWhatItNeeds) {
  Program program;
  const Operand a = program.Vector("v_lshlrev_b32", {2, program.thread_id()});
  const Operand top = program.Place(program.NewLabel());
  const Operand b = program.Vector("ds_read_b64", {a});
  const Operand c = program.Vector("v_add_f32", {b[0], b[1]});
  program.Emit("ds_write_b32", {a, c});
  program.Emit("s_cbranch_scc1", {top});
  EXPECT_EQ(AllocateRegisters(program)->vgprs, 4);
  EXPECT_EQ(Listing(program).Text(),
            "  v_lshlrev_b32 v2, 2, v0\n"
            ".L1:\n"
            "  ds_read_b64 v[0:1], v2\n"
            "  v_add_f32 v3, v0, v1\n"
            "  ds_write_b32 v2, v3\n"
            "  s_cbranch_scc1 .L1\n");
}

}  // namespace
}  // namespace kw::codegen
