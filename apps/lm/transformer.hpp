#pragma once

#include "lm/settings.hpp"
#include "systole/models.hpp"

namespace lm {

using sy::models::Transformer;

/// Random weights for one of characters. It has no biases, like nanoGPT's.
Transformer init_transformer(const sy::Array& key, std::int64_t tokens, const Settings& settings);

}  // namespace lm
