#pragma once

#include "cli/commands.h"

namespace kw {

// Each subcommand of `roofline` fills the members that it has options for. Lists are as typed.
struct RooflineArguments {
  std::string input;
  std::string model_type;
  std::vector<std::string> gpus;
  std::vector<std::string> precisions;
  std::vector<std::string> kv_dtypes;
  std::vector<std::string> tp;
  std::vector<std::string> ep;
  std::vector<std::string> pp;
  std::vector<std::string> dcp;
  std::vector<std::string> pcp;
  std::vector<std::string> concurrency;
  std::vector<std::string> input_tokens;
  std::vector<std::string> output_tokens;
  std::string activation_dtype;
  std::string framework;
  std::string server_args;
  std::string peaks = "achievable";
  std::optional<std::string> achieved;
  std::optional<std::string> achieved_ms;
  std::string trace;
  Count steps;
  Count height;
  Count width;
  Count text_tokens;
  Count guidance_passes;
  Count top;
  std::string store_folder;
  bool is_strict = false;
  std::string export_folder;
  OutputArguments output;
};

Result<Outcome> RunRooflineModel(const RooflineArguments& arguments);
Result<Outcome> RunRooflineLlm(const RooflineArguments& arguments);
Result<Outcome> RunRooflineDiffusion(const RooflineArguments& arguments);
Result<Outcome> RunRooflineKernels(const RooflineArguments& arguments);

}  // namespace kw
