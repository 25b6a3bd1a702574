// The checksums in a safetensors file that Systole wrote. Its header begins
//
//   {"__metadata__"  :{"systole.checksums":"HEADER TENSOR TENSOR ..."
//
// Each word is a `pjrt::digest`: first of the header's other bytes, then of each tensor in the
// header's order. A tool that saves other tensors often copies the metadata, and with it checksums
// that no longer apply. No such tool writes the two spaces before the colon, so the checksums count
// only after those. A flipped bit cannot remove the spaces and leave valid JSON.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::io {

constexpr std::string_view kChecksumsKey = "systole.checksums";

/// The start of a header as shown above, with blanks for the checksums.
std::string blank_checksums(std::size_t tensors);

std::string checksum_of(std::span<const std::byte> tensor);

/// Fills the blanks of a finished header.
void fill_checksums(std::string& header, const std::vector<std::string>& of_tensors);

/// Whether the header has checksums that count. Throws if its own does not match.
bool verify_header(std::string_view header);

/// Whether a tensor's bytes match its word in `checksums`, the value of `kChecksumsKey`.
bool matches_checksum(std::string_view checksums, std::size_t index,
                      std::span<const std::byte> tensor);

}  // namespace systole::detail::io
