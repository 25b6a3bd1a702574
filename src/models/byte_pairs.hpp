#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/added_tokens.hpp"

namespace systole::models {

/// GPT-2's tokenizer. A text is cut into words, and in each, neighbouring runs of bytes are merged
/// in a fixed order.
class BytePairs {
 public:
  /// As in its files, where a printable character stands for each byte.
  struct Definition {
    /// By number. A model may have rows to spare, whose tokens are empty.
    std::vector<std::string> tokens;
    /// In order, each two tokens with a space between.
    std::vector<std::string> merges;
    /// "<|endoftext|>" is one even if it is not listed.
    std::vector<AddedToken> added = {};
    /// A text, and what follows an added token, gains a space if it does not start with one.
    bool add_prefix_space = false;
  };

  /// Throws if the parts do not fit together, with `prefix` before the cause.
  BytePairs(Definition definition, std::string_view prefix);

  const Definition& definition() const { return definition_; }
  /// That of "<|endoftext|>", which stands between documents.
  std::int32_t end_of_text() const { return end_of_text_; }

  std::vector<std::int32_t> encode(std::string_view utf8) const;
  /// Bytes that make no character become U+FFFD.
  std::string decode(std::span<const std::int32_t> tokens) const;

 private:
  struct Merge {
    std::int32_t rank, result;
  };

  void encode_word(std::string_view word, std::vector<std::int32_t>& out) const;

  Definition definition_;
  std::vector<std::int32_t> of_byte_;
  /// By the two tokens, in the halves of a word.
  std::unordered_map<std::uint64_t, Merge> merge_of_;
  std::int32_t end_of_text_ = 0;
};

}  // namespace systole::models
