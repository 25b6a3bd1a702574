// Using a trained model.
#pragma once

#include <functional>
#include <string>

#include "lm/model.hpp"
#include "lm/tokenizer.hpp"

namespace lm {

struct Sampling {
  std::u32string prompt;
  /// Whether the prompt is a user's message, to which the model replies.
  bool chat = false;
  /// In tokens. 0 is 1000 characters, or 200 of a pretrained model's tokens.
  std::int64_t length = 0;
  sy::models::Sampling draws = {.temperature = 0.8};
};

/// The text that follows the prompt, in UTF-8. A pretrained model may end it early. `show` gets
/// each piece of it as soon as there is one.
std::string sample(const Model& model, const Tokenizer& tokenizer, const Sampling& sampling,
                   const std::function<void(const std::string&)>& show = nullptr);

struct Loss {
  double nats;
  std::size_t characters, tokens;

  double per_character() const { return nats / static_cast<double>(characters); }
  double per_token() const { return nats / static_cast<double>(tokens); }
};

/// Over `text[first..]`. A recurrent model has read at least the 200 characters before each, or all
/// that there are. A transformer reads windows of `context` tokens, end to end.
Loss loss_on(const Model& model, const Tokenizer& tokenizer, std::int64_t context,
             std::u32string_view text, std::size_t first);

}  // namespace lm
