// What Systole does only to the build of the CPU plugin that scripts/wheels.txt pins, because it
// rests on that build's internals.
#pragma once

#include "pjrt/plugin.hpp"

namespace systole::detail::cpu {

bool is_pinned_build(const pjrt::Plugin& plugin);

/// Redirects some of the pinned build's calls to the C library, and leaves any other build alone.
void patch_plugin(const pjrt::Plugin& plugin);

}  // namespace systole::detail::cpu
