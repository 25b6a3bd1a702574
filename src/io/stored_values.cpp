#include "io/stored_values.hpp"

#include <nlohmann/json.hpp>

#include "ir/fail.hpp"

namespace systole::detail::io {

std::string format_values(const StoredValues& values) try {
  return nlohmann::json(values).dump();
} catch (const nlohmann::json::type_error&) {
  fail("a tree's strings and names must be valid UTF-8");
}

StoredValues parse_values(std::string_view json) try {
  return nlohmann::json::parse(json).get<StoredValues>();
} catch (const nlohmann::json::exception&) {
  fail("its record of the tree's static values is malformed");
}

}  // namespace systole::detail::io
