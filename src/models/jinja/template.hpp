// The part of Jinja in which chat templates are written. Unlike Jinja, it tracks which characters
// come from the messages. Reading order: value.hpp, lexer.cpp, expression.cpp, template.cpp.
#pragma once

#include "models/jinja/value.hpp"

namespace systole::models::jinja {

/// Many threads may render one at once.
using Template = std::function<Text(const Entries& variables)>;

/// Throws if the source has syntax that is not implemented.
Template parse_template(std::string_view source);

}  // namespace systole::models::jinja
