#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <string_view>

#include "systole/error.hpp"

namespace systole::models {

/// Unicode's White_Space, for a character class. PCRE2's \s also takes U+180E.
constexpr std::string_view kWhiteSpace = R"(\t-\r\x{85}\p{Z})";

/// A regular expression over valid UTF-8.
class Pattern {
 public:
  explicit Pattern(std::string_view text) {
    int error = 0;
    std::size_t offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                              PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, nullptr));
    if (!code_) throw Error("the tokenizer needs a PCRE2 that supports Unicode");
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
  }

  /// Where the match that begins at `start` ends, or npos if there is none.
  std::size_t end_of_match(std::string_view text, std::size_t start) const {
    thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                   text.size(), start, PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    return result < 0 ? text.npos : pcre2_get_ovector_pointer(match.get())[1];
  }

 private:
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_{nullptr, pcre2_code_free};
};

}  // namespace systole::models
