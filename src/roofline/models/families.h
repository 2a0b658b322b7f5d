// What each model_type's code decides, and its config does not say.
#pragma once

#include <string_view>

namespace kw {

struct Family {
  std::string_view model_types;  // With spaces between them.
  // A saved config may leave out what equals its class's default. These are the defaults of
  // transformers for the keys whose absence would otherwise describe another model.
  std::string_view defaults = "{}";
  int traits = 0;  // A set of blocks.h's Trait.
  // Where windows are on and the config lists no layers; 0 for never.
  int full_attention_every = 0;
};

// Null if it is not known.
const Family* FindFamily(std::string_view model_type);

}  // namespace kw
