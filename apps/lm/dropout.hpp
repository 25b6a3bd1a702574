#pragma once

#include "systole/systole.hpp"

namespace lm {

namespace sy = systole;

/// Dropout with a key for each row of the batch, which is the `axis` of x. So a row's fate does not
/// depend on how the batch is divided. `place` tells one use of the keys from another.
inline sy::Array drop_out(double rate, const sy::Array& x, int axis,
                          const std::optional<sy::Array>& keys, std::size_t place) {
  if (!keys || rate == 0) return x;
  const auto of_row = [&](const sy::Array& row, const sy::Array& key) {
    return sy::nn::Dropout{rate}(row, sy::random::fold_in(key, place));
  };
  return sy::vmap(of_row, {axis, 0}, axis)(x, *keys);
}

}  // namespace lm
