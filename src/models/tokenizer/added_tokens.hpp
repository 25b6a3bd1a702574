// Tokens that are cut out of a text whole, before it is split into words.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

namespace systole::models {

/// The fields are those of tokenizer.json.
struct AddedToken {
  std::int32_t id = -1;
  std::string content;
  /// It does not match inside a word.
  bool single_word = false;
  /// It swallows the white space before it, or after it.
  bool lstrip = false, rstrip = false;
  /// Those without this are looked for first, and before the text is normalised.
  bool normalized = true;
  bool special = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AddedToken, id, content, single_word, lstrip,
                                                rstrip, normalized, special)

/// An added token, or else the text between two of them.
struct Segment {
  std::string_view text;
  const AddedToken* token = nullptr;
};

class TokenFinder {
 public:
  void add(const AddedToken& token);

  /// Whether a special token may be cut out at this part of the text.
  using Permit = std::function<bool(std::string_view)>;

  /// Splits those that are text. Where tokens overlap, the first wins, and then the longest. No
  /// segment is empty.
  std::vector<Segment> split(const std::vector<Segment>& segments, const Permit& permit) const;

 private:
  void split_text(std::string_view text, const Permit& permit, std::vector<Segment>& out) const;
  const AddedToken* longest_at(std::string_view text) const;

  std::map<std::string, AddedToken, std::less<>> by_content_;
  /// Of the tokens that begin with each byte.
  std::array<std::set<std::size_t, std::greater<>>, 256> sizes_;
};

}  // namespace systole::models
