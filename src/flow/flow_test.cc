// Runs every analysis on the made-up instruction set of toy_isa.h, which has predicates, jump
// tables, and scoreboards that any instruction can wait for. Expectations follow from the listings
// alone.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "flow/calls.h"
#include "flow/control_flow.h"
#include "flow/liveness.h"
#include "flow/loop_costs.h"
#include "flow/toy_isa.h"
#include "flow/waits.h"
#include "support/format.h"

namespace kw::flow {
namespace {

using toy::FlowOf;
using toy::Lines;
using Numbers = std::vector<int>;
using Table = std::vector<Numbers>;
using Texts = std::vector<std::string>;

Table SuccessorsOf(const ControlFlow& flow) {
  Table successors;
  successors.reserve(flow.blocks.size());
  for (const Block& block : flow.blocks) successors.push_back(block.successors);
  return successors;
}

TEST(FlowBlocks, PredicatedJumpsAndExitsFallThrough) {
  const ControlFlow flow = FlowOf({
      "p0 = test r0",    // Block 0
      "@p0 exit",        //
      "@p0 jump >else",  // Block 1
      "r1 = one",        // Block 2
      "jump >end",       //
      "else: r1 = two",  // Block 3
      "end: exit",       // Block 4
  });
  EXPECT_EQ(SuccessorsOf(flow), (Table{{1}, {3, 2}, {4}, {4}, {}}));
  EXPECT_EQ(flow.blocks[4].predecessors, (Numbers{2, 3}));
  EXPECT_EQ(flow.BlockOf(4), 2);
  EXPECT_EQ(flow.offsets.back(), 14);
  EXPECT_TRUE(flow.loops.empty());
  EXPECT_TRUE(flow.gaps.empty());
}

TEST(FlowBlocks, AJumpTableHasEachTargetOnce) {
  const ControlFlow flow = FlowOf({"top: switch r0 >a >top >a >b", "a: exit", "b: exit"});
  EXPECT_EQ(SuccessorsOf(flow), (Table{{1, 0, 2}, {}, {}}));
  ASSERT_EQ(flow.loops.size(), 1);
  EXPECT_EQ(flow.loops[0].blocks, Numbers{0});
  EXPECT_TRUE(flow.gaps.empty());
}

TEST(FlowBlocks, TheFirstGapOfEachCauseIsKept) {
  const ControlFlow flow =
      FlowOf({"call >100", "junk", "branch >3", "branch >12", "junk", "switch r0"});
  Texts gaps;
  gaps.reserve(flow.gaps.size());
  for (const FlowGap& gap : flow.gaps) gaps.push_back(Format("{} {}", gap.instruction, gap.cause));
  EXPECT_EQ(gaps, (Texts{"0 a call", "1 an undecoded word",
                         "2 a jump to no instruction of this kernel", "5 an indirect jump"}));
}

TEST(FlowBlocks, AnEmptyRoutineHasNothing) {
  const ControlFlow flow = FlowOf({});
  EXPECT_TRUE(flow.blocks.empty());
  EXPECT_TRUE(MatchWaits(flow, 4).empty());
  EXPECT_TRUE(AnalyzeLiveness(flow, toy::kLayout, {}).live.empty());
  EXPECT_TRUE(FindCalls(flow, {}, std::nullopt).empty());
  EXPECT_FALSE(MainLoop(flow, {}));
}

ControlFlow NestedLoops() {
  return FlowOf({"a: op", "b: op", "c: branch >c", "d: branch >b", "e: exit"});
}

TEST(FlowLoops, NestedLoopsKnowTheirParent) {
  const ControlFlow flow = NestedLoops();
  ASSERT_EQ(flow.loops.size(), 2);
  EXPECT_EQ(flow.loops[0].blocks, (Numbers{1, 2, 3}));
  EXPECT_EQ(flow.loops[1].blocks, Numbers{2});
  EXPECT_EQ(flow.loops[1].parent, 0);
  EXPECT_EQ(flow.loops[1].depth, 2);
  EXPECT_TRUE(flow.InLoop(2, 0));
  EXPECT_FALSE(flow.InLoop(3, 1));
}

TEST(FlowLoops, ALoopMayHaveTwoEntriesAndDeadCodeIsNotInIt) {
  const ControlFlow flow =
      FlowOf({"branch >middle", "top: op", "middle: branch >top", "exit", "jump >top"});
  ASSERT_EQ(flow.loops.size(), 1);
  EXPECT_THAT(flow.loops[0].blocks, testing::UnorderedElementsAre(1, 2));
  EXPECT_EQ(flow.blocks[4].root, 4);
}

TEST(FlowLoops, EachUnitTakesItsOwnCheapestPath) {
  const ControlFlow flow =
      FlowOf({"header: branch >else", "then: jump >latch", "else: op", "latch: branch >header"});
  std::vector<BlockCost> costs{{{1, 0}}, {{8, 0}}, {{2, 4}}, {{1, 0}}};
  const LoopPass pass = CheapestPasses(flow, costs).at(0);
  EXPECT_EQ(pass.least, (UnitCosts{4, 0}));
  EXPECT_TRUE(pass.has_branches);

  costs[0].jump_is_unusual = true;
  EXPECT_EQ(CheapestPasses(flow, costs).at(0).least, (UnitCosts{10, 0}));
}

TEST(FlowLoops, TheMainLoopHasTheMostMatrixWorkOrElseInstructions) {
  const ControlFlow flow = NestedLoops();
  std::vector<BlockWork> work(flow.blocks.size());
  EXPECT_EQ(MainLoop(flow, work), 1);  // 1 instruction 64 times, against 2 for 8 times.
  work[1].matrix_flops = 9;
  work[2].matrix_flops = 1;
  EXPECT_EQ(MainLoop(flow, work), 0);  // 72 against 64.
  work[1].retries = true;
  EXPECT_EQ(MainLoop(flow, work), 1);
}

// The figure of one register file at each instruction.
Numbers Live(const Lines& lines, int file = 0, const std::vector<LaneMask>& masks = {}) {
  Numbers counts;
  counts.reserve(lines.size());
  for (const FileCounts& live : AnalyzeLiveness(FlowOf(lines), toy::kLayout, {}, masks).live)
    counts.push_back(live[file]);
  return counts;
}

TEST(FlowLiveness, EachFileIsCountedApart) {
  const Lines lines{"u0 = op", "r62:4 = load u0", "p0 cc = test r62", "@p0 store r63:3 cc", "exit"};
  EXPECT_EQ(Live(lines, 0), (Numbers{0, 4, 4, 3, 0}));
  EXPECT_EQ(Live(lines, 1), (Numbers{1, 1, 0, 0, 0}));
  EXPECT_EQ(Live(lines, 2), (Numbers{0, 0, 1, 1, 0}));
  const RegisterSet referenced = AnalyzeLiveness(FlowOf(lines), toy::kLayout, {}).referenced;
  EXPECT_EQ(toy::kLayout.Count(referenced), (FileCounts{4, 1, 1, 0}));
}

TEST(FlowLiveness, OnlyAWholeWriteThatSurelyRunsEndsALife) {
  const auto live_with = [](std::string_view write) {
    return Live({"r1 = op", "op", write, "store r1"});
  };
  EXPECT_EQ(live_with("r1 = op"), (Numbers{1, 0, 1, 1}));
  EXPECT_EQ(live_with("@p0 r1 = op"), (Numbers{1, 1, 1, 1}));
  EXPECT_EQ(live_with("r1.mix = op"), (Numbers{1, 1, 1, 1}));
  EXPECT_EQ(live_with("r1.lo = op"), (Numbers{1, 1, 1, 1}));
  EXPECT_EQ(Live({"r1 = op", "op", "r1.lo = op", "r1.hi = op", "store r1"}),
            (Numbers{1, 0, 1, 1, 1}));
}

TEST(FlowLiveness, ARegisterHoldsNothingUntilItIsWrittenUnlessItIsAnInput) {
  EXPECT_EQ(Live({"op", "@p0 r1 = op", "store r1"}), (Numbers{0, 1, 1}));
  EXPECT_EQ(Live({"op", "store r1", "exit"}), (Numbers{1, 1, 0}));

  RegisterSet preloaded;
  preloaded.Add(1, 1);
  const ControlFlow flow = FlowOf({"op", "@p0 r1 = op", "store r1"});
  EXPECT_EQ(AnalyzeLiveness(flow, toy::kLayout, preloaded).live[0][0], 1);
}

TEST(FlowLiveness, AValueLivesAroundALoop) {
  EXPECT_EQ(Live({"r0 = op", "top: r1 = op r0", "store r1", "branch >top", "exit"}),
            (Numbers{1, 2, 2, 1, 0}));
}

TEST(FlowLiveness, LanesThatAreOffKeepOnlyTheirOwnRegisters) {
  const Lines lines{"r1 u1 = op", "off", "r1 u1 = op", "on", "store r1 u1"};
  const std::vector<LaneMask> masks{{}, {}, {.depth = 1}, {.depth = 1, .returning_from = 0}, {}};
  EXPECT_EQ(Live(lines, 0, masks), (Numbers{1, 1, 1, 1, 1}));
  EXPECT_EQ(Live(lines, 1, masks), (Numbers{1, 0, 1, 1, 1}));
}

// "4 c0: 1+2/0" says that instruction 4 waits on counter 0 for instruction 1, and that between them
// lie 2 instructions, of which 0 are matrix ones.
Texts Waits(const Lines& lines, int max_outstanding = 16) {
  Texts texts;
  for (const WaitSite& site : MatchWaits(FlowOf(lines), max_outstanding)) {
    std::string& text = texts.emplace_back(Format("{} c{}:", site.instruction, site.counter));
    for (const AwaitedOperation& operation : site.operations) {
      text += Format(" {}+{}/{}", operation.instruction, operation.instructions_between,
                     operation.matrix_between);
    }
  }
  return texts;
}

TEST(FlowWaits, AWaitLeavesTheYoungestOperations) {
  EXPECT_EQ(Waits({"queue0", "queue0", "queue0", "mma", "wait0<=1", "wait0", "wait0"}),
            (Texts{"4 c0: 1+2/1 0+3/1", "5 c0: 2+2/1", "6 c0:"}));
}

TEST(FlowWaits, OnlyAWaitForZeroIsSureOfUnorderedOperations) {
  EXPECT_EQ(Waits({"queue0", "set0", "set0", "wait0<=1", "wait0"}),
            (Texts{"3 c0:", "4 c0: 2+1/0 1+2/0 0+3/0"}));
}

TEST(FlowWaits, AnInstructionWaitsForScoreboardsBeforeItSetsThem) {
  EXPECT_EQ(Waits({
                "r0 = load set5",
                "@p0 r1 = load set2",
                "r2 = mma r0 r1 set5 wait5 wait2",
                "store r2 wait5",
            }),
            (Texts{"2 c2: 1+0/0", "2 c5: 0+1/0", "3 c5: 2+0/0"}));
}

TEST(FlowWaits, APipelinedLoopWaitsForThePassBefore) {
  EXPECT_EQ(Waits({"queue0", "top: queue0", "wait0<=1", "mma", "branch >top", "wait0"}),
            (Texts{"2 c0: 0+1/0 1+4/1", "5 c0: 1+3/1"}));
}

TEST(FlowWaits, TheShortestPathGivesTheDistance) {
  EXPECT_EQ(Waits({"set0", "@p0 jump >end", "mma", "mma", "end: wait0"}), Texts{"4 c0: 0+1/0"});
}

TEST(FlowWaits, AFullCounterHasFinishedItsOldestOperation) {
  EXPECT_EQ(Waits({"queue0", "queue0", "queue0", "wait0"}, /*max_outstanding=*/2),
            Texts{"3 c0: 2+0/0 1+1/0"});
}

// "3: 102 *20" says that instruction 3 calls offset 102, or the pointer that is stored at 20.
Texts Calls(const Lines& lines, std::optional<Holder> return_address = std::nullopt) {
  const toy::Assembler assembled(lines);
  Texts texts;
  for (const CallSite& site :
       FindCalls(BuildControlFlow(assembled.routine()), assembled.steps(), return_address)) {
    std::string& text = texts.emplace_back(Format("{}:", site.instruction));
    for (const CodeAddress& target : site.targets)
      text += Format(" {}{}", target.is_loaded ? "*" : "", target.offset);
  }
  return texts;
}

TEST(FlowCalls, AnAddressIsFollowedIntoALoop) {
  EXPECT_EQ(Calls({"u0 = pc", "u0 = add u0 #100", "u1 = mov u0", "u0 = op", "top: call u1",
                   "call u0", "call >-40", "branch >top"}),
            (Texts{"4: 102", "5:", "6: -40"}));
}

TEST(FlowCalls, ConstantsAndPointersAreFollowed) {
  EXPECT_EQ(Calls({"u0 = pc", "u1 = const #18", "u0 = add u1 u0", "u2 = deref u0", "call u2"}),
            Texts{"4: *20"});
}

TEST(FlowCalls, EachPathGivesATargetUnlessOneIsUnknown) {
  EXPECT_EQ(Calls({"u0 = pc", "branch >end", "u0 = add u0 #8", "end: call u0"}), Texts{"3: 2 10"});
  EXPECT_EQ(Calls({"u0 = pc", "@p0 u0 = add u0 #8", "call u0"}), Texts{"2: 2 10"});
  EXPECT_EQ(Calls({"u0 = pc", "branch >end", "u0 = op", "end: call u0"}), Texts{"3:"});
  EXPECT_EQ(Calls({"u0 = pc", "top: call u0", "u0 = add u0 #8", "branch >top"}), Texts{"1:"});
}

TEST(FlowCalls, OnlyAFunctionMakesTailCalls) {
  const Lines lines{"u0 = pc", "u0 = add u0 #50", "switch u0"};
  EXPECT_EQ(Calls(lines, Holder{.id = 20}), Texts{"2: 52"});
  EXPECT_EQ(Calls(lines), Texts{});
}

TEST(FlowCalls, AFunctionEndsAtTheFirstExitThatNothingPasses) {
  const toy::Assembler assembled({"@p0 exit", "branch >last", "exit", "last: exit", "op", "exit"});
  EXPECT_EQ(FunctionBytes(assembled.routine()), 8);
}

}  // namespace
}  // namespace kw::flow
