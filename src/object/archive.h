#pragma once

#include "input/reader.h"

namespace kw {

// Static libraries in GNU, BSD and thin form.
extern const Reader kArchiveReader;

}  // namespace kw
