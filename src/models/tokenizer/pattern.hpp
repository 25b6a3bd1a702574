#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace systole::models {

/// A regular expression over valid UTF-8, in which \s is Unicode's White_Space.
class Pattern {
 public:
  /// Throws if it is not valid.
  explicit Pattern(std::string_view expression);

  struct Match {
    std::size_t begin, end;
  };
  /// The first that is not empty, from `start` on.
  std::optional<Match> find(std::string_view text, std::size_t start) const;
  /// Where the match that begins at `start` ends, or npos if there is none.
  std::size_t end_of_match(std::string_view text, std::size_t start) const;

  /// The expression that matches just this text.
  static std::string escaped(std::string_view text);

 private:
  std::optional<Match> match(std::string_view text, std::size_t start, unsigned options) const;

  std::shared_ptr<void> code_;
};

}  // namespace systole::models
