#pragma once

#include <string>
#include <string_view>

namespace systole::detail {

/// The StableHLO in what another program or a person saved, as a plugin takes it: bytecode, or text
/// in UTF-8. Throws if it plainly is none.
std::string module_in(std::string_view bytes);

}  // namespace systole::detail
