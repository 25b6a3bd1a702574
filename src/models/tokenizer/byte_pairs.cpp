#include "models/tokenizer/byte_pairs.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "systole/error.hpp"

namespace systole::models {
namespace {

/// The byte for which each character stands: itself in Latin-1, if that can be seen. Nothing for a
/// token that has other characters, as an added one may.
std::optional<std::string> bytes_spelled(const std::string& token) {
  static const std::unordered_map<char32_t, char> kBytes = [] {
    std::unordered_map<char32_t, char> all;
    for (char32_t byte = 0, spare = 0x100; byte < 0x100; ++byte) {
      const bool shows = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      all[shows ? byte : spare++] = static_cast<char>(byte);
    }
    return all;
  }();
  std::string bytes;
  for (const char32_t character : utf8::utf8to32(token)) {
    const auto found = kBytes.find(character);
    if (found == kBytes.end()) return std::nullopt;
    bytes += found->second;
  }
  return bytes;
}

std::uint64_t pair_of(std::int32_t first, std::int32_t second) {
  return std::uint64_t{static_cast<std::uint32_t>(first)} << 32 |
         static_cast<std::uint32_t>(second);
}

}  // namespace

BytePairs::BytePairs(const nlohmann::json& model)
    : ignores_merges_(model.value("ignore_merges", false)) {
  for (const auto& entry : model.at("vocab").items()) {
    const auto id = entry.value().get<std::int64_t>();
    if (id < 0 || id >= kMostTokens) throw Error(fmt::format("{:?} is token {}", entry.key(), id));
    if (id >= std::ssize(bytes_)) bytes_.resize(id + 1);
    const std::optional<std::string> bytes = bytes_spelled(entry.key());
    bytes_[id] = bytes.value_or(entry.key());
    if (bytes) of_bytes_[*bytes] = static_cast<std::int32_t>(id);
  }
  for (int byte = 0; byte < 256; ++byte) {
    of_byte_.at(byte) = find({static_cast<char>(byte)});
    if (!of_byte_.at(byte) && !model.value("unk_token", nlohmann::json()).is_null())
      throw Error("it has an unk_token for some bytes, and Systole does not implement that");
  }
  read_merges(model.at("merges"), model.at("vocab"));
}

void BytePairs::read_merges(const nlohmann::json& merges, const nlohmann::json& vocabulary) {
  const auto number = [&](const std::string& token) -> std::int32_t {
    const auto found = vocabulary.find(token);
    if (found != vocabulary.end()) return *found;
    throw Error(fmt::format("the vocabulary lacks the token {:?}", token));
  };
  std::int32_t rank = 0;
  for (const nlohmann::json& merge : merges) {
    std::string first = merge.is_string() ? merge : merge.at(0), second;
    if (merge.is_string()) {
      const std::size_t space = first.find(' ');
      if (space == first.npos) throw Error(fmt::format("the merge {:?} is not two tokens", first));
      second = first.substr(space + 1);
      first.resize(space);
    } else {
      second = merge.at(1);
    }
    merge_of_[pair_of(number(first), number(second))] = {rank++, number(first + second)};
  }
}

std::optional<std::int32_t> BytePairs::find(const std::string& bytes) const {
  const auto found = of_bytes_.find(bytes);
  return found == of_bytes_.end() ? std::nullopt : std::optional(found->second);
}

// The pieces are a linked list, and the merges that may apply wait in a heap.
void BytePairs::encode(std::string_view word, Tokens& out) const {
  if (const auto whole = ignores_merges_ ? find(std::string(word)) : std::nullopt)
    return out.push_back(*whole);
  constexpr std::int32_t kNone = -1;
  struct Piece {
    std::int32_t token, before, after;
  };
  std::vector<Piece> pieces;
  std::int32_t size = 0;
  for (const unsigned char byte : word) {
    if (const auto token = of_byte_[byte]) pieces.push_back({*token, size - 1, ++size});
  }
  if (pieces.empty()) return;
  pieces.back().after = kNone;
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

}  // namespace systole::models
