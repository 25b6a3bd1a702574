// Runs are asynchronous, so a process may exit during one. `exit` would then destroy the plugin's
// static variables under the threads that use them.
#pragma once

#include "pjrt/event.hpp"

namespace systole::detail::pjrt {

/// Counts a run as in flight until its event. `exit` gives such runs a second to end, before it
/// destroys the static variables that existed when the first one started.
void count_in_flight(const Event& end);

}  // namespace systole::detail::pjrt
