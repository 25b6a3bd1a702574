// Clang's command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::lift::tool {

/// The user's flags and then ours. A -std for the language that `source` is not in is left out.
std::vector<std::string> clang_flags(std::string_view source,
                                     const std::vector<std::string>& given);

/// Those flags of another compiler that decide what a source means. `text` has a flag on each line,
/// or several, as a shell would split them, after "SHELL:".
std::vector<std::string> meaningful_flags(std::string_view text);

}  // namespace systole::detail::lift::tool
