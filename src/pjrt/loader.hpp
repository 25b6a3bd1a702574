#pragma once

#include "pjrt/discovery.hpp"
#include "pjrt/plugin.hpp"

namespace systole::detail::pjrt {

/// The platform's plugin: found, loaded and initialised once per process, and never unloaded. It
/// makes no client, so the hardware need not be there. If it throws, the next call tries again.
const Plugin& plugin_for(Platform platform);

}  // namespace systole::detail::pjrt
