// LDS has a region for each quad, and in that 16 bytes for each thread that sends, in their order.
// With 4 parts of 64 threads, a region has 3 * 1,024 bytes. Threads 69, 133 and 197 write at 80,
// 1,104 and 2,128 in it, and thread 5 adds up those three.
//
// If LDS has too few regions for all of a lane's quads, that takes several rounds.
#include "gemm/generate/local_split.h"

#include <span>

#include "codegen/arithmetic.h"

namespace kw::gemm {
namespace {

int BytesPerPart(const Design& design) { return design.threads_per_part() * kQuadBytes; }

void AddSentQuads(Program& program, const Design& design, Operand quad, Operand address,
                  int region_start) {
  const std::string_view add = AddOf(AccumulatorTypeOf(design.type));
  const Operand total = program.Vgprs(kQuad);
  for (int i = 0; i < kQuad; ++i) ReadAccumulator(program, total[i], quad[i]);
  for (int sender = 0; sender < design.k_parts - 1; ++sender) {
    const Operand sent = program.Vgprs(kQuad);
    const int offset = region_start + (sender * BytesPerPart(design));
    program.Emit(LdsRead(kQuadBytes), {sent, address}, {}, offset);
    for (int i = 0; i < kQuad; ++i) program.Emit(add, {total[i], total[i], sent[i]});
  }
  for (int i = 0; i < kQuad; ++i) WriteAccumulator(program, quad[i], total[i]);
}

}  // namespace

int LocalSplitBytesPerQuad(const Design& design) {
  return (design.k_parts - 1) * BytesPerPart(design);
}

void SumLocalSplit(Program& program, const Design& design, const Accumulators& accumulators,
                   int lds_bytes) {
  const int region_bytes = LocalSplitBytesPerQuad(design);
  const size_t quads_per_round = lds_bytes / region_bytes;
  const Operand first_thread = program.Scalar("v_readfirstlane_b32", {program.thread_id()});
  const codegen::Condition is_sender{"s_cmp_ge_u32", first_thread, design.threads_per_part()};
  const codegen::Condition is_receiver{"s_cmp_lt_u32", first_thread, design.threads_per_part()};
  const Operand read_address =
      program.Vector("v_lshlrev_b32", {codegen::Log2(kQuadBytes), program.thread_id()});
  const Operand write_address = program.Vector("v_add_u32", {-BytesPerPart(design), read_address});

  const std::vector<Operand> quads = accumulators.AllQuads();
  for (size_t first = 0; first < quads.size(); first += quads_per_round) {
    const size_t count = std::min(quads_per_round, quads.size() - first);
    const std::span round = std::span(quads).subspan(first, count);
    program.Emit("s_barrier");  // Nobody is still reading the last tile, or the last round.
    program.Unless(is_receiver, [&] {
      for (int i = 0; i < std::ssize(round); ++i)
        program.Emit(LdsWrite(kQuadBytes), {write_address, round[i]}, {}, i * region_bytes);
    });
    program.Emit("s_barrier");
    program.Unless(is_sender, [&] {
      for (int i = 0; i < std::ssize(round); ++i)
        AddSentQuads(program, design, round[i], read_address, i * region_bytes);
    });
  }
  program.EndIf(is_sender);
}

}  // namespace kw::gemm
