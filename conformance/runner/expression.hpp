// The expressions of conformance/language.py.
#pragma once

#include <nlohmann/json.hpp>

#include "value.hpp"

namespace conformance {

using nlohmann::json;
using Scope = std::map<std::string, Array>;

/// A function among the results refers to `term`.
Value evaluate(const json& term, const Scope& scope);

}  // namespace conformance
