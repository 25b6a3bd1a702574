#pragma once

#include "systole/systole.hpp"

namespace systole::models {

/// Dropout with a key for each row of the batch, which is the `axis` of x. So a row's fate does not
/// depend on how the batch is divided. `place` tells one use of the keys from another.
inline Array drop_out(double rate, const Array& x, int axis, const std::optional<Array>& keys,
                      std::size_t place) {
  if (!keys || rate == 0) return x;
  const auto of_row = [&](const Array& row, const Array& key) {
    return nn::Dropout{rate}(row, random::fold_in(key, place));
  };
  return vmap(of_row, {axis, 0}, axis)(x, *keys);
}

}  // namespace systole::models
