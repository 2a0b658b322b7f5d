#pragma once

#include "input/reader.h"

namespace kw {

extern const Reader kCubinReader;

}  // namespace kw
