// A tree's static values in a file: a JSON object from each one's name to its list of texts,
// such as {"epoch":["7"],"stride":["2","2"]}.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::io {

using StoredValues = std::map<std::string, std::vector<std::string>>;

std::string format_values(const StoredValues& values);
StoredValues parse_values(std::string_view json);

}  // namespace systole::detail::io
