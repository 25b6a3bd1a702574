#include "models/jinja/lexer.hpp"

#include <fmt/format.h>

#include <charconv>

namespace systole::models::jinja {
namespace {

using Kind = Lexeme::Kind;

bool is_digit(char32_t c) { return c >= U'0' && c <= U'9'; }
bool is_in_name(char32_t c) { return c == U'_' || (c < 128 && std::isalnum(static_cast<int>(c))); }

/// With LF line ends, and without the last.
Text with_plain_lines(const Text& source) {
  Text text;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.compare(i, 2, U"\r\n") != 0) text += source[i] == U'\r' ? U'\n' : source[i];
  }
  if (text.ends_with(U'\n')) text.pop_back();
  return text;
}

class Scanner {
 public:
  explicit Scanner(std::string_view source) : source_(with_plain_lines(text_of(source))) {}

  std::vector<Lexeme> scan() && {
    for (scan_text(); at_ < source_.size(); scan_text()) {
      const char32_t kind = source_[at_ + 1];
      at_ += 2;
      if (!skip(U"-")) skip(U"+");
      kind == U'#' ? scan_comment() : scan_tag(kind == U'%');
    }
    found_.push_back({Kind::end, U"the end"});
    return std::move(found_);
  }

 private:
  bool skip(const Text& word) {
    const bool is_there = source_.compare(at_, word.size(), word) == 0;
    if (is_there) at_ += word.size();
    return is_there;
  }
  void skip_space() {
    at_ = std::min(source_.size(), source_.find_first_not_of(white_space(), at_));
  }

  /// Up to the next tag, or the end.
  void scan_text() {
    std::size_t tag = source_.find(U'{', at_);
    while (tag != Text::npos && Text(U"{%#").find(source_[tag + 1]) == Text::npos)
      tag = source_.find(U'{', tag + 1);
    Text text = source_.substr(at_, tag - at_);
    if (tag != Text::npos) {
      const std::size_t content = text.find_last_not_of(white_space()) + 1;
      const std::size_t line = text.rfind(U'\n') + 1;
      const bool begins_line = line > 0 || at_ == 0 || source_[at_ - 1] == U'\n';
      if (source_[tag + 2] == U'-') {
        text.resize(content);
      } else if (source_[tag + 1] != U'{' && source_[tag + 2] != U'+' && begins_line &&
                 content <= line) {
        text.resize(line);
      }
    }
    if (!text.empty()) found_.push_back({Kind::text, text});
    at_ = std::min(tag, source_.size());
  }

  bool skip_closing(const Text& closing) {
    const bool is_block = closing != U"}}";
    if (skip(U'-' + closing)) {
      skip_space();
    } else if (skip(closing)) {
      if (is_block) skip(U"\n");
    } else {
      return is_block && skip(U'+' + closing);
    }
    return true;
  }

  void require_more() const {
    if (at_ >= source_.size()) refuse("a tag or a string is not closed");
  }

  void scan_comment() {
    for (; !skip_closing(U"#}"); ++at_) require_more();
  }

  void scan_tag(bool is_block) {
    const Text closing = is_block ? U"%}" : U"}}";
    found_.push_back({Kind::symbol, is_block ? U"{%" : U"{{"});
    int braces = 0;
    for (skip_space(); braces > 0 || !skip_closing(closing); skip_space()) {
      require_more();
      braces += int{source_[at_] == U'{'} - int{source_[at_] == U'}'};
      found_.push_back(scan_lexeme());
    }
    found_.push_back({Kind::symbol, closing});
  }

  Lexeme scan_lexeme() {
    const std::size_t start = at_;
    const char32_t first = source_[at_];
    if (first == U'"' || first == U'\'') return scan_string();
    if (is_in_name(first)) {
      while (is_in_name(source_[at_])) ++at_;
      return {is_digit(first) ? Kind::integer : Kind::name, source_.substr(start, at_ - start)};
    }
    for (const char32_t* pair : {U"==", U"!=", U"<=", U">=", U"//", U"**"}) {
      if (skip(pair)) return {Kind::symbol, pair};
    }
    return {Kind::symbol, Text(1, source_[at_++])};
  }

  Lexeme scan_string() {
    const Text quote(1, source_[at_++]);
    Text text;
    while (!skip(quote)) {
      require_more();
      skip(U"\\") ? text += scan_escape() : text += source_[at_++];
    }
    return {Kind::string, text};
  }

  Text scan_escape() {
    require_more();
    const char32_t letter = source_[at_++];
    if (const std::size_t i = Text(U"ntrabfv\\'\"").find(letter); i != Text::npos)
      return {U"\n\t\r\a\b\f\v\\'\""[i]};
    if (letter == U'\n') return {};
    const std::size_t size = letter == U'x' ? 2 : letter == U'u' ? 4 : letter == U'U' ? 8 : 0;
    if (size == 0 && !is_digit(letter) && letter != U'N') return {U'\\', letter};
    const std::string digits = utf8_of(source_.substr(at_, size));
    std::uint32_t code = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
    if (size == 0 || end != digits.data() + size || code > 0x10ffff || code >> 11 == 0xd800 >> 11)
      refuse(fmt::format("Systole does not know the escape \\{}{}", utf8_of({letter}), digits));
    at_ += size;
    return {static_cast<char32_t>(code)};
  }

  Text source_;
  std::size_t at_ = 0;
  std::vector<Lexeme> found_;
};

}  // namespace

Lexemes::Lexemes(std::string_view source) : all_(Scanner(source).scan()) {}

const Lexeme& Lexemes::peek(std::size_t ahead) const {
  return all_[std::min(next_ + ahead, all_.size() - 1)];
}

const Lexeme& Lexemes::take() {
  if (peek().kind == Kind::end) unexpected();
  return all_[next_++];
}

bool Lexemes::sees(const char32_t* word, std::size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.kind == Kind::name || lexeme.kind == Kind::symbol) && lexeme.text == word;
}

bool Lexemes::accept(const char32_t* word) {
  if (!sees(word)) return false;
  ++next_;
  return true;
}

void Lexemes::expect(const char32_t* word) {
  if (!accept(word)) unexpected();
}

Text Lexemes::name() {
  if (peek().kind != Kind::name) unexpected();
  return take().text;
}

void Lexemes::unexpected() const {
  refuse(fmt::format("Systole does not know {:?} after {:?}", utf8_of(peek().text.substr(0, 40)),
                     next_ == 0 ? "" : utf8_of(all_[next_ - 1].text.substr(0, 40))));
}

}  // namespace systole::models::jinja
