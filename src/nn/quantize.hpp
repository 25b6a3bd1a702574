#pragma once

#include "systole/nn.hpp"

namespace systole::detail {

/// The weight that a quantized layer stands for, in at least f32. Throws unless the two agree.
Array scaled_weight(const Array& weight, const Array& scales);

}  // namespace systole::detail
