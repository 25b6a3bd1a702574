#include "models/tokenizer/added_tokens.hpp"

#include <fmt/format.h>

#include "models/tokenizer/pattern.hpp"

namespace systole::models {
namespace {

bool touches_word(std::string_view text, std::size_t start, std::size_t end) {
  constexpr std::string_view kWordCharacter = R"([\p{L}\p{Nl}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d}])";
  static const Pattern after_word(fmt::format("(?<={})", kWordCharacter)), word(kWordCharacter);
  return after_word.end_of_match(text, start) != text.npos ||
         word.end_of_match(text, end) != text.npos;
}

std::string_view without_last_spaces(std::string_view text) {
  static const Pattern after_space(R"((?<=\s))");
  while (!text.empty() && after_space.end_of_match(text, text.size()) != text.npos) {
    while ((text.back() & 0xc0) == 0x80) text.remove_suffix(1);
    text.remove_suffix(1);
  }
  return text;
}

}  // namespace

void TokenFinder::add(const AddedToken& token) {
  if (token.content.empty()) return;
  by_content_[token.content] = token;
  sizes_.at(static_cast<unsigned char>(token.content[0])).insert(token.content.size());
}

std::vector<Segment> TokenFinder::split(const std::vector<Segment>& segments,
                                        const Permit& permit) const {
  std::vector<Segment> out;
  for (const Segment& segment : segments)
    segment.token != nullptr ? out.push_back(segment) : split_text(segment.text, permit, out);
  return out;
}

void TokenFinder::split_text(std::string_view text, const Permit& permit,
                             std::vector<Segment>& out) const {
  static const Pattern spaces(R"(\s*)");
  std::size_t done = 0;
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t start = next;
    const AddedToken* token = longest_at(text.substr(start));
    if (token == nullptr ||
        (token->special && !permit(text.substr(start, token->content.size())))) {
      ++next;
      continue;
    }
    next += token->content.size();
    if (token->single_word && touches_word(text, start, next)) continue;
    std::string_view before = text.substr(done, std::max(start, done) - done);
    if (token->lstrip) before = without_last_spaces(before);
    if (!before.empty()) out.push_back({before});
    out.push_back({token->content, token});
    done = token->rstrip ? spaces.end_of_match(text, next) : next;
  }
  if (done < text.size()) out.push_back({text.substr(done)});
}

const AddedToken* TokenFinder::longest_at(std::string_view text) const {
  for (const std::size_t size : sizes_.at(static_cast<unsigned char>(text[0]))) {
    const auto found = by_content_.find(text.substr(0, size));
    if (size <= text.size() && found != by_content_.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace systole::models
