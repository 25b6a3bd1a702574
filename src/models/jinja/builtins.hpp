// Each of these refuses, by its name, what it does not implement.
#pragma once

#include "models/jinja/value.hpp"

namespace systole::models::jinja {

/// "not" stands for `not in`.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);
Value sliced(const Value& sequence, const Value& start, const Value& stop, const Value& step);

Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments);
bool passes_test(std::string_view name, const Value& value, const Arguments& arguments);
Value call_method(std::string_view name, const Value& object, const Arguments& arguments);

/// `range`, `namespace`, and the two that `transformers` adds.
Entries global_functions();

}  // namespace systole::models::jinja
