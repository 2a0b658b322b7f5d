#include "roofline/diffusion.h"
#include "roofline/numbers.h"

namespace kw {
namespace {

using enum Origin;

}  // namespace

RecordFields<DiffusionRoofline> DiffusionRoofline::Fields() {
  static constexpr auto kFields = std::to_array<Field<DiffusionRoofline>>({
      Bind<&DiffusionRoofline::model_id>(
          {.name = "model_id",
           .description = "The model's Hugging Face name, or that of its folder or file.",
           .may_be_empty = true}),
      Bind<&DiffusionRoofline::gpu>(
          {.name = "gpu", .description = "The GPU, as `kernwright gpus` names it."}),
      Bind<&DiffusionRoofline::precision>(
          {.name = "precision",
           .origin = kDerived,
           .description = "The type that the weights are stored in."}),
      Bind<&DiffusionRoofline::gpus>(
          {.name = "tp", .description = "The GPUs that share one image."}),
      Bind<&DiffusionRoofline::steps>(
          {.name = "num_steps", .description = "The denoising steps for one image."}),
      BindWhole<&DiffusionRoofline::height>(
          {.name = "height",
           .unit = "pixels",
           .description = "The image's height, or null for a video model."}),
      BindWhole<&DiffusionRoofline::width>(
          {.name = "width",
           .unit = "pixels",
           .description = "The image's width, or null for a video model."}),
      BindWhole<&DiffusionRoofline::image_tokens>(
          {.name = "image_tokens",
           .unit = "tokens",
           .origin = kDerived,
           .description = "The tokens that an image of this height and width becomes."}),
      BindWhole<&DiffusionRoofline::text_tokens>(
          {.name = "text_tokens", .unit = "tokens", .description = "The tokens of the prompt."}),
      BindWhole<&DiffusionRoofline::guidance_passes>(
          {.name = "guidance_passes",
           .description = "The passes through the transformer in each step: 2 with classifier-free "
                          "guidance."}),
      BindWhole<&DiffusionRoofline::total_params>({.name = "total_params",
                                                   .origin = kDerived,
                                                   .description = "The transformer's parameters."}),
      Bind<&DiffusionRoofline::fits>(
          {.name = "fits",
           .origin = kEstimated,
           .description =
               "Whether the weights fit in the GPUs' memory, or null if that is unknown."}),
      BindWhole<&DiffusionRoofline::weight_bytes_per_gpu>(
          {.name = "weight_bytes_per_gpu",
           .unit = "bytes",
           .origin = kEstimated,
           .description = "The weights that each GPU holds."}),
      Bind<&DiffusionRoofline::images_per_sec>(
          {.name = "images_per_sec",
           .unit = "img/s",
           .origin = kEstimated,
           .description = "The ceiling: the most images a second."}),
      Splice<&DiffusionRoofline::snapshot>(),
      Bind<&DiffusionRoofline::notes>(
          {.name = "notes", .origin = kDerived, .description = "What was assumed or left out."}),
  });
  return {.name = "DiffusionRoofline", .fields = kFields};
}

}  // namespace kw
