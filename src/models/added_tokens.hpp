// Tokens that are cut out of a text whole, before it is split into words.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace systole::models {

/// The fields are those of tokenizer.json.
struct AddedToken {
  std::int32_t id = -1;
  std::string content;
  /// It does not match inside a word.
  bool single_word = false;
  /// It swallows the white space before it, or after it.
  bool lstrip = false, rstrip = false;
  /// Those without this are looked for first.
  bool normalized = true;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AddedToken, id, content, single_word, lstrip,
                                                rstrip, normalized)

/// An added token, or else the text between two of them.
struct Segment {
  std::string_view text;
  const AddedToken* token = nullptr;
};

/// Where tokens overlap, the first wins, and then the longest. No segment is empty.
std::vector<Segment> split_at_added_tokens(std::string_view utf8,
                                           std::span<const AddedToken> tokens);

}  // namespace systole::models
