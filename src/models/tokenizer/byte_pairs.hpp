#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <unordered_map>

#include "systole/models/tokenizer.hpp"

namespace systole::models {

constexpr std::int64_t kMostTokens = 1 << 24;

/// Turns a word into tokens, by merging neighbouring runs of its bytes in a fixed order.
class BytePairs {
 public:
  /// From the `model` of a tokenizer.json, where a printable character stands for each byte.
  explicit BytePairs(const nlohmann::json& model);

  /// By token. One that the vocabulary lacks has none.
  const std::vector<std::string>& bytes() const { return bytes_; }
  std::optional<std::int32_t> find(const std::string& bytes) const;

  /// As in `tokenizers`, a byte that has no token is left out.
  void encode(std::string_view word, Tokens& out) const;

 private:
  struct Merge {
    std::int32_t rank, result;
  };

  void read_merges(const nlohmann::json& merges, const nlohmann::json& vocabulary);

  std::vector<std::string> bytes_;
  std::unordered_map<std::string, std::int32_t> of_bytes_;
  std::array<std::optional<std::int32_t>, 256> of_byte_;
  /// By the two tokens, in the halves of a word.
  std::unordered_map<std::uint64_t, Merge> merge_of_;
  /// Whether a word that is in the vocabulary is one token, whatever the merges would make of it.
  bool ignores_merges_;
};

}  // namespace systole::models
