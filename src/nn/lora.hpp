#pragma once

#include "systole/lora.hpp"

namespace systole::detail {

/// `y`, a layer's result for `x`, with what the adapter adds to it.
Array adapted(const Array& y, const Array& x, const nn::Adapter& adapter);

}  // namespace systole::detail
