// What compiled code depends on, besides its program. Code is reused only where these are equal.
#pragma once

#include <string>

namespace systole::detail::pjrt {

/// Of the loaded library that holds this address: its build ID, or else its file's size and time.
std::string library_identity(const void* address);

/// The host processor's model and features.
const std::string& processor_identity();

}  // namespace systole::detail::pjrt
