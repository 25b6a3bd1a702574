#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::pjrt {

constexpr std::size_t kDigestSize = 32;

/// XXH3's 128 bits of the parts end to end, in hexadecimal. It guards against accidents only.
std::string digest(const std::vector<std::string_view>& parts);

}  // namespace systole::detail::pjrt
