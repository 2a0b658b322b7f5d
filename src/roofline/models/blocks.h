// The kinds of block, each from the keys that describe it.
#pragma once

#include "roofline/models/config.h"
#include "roofline/models/language_model.h"

namespace kw {

// What an architecture's code decides and its config does not say.
enum Trait : uint16_t {
  kPlainMlp = 1 << 0,  // Two matrices, and no gate.
  kQkvBias = 1 << 1,
  kAllBiases = 1 << 2,
  kQkNorm = 1 << 3,
  kGatedQuery = 1 << 4,     // The query projection also gives a gate for the output.
  kTiedByDefault = 1 << 5,  // The output head is the input embedding.
  kOneSharedExpert = 1 << 6,
  kExtraNorms = 1 << 7,  // A norm after each block, as well as before it.
  kLearnedPositions = 1 << 8,
  kExpertBiases = 1 << 9,
  kOwnWindowRule = 1 << 10,  // Only layer_types can say which of its layers slide.
};

constexpr bool HasTrait(int traits, Trait trait) { return (traits & trait) != 0; }

enum class AttentionReach : uint8_t { kFull, kSliding, kChunked };

ModelBlock AttentionBlock(Config& config, int traits, AttentionReach reach);
ModelBlock LatentAttentionBlock(Config& config);
ModelBlock GatedDeltaBlock(Config& config);
ModelBlock Mamba2Block(Config& config);
ModelBlock MlpBlock(Config& config, int traits);
ModelBlock ExpertsBlock(Config& config, int traits);

double HiddenSize(Config& config);
double ExpertCount(Config& config);

}  // namespace kw
