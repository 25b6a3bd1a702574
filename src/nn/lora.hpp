#pragma once

#include "systole/lora.hpp"

namespace systole::detail {

/// The layer's result with this adapter in place of any of its own. The other shapes have been
/// checked.
Array adapted(const nn::Linear& layer, const nn::Adapter& adapter, const Array& x);

}  // namespace systole::detail
