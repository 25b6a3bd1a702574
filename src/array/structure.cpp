#include "array/structure.hpp"

#include <cstring>

#include "array/evaluate.hpp"
#include "array/trace.hpp"
#include "pjrt/buffer.hpp"

namespace systole::detail {
namespace {

bool has_text(Token token) {
  return token == Token::fixed || token == Token::record || token == Token::key ||
         token == Token::choice;
}
bool has_children(Token token) {
  return token == Token::record || token == Token::sequence || token == Token::map;
}

/// Takes the first token off a structure.
std::pair<Token, std::string_view> next(std::string_view& rest) {
  const auto token = static_cast<Token>(rest.at(0));
  rest.remove_prefix(1);
  if (!has_text(token)) return {token, {}};
  std::size_t size = 0;
  std::memcpy(&size, rest.data(), sizeof size);
  const std::string_view text = rest.substr(sizeof size, size);
  rest.remove_prefix(sizeof size + size);
  return {token, text};
}

bool at_end(std::string_view rest) { return static_cast<Token>(rest.at(0)) == Token::end; }

/// Takes the first name off a record's list, "a, b, c".
std::string_view next_name(std::string_view& names) {
  names.remove_prefix(std::min(names.find_first_not_of(", "), names.size()));
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return name;
}

/// A place in a tree that has no children.
struct Tip {
  std::string path;
  Token token;
  std::string_view text;
  bool is_choice;
};

/// Takes one whole tree off a structure.
void read_tips(std::string_view& rest, const std::string& path, std::vector<Tip>& tips) {
  auto [token, text] = next(rest);
  if (!has_children(token)) {
    tips.push_back(
        {path, token == Token::choice ? Token::fixed : token, text, token == Token::choice});
    if (token == Token::choice) read_tips(rest, path, tips);
    return;
  }
  for (std::size_t index = 0; !at_end(rest); ++index) {
    const std::string name = token == Token::sequence ? std::to_string(index)
                             : token == Token::map    ? std::string(next(rest).second)
                                                      : std::string(next_name(text));
    read_tips(rest, path.empty() ? name : fmt::format("{}.{}", path, name), tips);
  }
  next(rest);
}

std::vector<Tip> tips_of(const Flat& flat, Compare compare) {
  std::vector<Tip> tips;
  std::string_view rest = flat.structure;
  read_tips(rest, "", tips);
  std::erase_if(tips, [&](const Tip& tip) {
    return tip.token == Token::none ||
           (tip.token == Token::fixed && compare != Compare::everything);
  });
  return tips;
}

}  // namespace

void Flat::leaf(const Array& array) {
  leaves.push_back(array);
  token(Token::leaf);
}

void Flat::token(Token token, std::string_view text) {
  structure += static_cast<char>(token);
  if (!has_text(token)) return;
  const std::size_t size = text.size();
  structure.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
}

std::vector<std::string> paths(const Flat& flat) {
  return ir::map(tips_of(flat, Compare::paths), [](const Tip& tip) { return tip.path; });
}

std::vector<std::string> static_paths(const Flat& flat) {
  std::vector<std::string> found;
  for (const Tip& tip : tips_of(flat, Compare::everything)) {
    if (tip.token != Token::fixed) continue;
    found.push_back(!tip.is_choice     ? tip.path
                    : tip.path.empty() ? "index()"
                                       : tip.path + ".index()");
  }
  return found;
}

std::vector<Flat> children(const Flat& flat) {
  std::vector<Flat> out;
  std::string_view rest = flat.structure;
  auto leaf = flat.leaves.begin();
  for (next(rest); !at_end(rest);) {
    const std::string_view start = rest;
    std::vector<Tip> tips;
    read_tips(rest, "", tips);
    const auto count = std::count_if(tips.begin(), tips.end(),
                                     [](const Tip& tip) { return tip.token == Token::leaf; });
    out.push_back({{leaf, leaf + count}, std::string(start.substr(0, start.size() - rest.size()))});
    leaf += count;
  }
  return out;
}

std::string describe(std::string_view tree, std::string_view path) {
  return path.empty() ? std::string(tree) : fmt::format("{}'s field `{}`", tree, path);
}

void require_usable(std::string_view operation, std::string_view tree, const Flat& flat) {
  for (std::size_t i = 0; i < flat.leaves.size(); ++i) {
    if (const auto why = why_unusable(flat.leaves[i])) {
      fail("{}: {} {}", operation, describe(tree, paths(flat)[i]), *why);
    }
  }
}

void require_usable_arguments(std::string_view operation, const Flat& arguments) {
  if (std::none_of(arguments.leaves.begin(), arguments.leaves.end(), why_unusable)) return;
  const std::vector<Flat> each = children(arguments);
  for (std::size_t i = 0; i < each.size(); ++i)
    require_usable(operation, fmt::format("argument {}", i), each[i]);
}

void require_concrete(std::string_view operation, const Flat& flat) {
  const std::string_view tree = flat.structure.size() == 1 ? "the array" : "the tree";
  require_usable(operation, tree, flat);
  for (std::size_t i = 0; i < flat.leaves.size(); ++i) {
    const Cell& cell = *Access::cell(flat.leaves[i]);
    if (!cell.origin) continue;
    fail(
        "{}: {} ({}) is being traced by {}, so it has no value yet; return it and read it outside, "
        "or "
        "branch on it with cond, where or while_loop",
        operation, describe(tree, paths(flat)[i]), cell.type, cell.origin->transform);
  }
}

std::optional<Difference> difference(const Flat& first, const Flat& second, Compare compare) {
  const std::array tips{tips_of(first, compare), tips_of(second, compare)};
  std::size_t leaf = 0;
  const auto what = [&](std::size_t side, std::size_t i) -> std::string {
    if (tips[side][i].token == Token::fixed) return "a fixed C++ value";
    return compare == Compare::paths
               ? "an array"
               : to_string(type_of((side == 0 ? first : second).leaves[leaf]));
  };
  const auto lacks = [&](std::size_t side, const Tip& wanted) {
    return std::none_of(tips[side].begin(), tips[side].end(),
                        [&](const Tip& tip) { return tip.path == wanted.path; });
  };
  for (std::size_t i = 0; i < std::max(tips[0].size(), tips[1].size()); ++i) {
    if (i == tips[0].size() || i == tips[1].size() || tips[0][i].path != tips[1][i].path) {
      if (i == tips[1].size() || (i < tips[0].size() && lacks(1, tips[0][i]))) {
        return Difference{tips[0][i].path, what(0, i), "nothing"};
      }
      return Difference{tips[1][i].path, "nothing", what(1, i)};
    }
    if (what(0, i) != what(1, i)) return Difference{tips[0][i].path, what(0, i), what(1, i)};
    if (tips[0][i].text != tips[1][i].text) {
      return Difference{tips[0][i].path, what(0, i),
                        "another (only an Array can change on the device)"};
    }
    leaf += tips[0][i].token == Token::leaf ? 1 : 0;
  }
  return std::nullopt;
}

void require_same_paths(std::string_view operation, const Flat& a, const Flat& b) {
  if (a.structure == b.structure) return;
  if (const auto found = difference(a, b, Compare::paths)) {
    fail("{}: the trees must have the same fields, but at `{}` one has {} and another {}",
         operation, found->path, found->first, found->second);
  }
}

void block_until_ready(const Flat& flat) {
  require_concrete("block_until_ready", flat);
  for (const auto& buffer : buffers_of(flat.leaves)) buffer->wait();
}

}  // namespace systole::detail
