#include "lm/tokenizer.hpp"

#include "systole/error.hpp"

namespace lm {

Tokens Tokenizer::encode(std::u32string_view text, std::string_view what) const {
  return pairs() ? pairs()->encode(to_utf8(text), {.add_special_tokens = false})
                 : characters().encode(text, what);
}

std::string Tokenizer::bytes_of(std::int32_t token) const {
  return pairs() ? std::string(pairs()->bytes_of(token))
                 : to_utf8(characters().decode({&token, 1}));
}

Tokens Tokenizer::opening(std::u32string_view prompt) const {
  Tokens tokens = pairs() ? pairs()->encode(to_utf8(prompt)) : encode(prompt, "the prompt");
  if (!tokens.empty()) return tokens;
  if (!pairs()) return {characters().find(U'\n').value_or(0)};
  const Tokens ends = end_tokens();
  return {pairs()->find("<|endoftext|>").value_or(ends.empty() ? 0 : ends[0])};
}

Tokens Tokenizer::opening(const std::vector<systole::models::Message>& messages,
                          const systole::models::ChatOptions& options) const {
  if (!pairs())
    throw systole::Error("the model has no chat template, so it can only continue a text");
  return pairs()->encode_chat(messages, options);
}

}  // namespace lm
