#include "models/tokenizer/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>

#include "systole/error.hpp"

namespace systole::models {
namespace {

/// PCRE2's own \s also takes U+180E.
std::string with_unicode_spaces(std::string_view expression) {
  constexpr std::string_view kSpaces = R"(\t-\r\x{85}\p{Z})";
  std::string out;
  bool is_in_class = false;
  for (std::size_t i = 0; i < expression.size(); ++i) {
    const std::string_view piece = expression.substr(i, expression[i] == '\\' ? 2 : 1);
    i += piece.size() - 1;
    if (piece == "[" || piece == "]") is_in_class = piece == "[";
    if (piece == "\\s" && is_in_class) {
      out += kSpaces;
    } else if (piece == "\\s" || (piece == "\\S" && !is_in_class)) {
      out += fmt::format("[{}{}]", piece == "\\S" ? "^" : "", kSpaces);
    } else {
      out += piece;
    }
  }
  return out;
}

std::string describe_pcre_error(int error) {
  std::array<char, 128> message{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  return message.data();
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  const std::string text = with_unicode_spaces(expression);
  int error = 0;
  std::size_t offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, nullptr);
  if (code == nullptr) {
    throw Error(fmt::format("the pattern {:?} cannot be used: {}", expression.substr(0, 200),
                            describe_pcre_error(error)));
  }
  code_.reset(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
}

std::optional<Pattern::Match> Pattern::match(std::string_view text, std::size_t start,
                                             unsigned options) const {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> found(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                 reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                                 options | PCRE2_NO_UTF_CHECK, found.get(), nullptr);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) throw Error("the tokenizer cannot cut the text: " + describe_pcre_error(result));
  const std::size_t* bounds = pcre2_get_ovector_pointer(found.get());
  return Match{bounds[0], bounds[1]};
}

std::optional<Pattern::Match> Pattern::find(std::string_view text, std::size_t start) const {
  return match(text, start, PCRE2_NOTEMPTY);
}

std::size_t Pattern::end_of_match(std::string_view text, std::size_t start) const {
  const std::optional<Match> found = match(text, start, PCRE2_ANCHORED);
  return found ? found->end : text.npos;
}

std::string Pattern::escaped(std::string_view text) {
  std::string out;
  for (const char each : text) {
    if (std::ispunct(static_cast<unsigned char>(each)) != 0) out += '\\';
    out += each;
  }
  return out;
}

}  // namespace systole::models
