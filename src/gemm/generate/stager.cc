#include "gemm/generate/stager.h"

#include "codegen/arithmetic.h"
#include "codegen/buffer.h"

namespace kw::gemm {
namespace {

using codegen::Log2;

struct ArgumentNames {
  std::string_view address;
  std::string_view leading_dimension;
  std::string_view batch_stride;
  std::string_view scale;
};
constexpr auto kArgumentNames = std::to_array<ArgumentNames>({
    {.address = "a", .leading_dimension = "lda", .batch_stride = "stride_a", .scale = "scale_a"},
    {.address = "b", .leading_dimension = "ldb", .batch_stride = "stride_b", .scale = "scale_b"},
});

Operand LoadScale(const Design& design, Side side, Arguments& arguments) {
  if (!design.is_prescaled(side)) return {};
  return arguments.LoadThrough(kArgumentNames[side].scale, 1.0F);
}

}  // namespace

Stager::Stager(Program& program, const Design& design, Side side, Arguments& arguments,
               const Work& work)
    : program_(program),
      design_(design),
      side_(side),
      is_k_contiguous_(design.is_k_contiguous(side)),
      memory_element_bytes_(BytesOf(design.memory_type(side))),
      plan_(PlanStaging(design, side)),
      scale_(LoadScale(design, side, arguments)),
      packer_(program, design.memory_type(side), design.lds_type(side),
              /*transposes=*/!is_k_contiguous_, scale_),
      rows_(work.tile.extent[side]) {
  OpenBuffer(arguments, work);
  SetFullBufferSize();
  LocateThread();
  PlanLoads();
}

void Stager::OpenBuffer(Arguments& arguments, const Work& work) {
  const ArgumentNames& names = kArgumentNames[side_];
  const Operand address = arguments.Load(names.address);
  const Operand leading_dimension = arguments.Load(names.leading_dimension);
  const Operand batch_stride = arguments.Load(names.batch_stride);
  const InLds<Operand> stride = ToLds<Operand>({.line = leading_dimension, .position = 1});
  Advance(program_, address, work.tile.batch, batch_stride, memory_element_bytes_);
  Advance(program_, address, work.tile.origin[side_], stride.row, memory_element_bytes_);
  Advance(program_, address, work.k_start, stride.k, memory_element_bytes_);
  buffer_ = BufferAt(program_, address);
  line_stride_bytes_ = Multiply(program_, leading_dimension, memory_element_bytes_);
  if (is_k_contiguous_) {
    tile_stride_bytes_ = design_.depth * memory_element_bytes_;
  } else {
    tile_stride_bytes_ = Multiply(program_, line_stride_bytes_, design_.depth);
  }
}

// The last line of a full tile must end on a whole word, or its last elements would load as 0. A
// line along k always does, since the plan divides it evenly into loads of whole words. One along m
// or n may be cut short by the matrix's edge, and is rounded up: 3 halves are 6 bytes, so the
// buffer overhangs by -6 & 3 = 2.
void Stager::SetFullBufferSize() {
  Operand size;
  if (is_k_contiguous_) {
    size = BufferSizeFor(rows_, design_.depth * memory_element_bytes_);
  } else {
    const Operand last_line_bytes = Multiply(program_, rows_, memory_element_bytes_);
    if (memory_element_bytes_ < kWordBytes) {
      const Operand negated = program_.Scalar("s_sub_u32", {0, last_line_bytes});
      overhang_bytes_ = program_.Scalar("s_and_b32", {negated, kWordBytes - 1});
      program_.Emit("s_add_u32", {last_line_bytes, last_line_bytes, overhang_bytes_});
    }
    size = BufferSizeFor(design_.depth, last_line_bytes);
  }
  program_.Emit("s_mov_b32", {SizeOfBuffer(buffer_), size});
}

// Finds the thread's first element from the fields of its number, which staging_plan.h draws.
void Stager::LocateThread() {
  const Operand thread = program_.thread_id();
  const codegen::Bits low_position_field{.first = 0, .width = plan_.low_position_bits};
  const codegen::Bits line_field{.first = plan_.low_position_bits, .width = plan_.line_bits};
  const codegen::Bits high_position_field{.first = line_field.first + line_field.width,
                                          .width = plan_.high_position_bits};
  const int vector_bits = Log2(plan_.vector_width);
  position_ = VectorField(program_, thread, low_position_field, vector_bits);
  if (high_position_field.width > 0) {
    const Operand high = VectorField(program_, thread, high_position_field);
    program_.Emit("v_lshl_or_b32",
                  {position_, high, vector_bits + plan_.low_position_bits, position_});
  }
  const Operand line = VectorField(program_, thread, line_field, Log2(plan_.block_lines));
  const InMemory<Operand> first{.line = line, .position = position_};
  buffer_offset_ = BufferOffsetOf(first);
  lds_address_.emplace(LdsAddressOf(first));
}

// A load's address has three parts: the thread's own offset in a VGPR, the load's line in an SGPR,
// and its position as a constant. SGPRs are few, so only the first lines keep theirs through the
// loop, and Issue multiplies the others out at each load. Lines 0 and 1 need no new register.
void Stager::PlanLoads() {
  constexpr size_t kMostKeptLineOffsets = 8;
  kept_line_offsets_ = {{0, 0}, {1, line_stride_bytes_}};
  loads_.reserve(plan_.loads());
  for (int i = 0; i < plan_.loads(); ++i) {
    const int block = i / plan_.block_lines;
    const int line_in_block = i % plan_.block_lines;
    const int line_pass = block / plan_.position_passes;
    const int position_pass = block % plan_.position_passes;
    const int line = (line_pass * plan_.lines_per_pass()) + line_in_block;
    const int position = position_pass * plan_.positions_per_pass();
    const Operand data = program_.Vgprs(plan_.load_registers());
    loads_.push_back({.data = data, .distance = {.line = line, .position = position}});
    if (kept_line_offsets_.size() < kMostKeptLineOffsets && !kept_line_offsets_.contains(line))
      kept_line_offsets_[line] = Multiply(program_, line_stride_bytes_, line);
  }
}

Stager::InMemory<Operand> Stager::ExtentOfTile(Operand k_left) {
  const Operand depth = program_.Scalar("s_min_i32", {k_left, design_.depth});
  return ToMemory<Operand>({.row = rows_, .k = depth});
}

Operand Stager::BufferSizeFor(Operand lines, Operand last_line_bytes) {
  const Operand last_line = program_.Scalar("s_sub_u32", {lines, 1});
  return MultiplyAdd(program_, last_line, line_stride_bytes_, last_line_bytes);
}

Operand Stager::BufferOffsetOf(InMemory<Operand> place) {
  const Operand line_offset = program_.Vector("v_mul_lo_u32", {line_stride_bytes_, place.line});
  return program_.Vector("v_lshl_add_u32",
                         {place.position, Log2(memory_element_bytes_), line_offset});
}

LdsAddress Stager::LdsAddressOf(InMemory<Operand> place) {
  const auto [row, k] = ToLds(place);
  const Operand byte = program_.Vector("v_lshlrev_b32", {Log2(design_.lds_element_bytes()), k});
  return {program_, design_, side_, row, byte};
}

void Stager::Issue(const Load& load) {
  const auto kept = kept_line_offsets_.find(load.distance.line);
  const Operand line_offset = kept != kept_line_offsets_.end()
                                  ? kept->second
                                  : Multiply(program_, line_stride_bytes_, load.distance.line);
  program_.Emit(BufferLoad(plan_.load_bytes), {load.data, buffer_offset_, buffer_, line_offset}, {},
                load.distance.position * memory_element_bytes_);
}

void Stager::LoadTile() {
  for (const Load& load : loads_) Issue(load);
}

void Stager::AdvanceToNextTile() {
  Advance(program_, AddressOfBuffer(buffer_), tile_stride_bytes_);
}

void Stager::EndBufferExactly(Operand k_left) {
  const InMemory<Operand> extent = ExtentOfTile(k_left);
  const Operand last_line_bytes = Multiply(program_, extent.position, memory_element_bytes_);
  const Operand size = BufferSizeFor(extent.line, last_line_bytes);
  program_.Compare({"s_cmp_gt_i32", k_left, 0});
  program_.Emit("s_cselect_b32", {SizeOfBuffer(buffer_), size, 0});
}

// Where lines run along k, a load past the end of k gets padding or the start of the next line, and
// that must not be added to the results. Otherwise such a k is a line outside the buffer, and is 0.
//
// Each loaded word keeps as many of its low bits as lie before the end of k. With 27 halves left, a
// thread at position 24 has 3 real ones, which are 48 bits:
//
//   word        0    1            2            3
//   kept_bits   32   16           0            0
//   to_clear    0    0xffff0000   0xffffffff   0xffffffff
void Stager::ClearPastK(Operand k_left) {
  if (!is_k_contiguous_) return;
  const int element_bits = kByteBits * memory_element_bytes_;
  const Operand real_elements = program_.Vector("v_sub_u32", {k_left, position_});
  const Operand real_bits = program_.Vector("v_lshlrev_b32", {Log2(element_bits), real_elements});
  for (int pass = 0; pass < plan_.position_passes; ++pass) {
    for (int word = 0; word < plan_.load_registers(); ++word) {
      const int bits_before =
          (pass * plan_.positions_per_pass() * element_bits) + (word * kWordBits);
      const Operand kept_bits = program_.Vector("v_add_u32", {-bits_before, real_bits});
      program_.Emit("v_med3_i32", {kept_bits, kept_bits, 0, kWordBits});  // Clamps.
      // A 32-bit shift takes its count modulo 32, so this shifts 64 bits and uses the low word.
      const Operand to_clear = program_.Vector("v_lshlrev_b64", {kept_bits, -1})[0];
      // A block is one load here, and the same mask serves this pass in every line.
      for (size_t i = pass; i < loads_.size(); i += plan_.position_passes) {
        const Operand data = loads_[i].data[word];
        program_.Emit("v_bfi_b32", {data, to_clear, 0, data});  // data &= ~to_clear
      }
    }
  }
}

// `place` is within the block, as is `first` below.
Packer::Element Stager::ElementOf(Block block, InLds<int> place) const {
  const auto [line, position] = ToMemory(place);
  const int elements_per_word = kWordBytes / memory_element_bytes_;
  return {.word = block[line].data[position / elements_per_word],
          .index = position % elements_per_word};
}

// As many k of one row as fill a write, in consecutive registers. A transposed block has them in
// different loads. For a block of 2 lines of halves, row 3 is the high half of word 1 of each load,
// and those two halves are packed into a new word.
Operand Stager::DataToWrite(Block block, InLds<int> first) {
  const int words = plan_.write_bytes / kWordBytes;
  const bool is_written_as_loaded = plan_.block_lines == 1 && !design_.is_converted(side_);
  // `word` is one register of a load, and Part() widens it to take in the load's next registers.
  if (is_written_as_loaded) return ElementOf(block, first).word.Part(0, words);

  const int elements_per_word = kWordBytes / design_.lds_element_bytes();
  const Operand data = program_.Vgprs(words);
  for (int word = 0; word < words; ++word) {
    const int first_k = first.k + (word * elements_per_word);
    std::array<Packer::Element, kWordBytes> elements;
    for (int i = 0; i < elements_per_word; ++i)
      elements[i] = ElementOf(block, {.row = first.row, .k = first_k + i});
    packer_.Pack(data[word], std::span(elements).first(elements_per_word));
  }
  return data;
}

void Stager::Write(Block block, InLds<int> first) {
  const Operand data = DataToWrite(block, first);
  const InLds<int> to_block = ToLds(block.front().distance);
  const int rows = to_block.row + first.row;
  const int bytes = (to_block.k + first.k) * design_.lds_element_bytes();
  const auto [address, offset] = lds_address_->At(rows, bytes);
  program_.Emit(LdsWrite(plan_.write_bytes), {address, data}, {}, offset);
  // LdsAddress keeps each address that it makes in a VGPR, for later writes to share. Each write of
  // a transposed block is to another row, so keeping theirs would tie up many VGPRs.
  if (!is_k_contiguous_) lds_address_->ReleaseRegisters();
}

// A block along k is one row, which may take several writes. Any other has one write for each row.
void Stager::AddExchangeTasks(std::vector<Task>& tasks) {
  const int k_per_write = plan_.write_bytes / design_.lds_element_bytes();
  const int positions_per_write = is_k_contiguous_ ? k_per_write : 1;
  for (size_t first_load = 0; first_load < loads_.size(); first_load += plan_.block_lines) {
    const Block block(&loads_[first_load], plan_.block_lines);
    for (int position = 0; position < plan_.vector_width; position += positions_per_write) {
      const InLds<int> first = ToLds<int>({.line = 0, .position = position});
      tasks.emplace_back([this, block, first] { Write(block, first); });
    }
    for (const Load& load : block) tasks.emplace_back([this, &load] { Issue(load); });
  }
}

// Puts back the real elements of any word that crossed the end of the buffer, and so loaded as 0.
//
// Take an A of halves with m = 3, k = 2 and lda = 3. Its buffer has 12 bytes. The second line
// starts at byte 6, so it is loaded as the words at 6 and at 10. The word at 10 ends outside the
// buffer, and takes the matrix's last element with it.
//
// What is lost is among the buffer's last 3 bytes. If lines are very short those are in several,
// but they are always within the last 4 positions of the last 4 lines. So 16 threads each load one
// of those elements by itself, and write it over its place in LDS. The other threads repeat their
// work, and an element that was not lost is written again unchanged, so nothing needs a mask.
void Stager::MendCorner(Operand k_left) {
  constexpr int kCornerBits = 2;
  constexpr uint32_t kLargestSize = UINT32_MAX;
  if (memory_element_bytes_ == kWordBytes) return;

  // Counts back from the last by two bits of the thread's number, and stops at the first.
  const auto one_of_last_four = [&](Operand count, int first_bit) {
    const Operand last = program_.Scalar("s_sub_u32", {count, 1});
    const Operand back =
        VectorField(program_, program_.thread_id(), {.first = first_bit, .width = kCornerBits});
    const Operand index = program_.Vector("v_sub_u32", {last, back});
    return program_.Vector("v_max_i32", {0, index});
  };
  const InMemory<Operand> extent = ExtentOfTile(k_left);
  InMemory<Operand> place;
  place.line = one_of_last_four(extent.line, /*first_bit=*/kCornerBits);
  place.position = one_of_last_four(extent.position, /*first_bit=*/0);

  // `buffer_` has moved on by a tile, so this steps back. The element is known to be in the matrix,
  // so the load needs no bounds check.
  const Operand earlier_buffer = BufferAt(program_, AddressOfBuffer(buffer_));
  const Operand start = AddressOfBuffer(earlier_buffer);
  program_.Emit("s_sub_u32", {start[0], start[0], tile_stride_bytes_});
  program_.Emit("s_subb_u32", {start[1], start[1], 0});
  program_.Emit("s_mov_b32", {SizeOfBuffer(earlier_buffer), kLargestSize});
  const Operand buffer_offset = BufferOffsetOf(place);
  const Operand value =
      program_.Vector(BufferLoad(memory_element_bytes_), {buffer_offset, earlier_buffer, 0});

  // The packer makes only whole words, so it gets copies of the element, of which one is written.
  if (design_.is_converted(side_)) {
    const Packer::Element copy{.word = program_.Vector("v_mov_b32", {value}), .index = 0};
    packer_.Pack(value, std::vector(kWordBytes / design_.lds_element_bytes(), copy));
  }
  const auto [address, offset] = LdsAddressOf(place).At(0, 0);
  program_.Emit(LdsWrite(design_.lds_element_bytes()), {address, value}, {}, offset);
}

}  // namespace kw::gemm
