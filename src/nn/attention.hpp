#pragma once

#include "systole/attention.hpp"

namespace systole::detail {

/// `nn::attention` on [batch..., heads, length, depth], whose shapes have been checked. A query
/// sees only the keys that are also `visible`, which broadcasts like the mask.
Array attend_by_head(const Array& queries, const Array& keys, const Array& values,
                     const nn::AttentionOptions& options, std::optional<Array> visible = {});

}  // namespace systole::detail
