#include "gemm/generate/epilogue.h"

#include "codegen/arithmetic.h"
#include "codegen/buffer.h"

namespace kw::gemm {
namespace {

using codegen::Log2;

constexpr int kFactorBytes = 4;

// The runtime's number for it, as an argument has it.
template <typename Enum>
Operand CodeOf(Enum value) {
  return static_cast<int>(value);
}

}  // namespace

Epilogue::Epilogue(Program& program, const ProblemType& type, Arguments& arguments,
                   const LaneColumns& columns, const Settings& settings)
    : program_(program),
      type_(type),
      columns_(columns),
      is_integer_(type.compute == Type::kI32),
      one_(is_integer_ ? Operand(1) : Operand(1.0F)) {
  d_.emplace(program, columns, MatrixOf(arguments, 'd', type.d, settings.output));
  if (type.uses_e) {
    const Operand address = arguments.Load("e");
    e_.emplace(program, columns, MatrixOf(arguments, 'e', type.e, address));
  }
  if (type.uses_beta) OpenC(arguments);
  LoadAlpha(arguments, settings);
  if (type.scaling() == Scaling::kVector) OpenScaleVectors(arguments);
  if (type.alpha_vector != 0)
    row_vectors_.push_back(OpenFactors(arguments.Load("alpha_vector"), kSideM));
  if (type.scales_cd) scale_d_ = arguments.LoadThrough("scale_d", one_);
  if (type.bias != 0) OpenBias(arguments, settings.bias_type);
  if (type.has_activation()) {
    activation_code_ = arguments.Load("activation");
    activation_parameters_.alpha = arguments.Load("activation_0");
    activation_parameters_.beta = arguments.Load("activation_1");
  }
}

// For 'c', the arguments are ldc and stride_c.
MatrixInMemory Epilogue::MatrixOf(Arguments& arguments, char letter, Type type, Operand address) {
  MatrixInMemory matrix{.type = type, .address = address};
  matrix.leading_dimension = arguments.Load(Format("ld{}", letter));
  matrix.batch_stride = arguments.Load(Format("stride_{}", letter));
  return matrix;
}

void Epilogue::OpenC(Arguments& arguments) {
  const Operand beta = arguments.Load("beta");
  const Operand address = arguments.Load("c");
  c_.emplace(program_, columns_, MatrixOf(arguments, 'c', type_.d, address));
  beta_magnitude_ = is_integer_ ? beta : WithoutSignBit(program_, beta);
  beta_ = program_.Vector("v_mov_b32", {beta});
  if (type_.scales_cd) MultiplyBy(beta_, arguments.LoadThrough("scale_c", one_));
}

void Epilogue::LoadAlpha(Arguments& arguments, const Settings& settings) {
  const Operand alpha = arguments.Load("alpha");
  alpha_ = program_.Vector("v_mov_b32", {alpha});
  if (type_.scaling() != Scaling::kScalar) return;
  if (!settings.is_prescaled[kSideM]) MultiplyBy(alpha_, arguments.LoadThrough("scale_a", one_));
  if (!settings.is_prescaled[kSideN]) MultiplyBy(alpha_, arguments.LoadThrough("scale_b", one_));
}

// A lane's columns are the same for all its rows, so their factors are loaded here.
void Epilogue::OpenScaleVectors(Arguments& arguments) {
  row_vectors_.push_back(OpenFactors(arguments.Load("scale_a"), kSideM));
  const FactorVector scale_b = OpenFactors(arguments.Load("scale_b"), kSideN);
  const Operand offset = OffsetOfFactor(columns_.first);
  column_factors_.reserve(columns_.distances.size());
  for (const int distance : columns_.distances) {
    const Operand factor = LoadFactor(scale_b, offset, distance);
    FillIfNull(factor, scale_b);
    column_factors_.push_back(factor);
  }
}

Epilogue::FactorVector Epilogue::OpenFactors(Operand address, Side side) {
  const codegen::Condition is_null{"s_cmp_eq_u64", address, 0};
  const Operand buffer = BufferAt(program_, address);
  const Operand bits_if_null = program_.Select(is_null, one_, 0);
  const Operand count = program_.Select(is_null, 0, columns_.tile.extent[side]);
  program_.Emit("s_lshl_b32", {SizeOfBuffer(buffer), count, Log2(kFactorBytes)});
  const Operand factors_before = columns_.tile.origin[side];
  Advance(program_, AddressOfBuffer(buffer), factors_before, kFactorBytes, /*element_bytes=*/1);
  return {.buffer = buffer, .bits_if_null = bits_if_null};
}

// A GEMM kernel learns the bias's type only at launch, and so the size of its elements too.
void Epilogue::OpenBias(Arguments& arguments, std::optional<Type> fixed_type) {
  bias_types_ = fixed_type ? std::vector{*fixed_type} : type_.bias_types;
  if (bias_types_.empty()) return;
  const Operand address = arguments.Load("bias");
  const Operand batch_stride = arguments.Load("stride_bias");
  if (bias_types_.size() > 1) bias_type_code_ = arguments.Load("bias_type");
  Operand element_bytes = BytesOf(bias_types_.front());
  for (const Type type : std::span(bias_types_).subspan(1)) {
    const codegen::Condition has_type{"s_cmp_eq_u32", bias_type_code_, CodeOf(type)};
    element_bytes = program_.Select(has_type, BytesOf(type), element_bytes);
  }
  const Tile& tile = columns_.tile;
  bias_buffer_ = BufferAt(program_, address);
  const Operand count = program_.Select({"s_cmp_eq_u64", address, 0}, 0, tile.extent[kSideM]);
  program_.Emit("s_mul_i32", {SizeOfBuffer(bias_buffer_), count, element_bytes});
  const Operand elements_before =
      MultiplyAdd(program_, tile.batch, batch_stride, tile.origin[kSideM]);
  Advance(program_, AddressOfBuffer(bias_buffer_), elements_before, element_bytes, 1);
}

void Epilogue::Finish(const Quads& values, Operand row) {
  ScaleAndAddBias(values, row);
  if (c_) AddC(values, row);
  if (e_) StoreE(values, row);
  ApplyActivation(values);
  if (scale_d_) {
    for (const Operand& quad : values) {
      for (int i = 0; i < kQuad; ++i) MultiplyBy(quad[i], scale_d_);
    }
  }
  d_->Store(values, row, type_.compute);
}

void Epilogue::ScaleAndAddBias(const Quads& values, Operand row) {
  // The factors are first used after the bias's loads are issued, so that all are in flight at
  // once.
  const std::vector<RowFactors> loaded = LoadRowFactors(row);
  Operand bias;
  if (bias_buffer_) {
    bias = program_.Vgprs(kQuad);
    LoadBias(bias, row, bias_types_);
  }
  const RowFactors row_factors = CombineWithAlpha(loaded);
  for (size_t column = 0; column < values.size(); ++column) {
    for (int i = 0; i < kQuad; ++i) {
      const Operand value = values[column][i];
      Widen(program_, value, value, /*index=*/0, AccumulatorTypeOf(type_), type_.compute);
      if (!column_factors_.empty()) MultiplyBy(value, column_factors_[column]);
      if (bias) {
        SetToProductPlus(value, row_factors[i], value, bias[i]);
      } else {
        MultiplyBy(value, row_factors[i]);
      }
    }
  }
}

// One entry for each of `row_vectors_`.
std::vector<Epilogue::RowFactors> Epilogue::LoadRowFactors(Operand row) {
  std::vector<RowFactors> loaded(row_vectors_.size());
  for (size_t vector = 0; vector < row_vectors_.size(); ++vector) {
    const Operand offset = OffsetOfFactor(row);
    for (int i = 0; i < kQuad; ++i) loaded[vector][i] = LoadFactor(row_vectors_[vector], offset, i);
  }
  return loaded;
}

// Each product so far is kept in the registers of its last factor, since alpha's must stay as it
// is.
Epilogue::RowFactors Epilogue::CombineWithAlpha(const std::vector<RowFactors>& loaded) {
  RowFactors products;
  products.fill(alpha_);
  for (size_t vector = 0; vector < loaded.size(); ++vector) {
    for (int i = 0; i < kQuad; ++i) {
      FillIfNull(loaded[vector][i], row_vectors_[vector]);
      MultiplyBy(loaded[vector][i], products[i]);
    }
    products = loaded[vector];
  }
  return products;
}

// Tests for the types from the last. The first needs no test, and so serves for an unknown code.
void Epilogue::LoadBias(Operand quad, Operand row, std::span<const Type> possible_types) {
  const Type type = possible_types.back();
  const std::span others = possible_types.first(possible_types.size() - 1);
  if (others.empty()) return LoadBiasAs(quad, row, type);
  program_.IfElse(
      {"s_cmp_eq_u32", bias_type_code_, CodeOf(type)}, [&] { LoadBiasAs(quad, row, type); },
      [&] { LoadBias(quad, row, others); });
}

void Epilogue::LoadBiasAs(Operand quad, Operand row, Type type) {
  const int bytes = BytesOf(type);
  const Operand offset = program_.Vector("v_lshlrev_b32", {Log2(bytes), row});
  for (int i = 0; i < kQuad; ++i)
    program_.Emit(BufferLoad(bytes), {quad[i], offset, bias_buffer_, 0}, {}, i * bytes);
  for (int i = 0; i < kQuad; ++i)
    Widen(program_, quad[i], quad[i], /*index=*/0, type, type_.compute);
}

// With a beta of zero C is not read, since it may hold NaN.
void Epilogue::AddC(const Quads& values, Operand row) {
  program_.Unless({"s_cmp_eq_u32", beta_magnitude_, 0}, [&] {
    const Quads c = columns_.NewQuads(program_);
    c_->Load(c, row, type_.compute);
    for (size_t column = 0; column < values.size(); ++column) {
      const Operand quad = values[column];
      for (int i = 0; i < kQuad; ++i) SetToProductPlus(quad[i], beta_, c[column][i], quad[i]);
    }
  });
}

// A store overwrites its quads, and D still needs these.
void Epilogue::StoreE(const Quads& values, Operand row) {
  const Quads copies = columns_.NewQuads(program_);
  for (size_t column = 0; column < values.size(); ++column) {
    for (int i = 0; i < kQuad; ++i)
      program_.Emit("v_mov_b32", {copies[column][i], values[column][i]});
  }
  e_->Store(copies, row, type_.compute);
}

// The kernel has the code of every activation that it offers, and skips all but one.
void Epilogue::ApplyActivation(const Quads& values) {
  for (const Activation activation : type_.Activations()) {
    if (activation == Activation::kNone) continue;
    program_.Unless({"s_cmp_lg_u32", activation_code_, CodeOf(activation)}, [&] {
      for (const Operand& quad : values)
        Activate(program_, activation, type_.compute, quad, activation_parameters_);
    });
  }
}

Operand Epilogue::OffsetOfFactor(Operand index) {
  return program_.Vector("v_lshlrev_b32", {Log2(kFactorBytes), index});
}

// The one that is `distance` factors on from `offset`.
Operand Epilogue::LoadFactor(const FactorVector& vector, Operand offset, int distance) {
  const Operand factor = program_.Vgprs();
  program_.Emit(BufferLoad(kFactorBytes), {factor, offset, vector.buffer, 0}, {},
                distance * kFactorBytes);
  return factor;
}

void Epilogue::FillIfNull(Operand factor, const FactorVector& vector) {
  program_.Emit("v_or_b32", {factor, vector.bits_if_null, factor});
}

void Epilogue::MultiplyBy(Operand value, Operand factor) {
  program_.Emit(is_integer_ ? "v_mul_lo_u32" : "v_mul_f32", {value, factor, value});
}

void Epilogue::SetToProductPlus(Operand target, Operand left, Operand right, Operand addend) {
  if (!is_integer_) return program_.Emit("v_fma_f32", {target, left, right, addend});
  const Operand product = program_.Vector("v_mul_lo_u32", {left, right});
  program_.Emit("v_add_u32", {target, product, addend});
}

}  // namespace kw::gemm
