// The wait states expected here are those in sections 4.5 and 7.5 of AMD's CDNA3 guide.
#include "codegen/passes.h"

#include <gmock/gmock.h>

#include "codegen/listing.h"

namespace kw::codegen {
namespace {

using testing::HasSubstr;

std::string TextOf(Program& program) {
  program.Close();
  EXPECT_TRUE(AllocateRegisters(program));
  const AmdFamily& family = *FindAmdTarget("gfx942")->family;
  InsertWaits(program, family);
  InsertWaitStates(program, family);
  return Listing(program).Text();
}

TEST(Passes, AWaitLeavesLaterLoadsInFlightAlsoAroundALoop) {
  Program program;
  const Operand buffer = program.Sgprs(4);
  const std::array values{program.Vgprs(), program.Vgprs(), program.Vgprs()};
  const Operand top = program.NewLabel();
  for (const Operand& value : values) program.Emit("v_mov_b32", {value, 0});
  program.Place(top);
  program.Emit("ds_write_b32", {program.thread_id(), values[0]});
  for (const Operand& value : {values[0], values[1]})
    program.Emit("buffer_load_dword", {value, program.thread_id(), buffer, 0});
  program.Emit("s_barrier");
  program.JumpIf({"s_cmp_eq_u32", buffer[0], 0}, top);
  const std::string text = TextOf(program);
  EXPECT_THAT(text, HasSubstr("s_waitcnt vmcnt(1)\n  ds_write_b32"));
  EXPECT_THAT(text, HasSubstr("s_waitcnt lgkmcnt(0)\n  s_barrier"));
}

TEST(Passes, WaitStatesFollowBranches) {
  Program program;
  const Operand accumulator = program.Agprs(16);
  const Operand input = program.Vector("v_mov_b32", {1.0F});
  program.Emit("v_mfma_f32_32x32x2_f32", {accumulator, input, input, accumulator});
  program.Unless({"s_cmp_eq_u32", program.workgroup_id(0), 0}, [&] {
    for (int i = 0; i < 20; ++i) program.Scalar("s_mov_b32", {i});
  });
  program.Vector("v_accvgpr_read_b32", {accumulator[0]});
  const std::string text = TextOf(program);
  EXPECT_THAT(text, HasSubstr("s_nop 1\n  v_mfma"));
  EXPECT_THAT(text, HasSubstr("s_nop 7\n  s_nop 7\n  s_nop 0\n  v_accvgpr_read"));
}

TEST(Passes, AScalarFromTheVectorUnitIsNotReadyAtOnce) {
  Program program;
  const Operand offset =
      program.Scalar("v_readfirstlane_b32", {program.Vector("v_rcp_f32", {program.thread_id()})});
  program.Vector("buffer_load_dword", {program.thread_id(), program.Sgprs(4), offset});
  const std::string text = TextOf(program);
  EXPECT_THAT(text, HasSubstr("s_nop 0\n  v_readfirstlane"));
  EXPECT_THAT(text, HasSubstr("s_nop 4\n  buffer_load"));
}

// llc 22 puts an s_nop in each of these places.
TEST(Passes, AClauseEndsWhereAReplayWouldGoWrong) {
  Program program;
  const Operand address = program.Sgprs(2);
  program.Unless({"s_cmp_eq_u32", program.workgroup_id(0), 0},
                 [&] { program.Scalar("s_load_dword", {address, 0}); });
  program.Emit("s_load_dwordx2", {address, program.arguments(), 24});
  const Operand buffer = program.Sgprs(4);
  const Operand offset = program.Vector("v_mov_b32", {0});
  program.Emit("s_mov_b32", {buffer[0], address[0]});
  program.Emit("buffer_load_dword", {offset, offset, buffer, 0});
  const Operand value = program.Vector("buffer_load_ubyte", {program.thread_id(), buffer, 0});
  program.Emit("buffer_store_dword", {program.thread_id(), program.thread_id(), buffer, 0});
  program.Emit("ds_write_b32", {offset, value});
  const std::string text = TextOf(program);
  EXPECT_THAT(text, HasSubstr(":\n  s_nop 0\n  s_load_dwordx2"));
  EXPECT_THAT(text, HasSubstr("s_nop 0\n  buffer_load_ubyte"));
  EXPECT_THAT(text, HasSubstr("s_nop 0\n  buffer_store_dword"));
}

TEST(Passes, RegistersAreReusedAndNeverSpilt) {
  Program reusing, hoarding;
  std::vector<Operand> kept;
  for (int i = 0; i < 300; ++i) {
    reusing.Vector("v_mov_b32", {i});
    kept.push_back(hoarding.Vector("v_mov_b32", {i}));
  }
  for (const Operand& value : kept) hoarding.Emit("ds_write_b32", {value, value});
  EXPECT_EQ(AllocateRegisters(reusing)->vgprs, 2);
  EXPECT_FALSE(AllocateRegisters(hoarding));
}

}  // namespace
}  // namespace kw::codegen
