#pragma once

#include <string_view>

namespace systole::detail::cpu {

/// Sends the calls that one loaded library makes to an imported function to `replacement`, by
/// changing its entry in the table that the loader filled. The library is the one that holds
/// `address`, and no other is touched. Returns false if it has no such entry.
bool redirect(const void* address, std::string_view function, void* replacement);

/// The static variables that such a library makes from now on are never destroyed.
void keep_statics_of(const void* address);

/// Such a library's finalisers will not run at exit.
void skip_finalisers_of(const void* address);

/// The size of the machine code of the loaded library that holds `address`.
std::size_t code_bytes(const void* address);

}  // namespace systole::detail::cpu
