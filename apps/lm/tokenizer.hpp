#pragma once

#include <variant>

#include "lm/text.hpp"
#include "lm/vocabulary.hpp"
#include "systole/models/tokenizer.hpp"

namespace lm {

using systole::models::Tokens;

/// A token for each character, or a pretrained model's.
struct Tokenizer {
  using Pairs = systole::models::Tokenizer;
  std::variant<Vocabulary, Pairs> kind;

  const Pairs* pairs() const { return std::get_if<Pairs>(&kind); }
  const Vocabulary& characters() const { return std::get<Vocabulary>(kind); }

  std::int64_t size() const { return pairs() ? pairs()->size() : characters().size(); }

  /// Throws if `text` has unknown characters, calling it `what`.
  Tokens encode(std::u32string_view text, std::string_view what) const;
  /// They may be a part of a character.
  std::string bytes_of(std::int32_t token) const;
  Tokens end_tokens() const { return pairs() ? pairs()->end_tokens() : Tokens(); }

  /// The tokens that a sample follows: the prompt's, or else the end of a document or of a line.
  Tokens opening(std::u32string_view prompt) const;
  /// The same for a reply. Throws if the model has no chat template.
  Tokens opening(const std::vector<systole::models::Message>& messages,
                 const systole::models::ChatOptions& options) const;
};

}  // namespace lm
