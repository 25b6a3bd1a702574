// Ctrl-C, SIGTERM and SIGHUP during a run. Its slow stages, such as compiling and scoring, cannot
// be cancelled, but each begins just after a save. So while nothing is unsaved a signal ends the
// process at once. Otherwise it is noted, and the run saves first, unless a second Ctrl-C comes.
#pragma once

#include <string>

namespace lm::interruption {

/// Call it once the run is saved. `farewell` is printed if a signal ends the process. A
/// process that gives none prints nothing.
void begin(const std::string& farewell);

void mark_unsaved();
/// Ends the process if a signal has been noted.
void mark_saved();

/// The signal that was noted, or 0.
int noted();

}  // namespace lm::interruption
