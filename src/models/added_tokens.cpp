#include "models/added_tokens.hpp"

#include <fmt/format.h>

#include <array>
#include <set>
#include <unordered_map>

#include "models/pattern.hpp"

namespace systole::models {
namespace {

bool touches_word(std::string_view text, std::size_t start, std::size_t end) {
  constexpr std::string_view kWordCharacter = R"([\p{L}\p{Nl}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d}])";
  static const Pattern after_word(fmt::format("(?<={})", kWordCharacter)), word(kWordCharacter);
  return after_word.end_of_match(text, start) != text.npos ||
         word.end_of_match(text, end) != text.npos;
}

std::string_view without_last_spaces(std::string_view text) {
  static const Pattern after_space(fmt::format("(?<=[{}])", kWhiteSpace));
  while (!text.empty() && after_space.end_of_match(text, text.size()) != text.npos) {
    while ((text.back() & 0xc0) == 0x80) text.remove_suffix(1);
    text.remove_suffix(1);
  }
  return text;
}

class TokenFinder {
 public:
  TokenFinder(std::span<const AddedToken> tokens, bool normalized) {
    for (const AddedToken& token : tokens) {
      if (token.normalized != normalized || token.content.empty()) continue;
      by_content_[token.content] = &token;
      sizes_.at(static_cast<unsigned char>(token.content[0])).insert(token.content.size());
    }
  }

  void split(std::string_view text, std::vector<Segment>& out) const {
    static const Pattern spaces(fmt::format("[{}]*", kWhiteSpace));
    std::size_t done = 0;
    for (std::size_t next = 0; next < text.size();) {
      const std::size_t start = next;
      const AddedToken* token = longest_at(text.substr(start));
      next += token != nullptr ? token->content.size() : 1;
      if (token == nullptr || (token->single_word && touches_word(text, start, next))) continue;
      std::string_view before = text.substr(done, std::max(start, done) - done);
      if (token->lstrip) before = without_last_spaces(before);
      if (!before.empty()) out.push_back({before});
      out.push_back({token->content, token});
      done = token->rstrip ? spaces.end_of_match(text, next) : next;
    }
    if (done < text.size()) out.push_back({text.substr(done)});
  }

 private:
  const AddedToken* longest_at(std::string_view text) const {
    for (const std::size_t size : sizes_.at(static_cast<unsigned char>(text[0]))) {
      const auto found = by_content_.find(text.substr(0, size));
      if (found != by_content_.end()) return found->second;
    }
    return nullptr;
  }

  std::unordered_map<std::string_view, const AddedToken*> by_content_;
  /// Of the tokens that begin with each byte.
  std::array<std::set<std::size_t, std::greater<>>, 256> sizes_;
};

}  // namespace

std::vector<Segment> split_at_added_tokens(std::string_view utf8,
                                           std::span<const AddedToken> tokens) {
  std::vector<Segment> coarse, fine;
  TokenFinder(tokens, /*normalized=*/false).split(utf8, coarse);
  const TokenFinder second(tokens, /*normalized=*/true);
  for (const Segment& segment : coarse)
    segment.token != nullptr ? fine.push_back(segment) : second.split(segment.text, fine);
  return fine;
}

}  // namespace systole::models
