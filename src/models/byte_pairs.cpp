#include "models/byte_pairs.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>
#include <utf8.h>

#include <functional>
#include <memory>
#include <queue>
#include <utility>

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

std::uint64_t pair_of(std::int32_t first, std::int32_t second) {
  return std::uint64_t{static_cast<std::uint32_t>(first)} << 32 |
         static_cast<std::uint32_t>(second);
}

/// A word is an English ending; a run of letters, of digits or of other marks, with one space
/// before it; or white space, as Unicode defines it.
void for_each_word(std::string_view utf8, const std::function<void(std::string_view)>& visit) {
  static const pcre2_code* const pattern = [] {
    const std::string text = fmt::format(
        R"('(?:[stmd]|re|ve|ll)| ?\p{{L}}+| ?\p{{N}}+| ?[^{0}\p{{L}}\p{{N}}]+|[{0}]+(?![^{0}])|[{0}]+)",
        R"(\t-\r\x{85}\p{Z})");
    int error = 0;
    std::size_t offset = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                     PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, nullptr);
    if (code == nullptr) throw Error("the tokenizer needs a PCRE2 that supports Unicode");
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
  }();
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  for (std::size_t start = 0; start < utf8.size();) {
    if (pcre2_match(pattern, reinterpret_cast<PCRE2_SPTR>(utf8.data()), utf8.size(), start,
                    PCRE2_NO_UTF_CHECK, match.get(), nullptr) < 0) {
      throw Error(fmt::format("the tokenizer cannot read the word at byte {}", start));
    }
    const std::size_t end = pcre2_get_ovector_pointer(match.get())[1];
    visit(utf8.substr(start, end - start));
    start = end;
  }
}

}  // namespace

BytePairs::BytePairs(std::vector<std::string> tokens, std::vector<std::string> merges,
                     std::string_view prefix)
    : tokens_(std::move(tokens)), merges_(std::move(merges)) {
  std::unordered_map<std::string_view, std::int32_t> numbers;
  for (std::int32_t i = 0; i < std::ssize(tokens_); ++i) numbers.emplace(tokens_[i], i);
  const auto number = [&](std::string_view token) {
    const auto found = numbers.find(token);
    if (found != numbers.end()) return found->second;
    throw Error(fmt::format("{}the vocabulary lacks the token {:?}", prefix, token));
  };
  for (const char32_t character : stand_ins())
    of_byte_.push_back(number(utf8::utf32to8(std::u32string(1, character))));
  end_of_text_ = number(kEndOfText);
  for (std::int32_t rank = 0; rank < std::ssize(merges_); ++rank) {
    const std::string& merge = merges_[rank];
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
  for (std::string_view rest = utf8;;) {
    const std::size_t end = rest.find(kEndOfText);
    for_each_word(rest.substr(0, end), [&](std::string_view word) { encode_word(word, out); });
    if (end == std::string_view::npos) return out;
    out.push_back(end_of_text_);
    rest.remove_prefix(end + kEndOfText.size());
  }
}

std::string BytePairs::decode(std::span<const std::int32_t> tokens) const {
  std::string bytes;
  for (const std::int32_t token : tokens) {
    for (const char32_t character : utf8::utf8to32(tokens_.at(token))) {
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
