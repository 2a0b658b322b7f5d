// The columns of each file, in the order in which they are written.
#include "roofline/numbers.h"
#include "roofline/store/rows.h"

namespace kw {

RecordFields<CeilingRow> CeilingRow::Fields() {
  static constexpr auto kFields = std::to_array<Field<CeilingRow>>({
      Bind<&CeilingRow::row_type>({.name = "row_type"}),
      Bind<&CeilingRow::op_name>({.name = "op_name"}),
      Bind<&CeilingKey::version, CeilingRow>({.name = "key_version"}),
      Bind<&CeilingKey::framework, CeilingRow>({.name = "fw"}),
      Bind<&CeilingKey::precision, CeilingRow>({.name = "prec"}),
      Bind<&CeilingKey::activation, CeilingRow>({.name = "act"}),
      Bind<&CeilingKey::kv, CeilingRow>({.name = "kv"}),
      Bind<&CeilingKey::tp, CeilingRow>({.name = "tp"}),
      Bind<&CeilingKey::ep, CeilingRow>({.name = "ep"}),
      Bind<&CeilingKey::has_expert_parallelism, CeilingRow>({.name = "tep"}),
      Bind<&CeilingKey::pp, CeilingRow>({.name = "pp"}),
      Bind<&CeilingKey::dcp, CeilingRow>({.name = "dcp"}),
      Bind<&CeilingKey::pcp, CeilingRow>({.name = "pcp"}),
      Bind<&CeilingKey::concurrency, CeilingRow>({.name = "conc"}),
      Bind<&CeilingKey::input_tokens, CeilingRow>({.name = "isl"}),
      Bind<&CeilingKey::output_tokens, CeilingRow>({.name = "osl"}),
      Bind<&CeilingKey::steps, CeilingRow>({.name = "num_steps"}),
      Bind<&CeilingKey::height, CeilingRow>({.name = "height"}),
      Bind<&CeilingKey::width, CeilingRow>({.name = "width"}),
      Bind<&CeilingRow::mem_tok_per_sec>({.name = "mem_tok_per_sec"}),
      Bind<&CeilingRow::cmp_tok_per_sec>({.name = "cmp_tok_per_sec"}),
      Bind<&CeilingRow::peak_tok_per_sec>({.name = "peak_tok_per_sec"}),
      Bind<&CeilingRow::prefill_tok_per_sec>({.name = "prefill_tok_per_sec"}),
      Bind<&CeilingRow::bound_kind>({.name = "bound_kind"}),
      Bind<&CeilingRow::theoretical_peak_tok_per_sec>({.name = "theoretical_peak_tok_per_sec"}),
      Bind<&CeilingRow::hbm_bw_gbps>({.name = "hbm_bw_gbps"}),
      Bind<&CeilingRow::peak_achievable_tflops>({.name = "peak_achievable_tflops"}),
      Bind<&CeilingRow::roofline_ideal_ms>({.name = "roofline_ideal_ms"}),
      Bind<&CeilingRow::compute_peak_convention>({.name = "compute_peak_convention"}),
      Bind<&CeilingRow::compute_peak_source>({.name = "compute_peak_source"}),
      Bind<&CeilingRow::flops>({.name = "flops", .round = IntegerIfWhole}),
      Bind<&CeilingRow::bytes_moved>({.name = "bytes_moved", .round = IntegerIfWhole}),
      Bind<&CeilingRow::ai>({.name = "ai"}),
      Bind<&CeilingRow::time_s>({.name = "time_s"}),
      Bind<&CeilingRow::pct_time>({.name = "pct_time"}),
  });
  return {.name = "CeilingRow", .fields = kFields};
}

RecordFields<PeaksRow> PeaksRow::Fields() {
  static constexpr auto kFields = std::to_array<Field<PeaksRow>>({
      Bind<&PeaksRow::name>({.name = "name"}),
      Bind<&PeaksRow::mem_bw_gbps>({.name = "mem_bw_gbps"}),
      Bind<&PeaksRow::matrix_bf16_tflops>({.name = "matrix_bf16_tflops"}),
      Bind<&PeaksRow::matrix_fp16_tflops>({.name = "matrix_fp16_tflops"}),
      Bind<&PeaksRow::matrix_fp32_tflops>({.name = "matrix_fp32_tflops"}),
      Bind<&PeaksRow::matrix_fp8_tflops>({.name = "matrix_fp8_tflops"}),
      Bind<&PeaksRow::matrix_mx4_tflops>({.name = "matrix_mx4_tflops"}),
      Bind<&PeaksRow::matrix_int8_tflops>({.name = "matrix_int8_tflops"}),
      Bind<&PeaksRow::vector_fp32_tflops>({.name = "vector_fp32_tflops"}),
      Bind<&PeaksRow::matrix_peak_convention>({.name = "matrix_peak_convention"}),
  });
  return {.name = "PeaksRow", .fields = kFields};
}

RecordFields<GeometryRow> GeometryRow::Fields() {
  static constexpr auto kFields = std::to_array<Field<GeometryRow>>({
      Bind<&GeometryRow::model_id>({.name = "model_id"}),
      Bind<&GeometryRow::weight_bytes>({.name = "weight_bytes", .round = IntegerIfWhole}),
      Bind<&GeometryRow::num_layers>({.name = "num_layers"}),
      Bind<&GeometryRow::num_kv_heads>({.name = "num_kv_heads"}),
      Bind<&GeometryRow::head_dim>({.name = "head_dim"}),
      Bind<&GeometryRow::weight_dtype_bytes>({.name = "weight_dtype_bytes"}),
      Bind<&GeometryRow::active_weight_bytes>(
          {.name = "active_weight_bytes", .round = IntegerIfWhole}),
      Bind<&GeometryRow::num_experts>({.name = "num_experts"}),
      Bind<&GeometryRow::experts_per_tok>({.name = "experts_per_tok"}),
      Bind<&GeometryRow::expert_weight_bytes>(
          {.name = "expert_weight_bytes", .round = IntegerIfWhole}),
      Bind<&GeometryRow::expert_weight_dtype_bytes>({.name = "expert_weight_dtype_bytes"}),
      Bind<&GeometryRow::hidden_size>({.name = "hidden_size"}),
      Bind<&GeometryRow::intermediate_size>({.name = "intermediate_size"}),
      Bind<&GeometryRow::moe_intermediate_size>({.name = "moe_intermediate_size"}),
      Bind<&GeometryRow::moe_hidden_size>({.name = "moe_hidden_size"}),
      Bind<&GeometryRow::vocab_size>({.name = "vocab_size"}),
      Bind<&GeometryRow::num_attention_heads>({.name = "num_attention_heads"}),
      Bind<&GeometryRow::moe_layers>({.name = "moe_layers"}),
      Bind<&GeometryRow::dense_ffn_layers>({.name = "dense_ffn_layers"}),
  });
  return {.name = "GeometryRow", .fields = kFields};
}

RecordFields<StoredKernelRow> StoredKernelRow::Fields() {
  static constexpr auto kFields = std::to_array<Field<StoredKernelRow>>({
      Bind<&StoredKernelRow::name>({.name = "name"}),
      Bind<&StoredKernelRow::kernel_id>({.name = "kernel_id"}),
      Bind<&StoredKernelRow::source_file>({.name = "source_file"}),
      Bind<&StoredKernelRow::reusable_native_kernel>({.name = "reusable_native_kernel"}),
      Bind<&StoredKernelRow::kernel_category>({.name = "kernel_category"}),
      Bind<&StoredKernelRow::precision>({.name = "precision"}),
      Bind<&StoredKernelRow::flops>({.name = "flops", .round = IntegerIfWhole}),
      Bind<&StoredKernelRow::bytes_moved>({.name = "bytes_moved", .round = IntegerIfWhole}),
      Bind<&StoredKernelRow::arithmetic_intensity>({.name = "arithmetic_intensity"}),
      Bind<&StoredKernelRow::flops_per_byte>({.name = "flops_per_byte"}),
      Bind<&StoredKernelRow::bound_type>({.name = "bound_type"}),
      Bind<&StoredKernelRow::ideal_us>({.name = "ideal_us"}),
      Bind<&StoredKernelRow::compute_us>({.name = "compute_us"}),
      Bind<&StoredKernelRow::read_us>({.name = "read_us"}),
      Bind<&StoredKernelRow::write_us>({.name = "write_us"}),
      Bind<&StoredKernelRow::peak_tflops>({.name = "peak_tflops"}),
      Bind<&StoredKernelRow::hbm_bw_gbps>({.name = "hbm_bw_gbps"}),
      Bind<&StoredKernelRow::roofline_source>({.name = "roofline_source"}),
      Bind<&StoredKernelRow::tier>({.name = "tier"}),
  });
  return {.name = "StoredKernelRow", .fields = kFields};
}

}  // namespace kw
