#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace systole::models {

/// GPT-2's tokenizer. A text is cut into words, and in each, neighbouring runs of bytes are merged
/// in a fixed order.
class BytePairs {
 public:
  /// As in its files, where a printable character stands for each byte: the tokens by number, and
  /// the merges in order, each two tokens with a space between. Throws if they do not fit together,
  /// with `prefix` before the cause.
  BytePairs(std::vector<std::string> tokens, std::vector<std::string> merges,
            std::string_view prefix);

  const std::vector<std::string>& tokens() const { return tokens_; }
  const std::vector<std::string>& merges() const { return merges_; }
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

  std::vector<std::string> tokens_, merges_;
  std::vector<std::int32_t> of_byte_;
  /// By the two tokens, in the halves of a word.
  std::unordered_map<std::uint64_t, Merge> merge_of_;
  std::int32_t end_of_text_ = 0;
};

}  // namespace systole::models
