#include "lift/clang/registration.hpp"

#include <fmt/core.h>

#include "lift/program/format.hpp"

namespace systole::detail::lift::tool {
namespace {

/// Adjacent string literals, each on a line of its own, that spell `text` whatever it holds.
std::string as_literal(std::string_view text) {
  constexpr std::size_t kLine = 1000;
  std::string literal = "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i != 0 && i % kLine == 0) literal += "\"\n    \"";
    const auto c = static_cast<unsigned char>(text[i]);
    if (c < ' ' || c > '~') {
      literal += fmt::format("\\{:03o}", c);
    } else {
      // Two question marks would begin a trigraph.
      if (c == '"' || c == '\\' || c == '?') literal += '\\';
      literal += text[i];
    }
  }
  return literal + '"';
}

}  // namespace

std::string registration_source(const std::vector<Program>& programs, const std::string& anchor) {
  std::string source =
      "// Made by `systole lift`. Do not edit.\n"
      "#include <systole/detail/lifted_registration.hpp>\n\n"
      "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n";
  if (!anchor.empty()) {
    source += fmt::format(
        "\nextern const char systole_anchor __asm__({});\nconst char systole_anchor = 0;\n",
        as_literal(anchor));
  }
  // The priority lets the user's own globals call `lifted`.
  for (std::size_t i = 0; i < programs.size(); ++i) {
    source += fmt::format(
        "\nextern \"C\" void systole_function{0}() __asm__({1});\n"
        "[[gnu::init_priority(101)]] static const systole::detail::LiftedRegistration "
        "registration{0}(\n    systole_function{0},\n    {2});\n",
        i, as_literal(programs[i].symbol), as_literal(serialize(programs[i])));
  }
  return source;
}

}  // namespace systole::detail::lift::tool
