// The rows of a store's four files, which docs/roofline-csv.md describes. A blank cell is an empty
// member. A Count's column takes only whole numbers.
#pragma once

#include <string>

#include "model/field.h"

namespace kw {

// The configuration that a row of roofline_ceiling.csv is for.
struct CeilingKey {
  static constexpr const char* kVersion = "v1";
  static constexpr const char* kLlm = "llm";
  static constexpr const char* kDiffusion = "xdit";

  // The same for keys that differ only in spelling, or in columns that their framework does not
  // use: "v1 fw=xdit prec=bf16 act=bf16 tp=1 pp=1 num_steps=4 height=1024 width=1024".
  std::string Text() const;

  std::string version;
  std::string framework;
  std::string precision;
  std::string activation;
  std::string kv;
  Count tp;
  Count ep;
  Count has_expert_parallelism;  // 0 or 1.
  Count pp;
  Count dcp;
  Count pcp;
  Count concurrency;
  Count input_tokens;
  Count output_tokens;
  Count steps;
  Count height;
  Count width;
};

// A configuration has one "arm" row with its ceiling, and an "op" row for each operation of a step.
struct CeilingRow : CeilingKey {
  static constexpr const char* kArm = "arm";
  static constexpr const char* kOperation = "op";

  bool IsOperation() const;

  std::string row_type;  // Blank stands for an arm.
  std::string bound_kind;

  // Of an arm.
  Figure mem_tok_per_sec;
  Figure cmp_tok_per_sec;
  Figure peak_tok_per_sec;  // The ceiling.
  Figure prefill_tok_per_sec;
  Figure theoretical_peak_tok_per_sec;  // The lower of the first two. It is only written.
  Figure hbm_bw_gbps;
  Figure peak_achievable_tflops;
  Figure roofline_ideal_ms;
  std::string compute_peak_convention;
  std::string compute_peak_source;

  // Of an operation.
  std::string op_name;
  Figure flops;
  Figure bytes_moved;
  Figure ai;
  Figure time_s;
  Figure pct_time;  // From 0 to 100.

  static RecordFields<CeilingRow> Fields();
};

// Of gpu_arch_peaks.csv. A peak that is not positive is one that the file does not give.
struct PeaksRow {
  std::string name;
  Figure mem_bw_gbps;
  Figure matrix_bf16_tflops;
  Figure matrix_fp16_tflops;
  Figure matrix_fp32_tflops;
  Figure matrix_fp8_tflops;
  Figure matrix_mx4_tflops;
  Figure matrix_int8_tflops;
  Figure vector_fp32_tflops;
  std::string matrix_peak_convention;

  static RecordFields<PeaksRow> Fields();
};

// Of model_roofline_meta.csv.
struct GeometryRow {
  std::string model_id;
  Figure weight_bytes;
  Count num_layers;
  Count num_kv_heads;
  Count head_dim;
  Figure weight_dtype_bytes;
  Figure active_weight_bytes;
  Count num_experts;
  Count experts_per_tok;
  Figure expert_weight_bytes;
  Figure expert_weight_dtype_bytes;
  Count hidden_size;
  Count intermediate_size;
  Count moe_intermediate_size;
  Count moe_hidden_size;
  Count vocab_size;
  Count num_attention_heads;
  Count moe_layers;
  Count dense_ffn_layers;

  bool operator==(const GeometryRow&) const = default;
  static RecordFields<GeometryRow> Fields();
};

// Of kernel_roofline.csv. Its amounts and times are for one call.
struct StoredKernelRow {
  std::string name;
  std::string kernel_id;
  std::string source_file;
  std::string reusable_native_kernel;
  std::string kernel_category;
  std::string precision;
  Figure flops;
  Figure bytes_moved;
  Figure arithmetic_intensity;
  Figure flops_per_byte;
  std::string bound_type;
  Figure ideal_us;
  Figure compute_us;
  Figure read_us;
  Figure write_us;
  Figure peak_tflops;
  Figure hbm_bw_gbps;
  std::string roofline_source;
  std::string tier;

  static RecordFields<StoredKernelRow> Fields();
};

}  // namespace kw
