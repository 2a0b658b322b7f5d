#include "cli/options.h"
#include "cli/roofline_commands.h"
#include "roofline/diffusion.h"
#include "roofline/kernels.h"
#include "roofline/llm_result.h"
#include "roofline/models/summary.h"

namespace kw {
namespace {

void AddModel(Command& command, RooflineArguments& arguments) {
  command.Add("MODEL", arguments.input, "A config.json, a model folder, or a Hugging Face name")
      .Required()
      .Type("");
}

void AddModelType(Command& command, RooflineArguments& arguments) {
  command
      .Add("--model-type", arguments.model_type,
           "Read the config as that of a known type, such as llama")
      .Type("TYPE");
}

void AddPeakOptions(Command& command, RooflineArguments& arguments,
                    const std::string& strict_help) {
  command
      .Add("--peaks", arguments.peaks,
           "achievable (the default), or theoretical: the vendor's\npeaks, with no memory reserved")
      .OneOf({"achievable", "theoretical"})
      .Type("KIND");
  command
      .Add("--roofline-csv-dir", arguments.store_folder, "Read a CSV store, which is never written")
      .Type("DIR")
      .Group("CSV store");
  command.Flag("--roofline-csv-strict", arguments.is_strict, strict_help).Group("CSV store");
  command.Add("--export-csv", arguments.export_folder, "Write the results into a CSV store")
      .Type("DIR")
      .Group("CSV store");
  command.Output(arguments.output, /*has_html=*/true);
}

void AddCeilingOptions(Command& command, RooflineArguments& arguments, const std::string& unit) {
  command.Find("--gpu").Required();
  command.Text("--achieved", arguments.achieved, "RATE",
               "Measured " + unit + " a second, to compare with");
  command.Text("--achieved-ms", arguments.achieved_ms, "MS",
               "Measured time of a whole request, to compare with");
  AddPeakOptions(command, arguments,
                 "Exit 1 if the ceiling row is missing or unusable, or the\nstore is wrong or "
                 "untrusted. Peaks and geometry\nstill fall back");
}

void DefineRooflineModel(Command& command, RooflineArguments& arguments) {
  AddModel(command, arguments);
  command.One("--precision", arguments.precisions, "TYPE",
              "Of the weights (default: the checkpoint's)");
  command.One("--kv-dtype", arguments.kv_dtypes, "TYPE",
              "Of the cache (default: the checkpoint's, or bf16)");
  AddModelType(command, arguments);
  command.Output(arguments.output, /*has_html=*/true);
  command.Prints<ModelSummary>(arguments.output);
  command.Footer(
      "Examples:\n  kernwright roofline model deepseek-ai/DeepSeek-R1\n  kernwright roofline model "
      "./my-model --precision fp8 --json");
}

void DefineRooflineLlm(Command& command, RooflineArguments& arguments) {
  AddModel(command, arguments);
  command.List("--gpu", arguments.gpus, "NAME,...", "GPUs, as `kernwright gpus` names them");
  command.List("--tp", arguments.tp, "N,...", "GPUs in one pipeline stage (default: 1)");
  command.List("--ep", arguments.ep, "N,...", "Groups that those GPUs divide the experts among");
  command.List("--pp", arguments.pp, "N,...", "Pipeline stages");
  command.List("--dcp", arguments.dcp, "N,...",
               "Parts that those GPUs divide a context into, to decode");
  command.List("--pcp", arguments.pcp, "N,...",
               "Parts that those GPUs divide a prompt into, to prefill");
  command.List("--conc", arguments.concurrency, "N,...", "Requests at once (default: 1)");
  command.List("--isl", arguments.input_tokens, "N,...", "Input tokens of each (default: 1024)");
  command.List("--osl", arguments.output_tokens, "N,...", "Output tokens of each (default: 1024)");
  command.List("--precision", arguments.precisions, "TYPE,...",
               "Of the weights (default: the checkpoint's)");
  command.List("--kv-dtype", arguments.kv_dtypes, "TYPE,...",
               "Of the cache (default: the checkpoint's, or bf16)");
  command
      .Add("--act-dtype", arguments.activation_dtype,
           "Of matmul inputs (default: as narrow as the weights)")
      .Type("TYPE");
  command.Add("--server-args", arguments.server_args, "A vLLM or SGLang command line, in quotes")
      .Type("TEXT");
  command.Add("--framework", arguments.framework, "The server's name, which the snapshot records")
      .Type("NAME");
  command.Add("--trace", arguments.trace, "Add a run's compute, idle time and top kernel")
      .Type("FILE");
  AddModelType(command, arguments);
  AddCeilingOptions(command, arguments, "output tokens");
  command.Prints<LlmRoofline>(arguments.output);
  command.Footer(R"(Lists give a table of every combination. A list may hold ranges, as in 8:256:8.

Examples:
  kernwright roofline llm Qwen/Qwen3-32B --gpu H200 --conc 64 --achieved 2900
  kernwright roofline llm deepseek-ai/DeepSeek-R1 --gpu MI355X,B200 --tp 4,8 --conc 1,8,64
  kernwright roofline llm ./my-model --gpu MI300X --server-args="vllm serve m -tp 8 -q fp8")");
}

void DefineRooflineDiffusion(Command& command, RooflineArguments& arguments) {
  command.Add("MODEL", arguments.input, "A diffusers folder, or a Hugging Face name")
      .Required()
      .Type("");
  command.One("--gpu", arguments.gpus, "NAME", "A GPU, as `kernwright gpus` names it");
  command.Number("--steps,--num-steps", arguments.steps, 1, 100000, "Denoising steps").Required();
  command.Number("--height", arguments.height, 1, 65536, "In pixels (default: the model's)");
  command.Number("--width", arguments.width, 1, 65536, "In pixels (default: the model's)");
  command.Number("--text-tokens", arguments.text_tokens, 0, 65536,
                 "Of the prompt (default: the pipeline's usual)");
  command.Number("--guidance-passes", arguments.guidance_passes, 1, 8,
                 "2 with classifier-free guidance (default: the pipeline's)");
  command.One("--tp", arguments.tp, "N", "GPUs that share one image (default: 1)");
  command.One("--precision", arguments.precisions, "TYPE",
              "Of the weights (default: the checkpoint's, or bf16)");
  AddCeilingOptions(command, arguments, "images");
  command.Prints<DiffusionRoofline>(arguments.output);
  command.Footer(
      "Examples:\n  kernwright roofline diffusion ./FLUX.1-schnell --gpu MI300X --steps 4");
}

void DefineRooflineKernels(Command& command, RooflineArguments& arguments) {
  command.Add("TRACE", arguments.input, "A PyTorch trace with shapes, or a counter report")
      .Required()
      .Type("");
  command.One("--gpu", arguments.gpus, "NAME",
              "The GPU that ran it (default: the one that the file names)");
  command.Number("--top", arguments.top, 0, INT32_MAX, "Rows of text to show (default: 20)");
  AddPeakOptions(command, arguments,
                 "Exit 1 if the store is wrong, or none of its kernel rows\nmatches");
  command.Prints<TraceRoofline>(arguments.output);
  command.Footer(
      "Examples:\n  kernwright roofline kernels trace.json.gz\n  kernwright roofline kernels "
      "report.ncu-rep --gpu H100-SXM --export-csv store/");
}

}  // namespace

void AddRooflineCommands(Command& root) {
  Command roofline = root.AddGroup("roofline", "How fast a model or a kernel could be");
  roofline.AddCommand("model", "Parameters, weight bytes and KV bytes", RunRooflineModel,
                      DefineRooflineModel);
  roofline.AddCommand("llm", "Whether a model fits, and the most tokens a second", RunRooflineLlm,
                      DefineRooflineLlm);
  roofline.AddCommand("diffusion", "The most images a second", RunRooflineDiffusion,
                      DefineRooflineDiffusion);
  roofline.AddCommand("kernels", "Each kernel of a trace against its roofline", RunRooflineKernels,
                      DefineRooflineKernels);
  roofline.Footer(
      "Examples:\n  kernwright roofline llm Qwen/Qwen3-32B --gpu H200 --conc 64\n  kernwright "
      "roofline llm --help");
}

}  // namespace kw
