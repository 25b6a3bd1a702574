#include "io/safetensors_checksums.hpp"

#include "io/input_file.hpp"
#include "pjrt/digest.hpp"

namespace systole::detail::io {
namespace {

using pjrt::kDigestSize;

constexpr std::string_view kOpening = R"({"__metadata__"  :{"systole.checksums":")";
constexpr std::string_view kMark = kOpening.substr(0, kOpening.find(':'));

/// Where a tensor's word begins in the checksums.
std::size_t word_offset(std::size_t tensor) { return (tensor + 1) * (kDigestSize + 1); }

std::string header_checksum(std::string_view header) {
  return pjrt::digest(
      {header.substr(0, kOpening.size()), header.substr(kOpening.size() + kDigestSize)});
}

}  // namespace

std::string blank_checksums(std::size_t tensors) {
  return std::string(kOpening) + std::string(word_offset(tensors) - 1, ' ') + '"';
}

std::string checksum_of(std::span<const std::byte> tensor) {
  return pjrt::digest({as_text(tensor)});
}

void fill_checksums(std::string& header, const std::vector<std::string>& of_tensors) {
  for (std::size_t i = 0; i < of_tensors.size(); ++i)
    header.replace(kOpening.size() + word_offset(i), kDigestSize, of_tensors[i]);
  header.replace(kOpening.size(), kDigestSize, header_checksum(header));
}

bool verify_header(std::string_view header) {
  if (!header.starts_with(kMark)) return false;
  if (header.size() < kOpening.size() + kDigestSize ||
      header.substr(kOpening.size(), kDigestSize) != header_checksum(header))
    fail("the header does not match its checksum");
  return true;
}

bool matches_checksum(std::string_view checksums, std::size_t index,
                      std::span<const std::byte> tensor) {
  return checksums.substr(std::min(word_offset(index), checksums.size()), kDigestSize) ==
         checksum_of(tensor);
}

}  // namespace systole::detail::io
