// A finished run that is made longer goes back to before its cooldown, so for a while it is worse
// than it was. It therefore trains in a folder of its own, and replaces the finished run at its
// end.
#pragma once

#include <filesystem>

namespace lm {

/// Where an extension of the run in `folder` is kept until it ends.
std::filesystem::path extension_of(const std::filesystem::path& folder);

/// The extension's folder if one is under way, else `folder`.
std::filesystem::path resumable_in(const std::filesystem::path& folder);

/// Puts the extension's checkpoint in place of the run's, at one stroke, and discards the rest.
void adopt_extension(const std::filesystem::path& folder);

void discard_extension(const std::filesystem::path& folder);

}  // namespace lm
