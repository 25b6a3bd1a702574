#include "models/byte_pairs.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "models/pattern.hpp"
#include "systole/error.hpp"

namespace systole::models {
namespace {

constexpr std::string_view kEndOfText = "<|endoftext|>";

/// The character that stands for each byte: its own in Latin-1, if that can be seen.
const std::u32string& stand_ins() {
  static const std::u32string all = [] {
    std::u32string characters;
    for (char32_t byte = 0, spare = 0x100; byte < 0x100; ++byte) {
      const bool shows = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      characters += shows ? byte : spare++;
    }
    return characters;
  }();
  return all;
}

std::string in_stand_ins(std::string_view bytes) {
  std::u32string characters;
  for (const unsigned char byte : bytes) characters += stand_ins()[byte];
  return utf8::utf32to8(characters);
}

std::uint64_t pair_of(std::int32_t first, std::int32_t second) {
  return std::uint64_t{static_cast<std::uint32_t>(first)} << 32 |
         static_cast<std::uint32_t>(second);
}

/// A word is an English ending; a run of letters, of digits or of other marks, with one space
/// before it; or white space, as Unicode defines it.
void for_each_word(std::string_view utf8, const std::function<void(std::string_view)>& visit) {
  static const Pattern word(fmt::format(
      R"('(?:[stmd]|re|ve|ll)| ?\p{{L}}+| ?\p{{N}}+| ?[^{0}\p{{L}}\p{{N}}]+|[{0}]+(?![^{0}])|[{0}]+)",
      kWhiteSpace));
  for (std::size_t start = 0; start < utf8.size();) {
    const std::size_t end = word.end_of_match(utf8, start);
    if (end == utf8.npos)
      throw Error(fmt::format("the tokenizer cannot read the word at byte {}", start));
    visit(utf8.substr(start, end - start));
    start = end;
  }
}

}  // namespace

BytePairs::BytePairs(Definition definition, std::string_view prefix)
    : definition_(std::move(definition)) {
  std::vector<std::string>& tokens = definition_.tokens;
  std::vector<AddedToken>& added = definition_.added;
  for (const AddedToken& token : added) {
    if (token.id >= 0 && token.id < std::ssize(tokens) && tokens[token.id].empty())
      tokens[token.id] = in_stand_ins(token.content);
  }
  std::unordered_map<std::string_view, std::int32_t> numbers;
  for (std::int32_t i = 0; i < std::ssize(tokens); ++i) numbers.emplace(tokens[i], i);
  const auto number = [&](std::string_view token) {
    const auto found = numbers.find(token);
    if (found != numbers.end()) return found->second;
    throw Error(fmt::format("{}the vocabulary lacks the token {:?}", prefix, token));
  };
  for (const char32_t character : stand_ins())
    of_byte_.push_back(number(utf8::utf32to8(std::u32string(1, character))));
  end_of_text_ = number(kEndOfText);
  if (std::ranges::find(added, kEndOfText, &AddedToken::content) == added.end())
    added.push_back({end_of_text_, std::string(kEndOfText)});
  for (std::int32_t rank = 0; rank < std::ssize(definition_.merges); ++rank) {
    const std::string& merge = definition_.merges[rank];
    const std::size_t space = merge.find(' ');
    if (space == std::string::npos)
      throw Error(fmt::format("{}the merge {:?} is not two tokens", prefix, merge));
    const std::string first = merge.substr(0, space), second = merge.substr(space + 1);
    merge_of_.emplace(pair_of(number(first), number(second)), Merge{rank, number(first + second)});
  }
}

// The pieces are a linked list, and the merges that may apply wait in a heap.
void BytePairs::encode_word(std::string_view word, std::vector<std::int32_t>& out) const {
  constexpr std::int32_t kNone = -1;
  struct Piece {
    std::int32_t token, before, after;
  };
  const auto size = static_cast<std::int32_t>(word.size());
  std::vector<Piece> pieces(size);
  for (std::int32_t i = 0; i < size; ++i)
    pieces[i] = {of_byte_[static_cast<unsigned char>(word[i])], i - 1,
                 i + 1 < size ? i + 1 : kNone};
  const auto merge_at = [&](std::int32_t i) -> const Merge* {
    if (i == kNone || pieces[i].after == kNone) return nullptr;
    const auto found = merge_of_.find(pair_of(pieces[i].token, pieces[pieces[i].after].token));
    return found == merge_of_.end() ? nullptr : &found->second;
  };
  using Candidate = std::pair<std::int32_t, std::int32_t>;  // A rank, and the first piece.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> waiting;
  const auto offer = [&](std::int32_t i) {
    if (const Merge* merge = merge_at(i)) waiting.emplace(merge->rank, i);
  };
  for (std::int32_t i = 0; i < size; ++i) offer(i);
  while (!waiting.empty()) {
    const auto [rank, i] = waiting.top();
    waiting.pop();
    const Merge* merge = merge_at(i);
    if (merge == nullptr || merge->rank != rank) continue;
    Piece& piece = pieces[i];
    piece.token = merge->result;
    piece.after = std::exchange(pieces[piece.after].after, kNone);
    if (piece.after != kNone) pieces[piece.after].before = i;
    offer(piece.before);
    offer(i);
  }
  for (std::int32_t i = 0; i != kNone; i = pieces[i].after) out.push_back(pieces[i].token);
}

std::vector<std::int32_t> BytePairs::encode(std::string_view utf8) const {
  std::vector<std::int32_t> out;
  for (const Segment& segment : split_at_added_tokens(utf8, definition_.added)) {
    if (segment.token == nullptr) {
      std::string text = definition_.add_prefix_space && segment.text[0] != ' ' ? " " : "";
      for_each_word(text.append(segment.text),
                    [&](std::string_view word) { encode_word(word, out); });
    } else if (segment.token->id >= 0 && segment.token->id < std::ssize(definition_.tokens)) {
      out.push_back(segment.token->id);
    } else {
      throw Error(fmt::format(
          "the text holds {:?}, which is token {}, and the model has only {}; remove it",
          segment.text, segment.token->id, definition_.tokens.size()));
    }
  }
  return out;
}

std::string BytePairs::decode(std::span<const std::int32_t> tokens) const {
  std::string bytes;
  for (const std::int32_t token : tokens) {
    for (const char32_t character : utf8::utf8to32(definition_.tokens.at(token))) {
      const std::size_t byte = stand_ins().find(character);
      bytes += byte == std::u32string::npos ? utf8::utf32to8(std::u32string(1, character))
                                            : std::string(1, static_cast<char>(byte));
    }
  }
  // The space ends a cut-off last character, on which the library would throw.
  std::string text = utf8::replace_invalid(bytes + ' ');
  text.pop_back();
  return text;
}

}  // namespace systole::models
