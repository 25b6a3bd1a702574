#pragma once

#include <variant>

#include "lm/text.hpp"
#include "lm/vocabulary.hpp"
#include "models/byte_pairs.hpp"

namespace lm {

using systole::models::BytePairs;

/// A token for each character, or GPT-2's.
struct Tokenizer {
  std::variant<Vocabulary, BytePairs> kind;

  const BytePairs* pairs() const { return std::get_if<BytePairs>(&kind); }
  const Vocabulary& characters() const { return std::get<Vocabulary>(kind); }

  std::int64_t size() const {
    return pairs() ? std::ssize(pairs()->definition().tokens) : characters().size();
  }

  /// Throws if `text` has unknown characters, calling it `what`.
  std::vector<std::int32_t> encode(std::u32string_view text, std::string_view what) const {
    return pairs() ? pairs()->encode(to_utf8(text)) : characters().encode(text, what);
  }
  std::u32string decode(std::span<const std::int32_t> tokens) const {
    return pairs() ? from_utf8(pairs()->decode(tokens)) : characters().decode(tokens);
  }

  /// The tokens that a sample follows: the prompt's, or else the end of a document or of a line.
  std::vector<std::int32_t> opening(std::u32string_view prompt) const {
    if (!prompt.empty()) return encode(prompt, "the prompt");
    return {pairs() ? pairs()->end_of_text() : characters().find(U'\n').value_or(0)};
  }
};

}  // namespace lm
