#pragma once

#include "models/jinja/value.hpp"

namespace systole::models::jinja {

struct Lexeme {
  /// A symbol is an operator, or one of {{ }} {% %}.
  enum class Kind : std::uint8_t { text, name, string, integer, symbol, end };

  Kind kind;
  Text text;
};

/// A template's lexemes, to be read in order. White space is trimmed as in `transformers`, which
/// sets `trim_blocks` and `lstrip_blocks`.
class Lexemes {
 public:
  explicit Lexemes(std::string_view source);

  const Lexeme& peek(std::size_t ahead = 0) const;
  const Lexeme& take();

  /// Whether that name or symbol is there.
  bool sees(const char32_t* word, std::size_t ahead = 0) const;
  bool accept(const char32_t* word);
  void expect(const char32_t* word);
  Text name();
  [[noreturn]] void unexpected() const;

 private:
  std::vector<Lexeme> all_;
  std::size_t next_ = 0;
};

}  // namespace systole::models::jinja
