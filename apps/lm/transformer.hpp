#pragma once

#include "lm/settings.hpp"
#include "models/transformer.hpp"

namespace lm {

using sy::models::Transformer;

/// Random weights. Unless the settings are GPT-2's it has no biases, like nanoGPT's.
Transformer init_transformer(const sy::Array& key, std::int64_t tokens, const Settings& settings);

}  // namespace lm
