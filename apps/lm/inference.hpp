// Using a trained model.
#pragma once

#include <string>

#include "lm/model.hpp"
#include "lm/tokenizer.hpp"

namespace lm {

struct Sampling {
  std::u32string prompt;
  /// In tokens. 0 is 1000 characters, or 200 of GPT-2's tokens.
  std::int64_t length = 0;
  /// 0 takes the likeliest token each time.
  double temperature = 0.8;
  /// Only this many of the likeliest tokens can be drawn. 0 is no limit.
  std::int64_t top_k = 0;
  std::uint64_t seed = 0;
};

/// The text that follows the prompt. GPT-2 may end it early.
std::u32string sample(const Model& model, const Tokenizer& tokenizer, const Sampling& sampling);

/// Mean nats per character over `text[first..]`. A recurrent model has read at least the 200
/// characters before each, or all that there are. A transformer reads windows of `context` tokens,
/// end to end.
double mean_loss(const Model& model, const Tokenizer& tokenizer, std::int64_t context,
                 std::u32string_view text, std::size_t first);

}  // namespace lm
