#include "pjrt/gpu_models.hpp"

#include <charconv>
#include <fstream>

#include "pjrt/target.hpp"

namespace systole::detail::pjrt {
namespace {

constexpr std::string_view kOpening = "\ngpu_device_info {\n";

/// The rest of the line after `label`, or nothing.
std::string_view after(std::string_view text, std::string_view label) {
  const std::size_t place = text.find(label);
  if (place == std::string_view::npos) return {};
  text.remove_prefix(place + label.size());
  return text.substr(0, text.find_first_of("\"\n"));
}

std::pair<std::int64_t, std::int64_t> size_of(std::string_view model) {
  const auto number = [&](std::string_view label) {
    const std::string_view digits = after(model, label);
    std::int64_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  };
  return {number(" core_count: "), number(" device_memory_size: ")};
}

}  // namespace

std::map<std::string, std::string> gpu_models(const std::filesystem::path& plugin) {
  // Blocks overlap by more than any description's length.
  constexpr std::streamoff kBlock = 1 << 22, kOverlap = 1 << 16;
  std::map<std::string, std::string> models;
  std::ifstream file(plugin, std::ios::binary);
  std::string block(kBlock + kOverlap, '\0');
  for (std::streamoff start = 0; file.seekg(start); start += kBlock) {
    file.read(block.data(), std::ssize(block));
    const std::string_view bytes(block.data(), file.gcount());
    const std::size_t end = file ? kBlock : bytes.size();
    for (auto at = bytes.find(kOpening); at < end; at = bytes.find(kOpening, at + 1)) {
      const std::string_view model = bytes.substr(at, bytes.find('\0', at) - at);
      const std::string_view name = after(model, "device_description_str: \"");
      if (name.empty() || model.find("cuda_compute_capability") == model.npos) continue;
      std::string& known = models[chip_of(Platform::cuda, name)];
      if (size_of(model) > size_of(known)) known = model;
    }
  }
  return models;
}

}  // namespace systole::detail::pjrt
