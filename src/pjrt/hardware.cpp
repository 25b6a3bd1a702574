#include "pjrt/hardware.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "pjrt/system.hpp"

namespace systole::detail::pjrt {
namespace {

namespace fs = std::filesystem;

constexpr long kGoogle = 0x1ae0, kNvidia = 0x10de;
constexpr long kDisplayClass = 0x03;
/// NVIDIA's PCI device numbers rise with the generations.
constexpr long kFirstTuring = 0x1e00;

constexpr std::array<std::pair<long, const char*>, 9> kTpuChips{{
    {0x0027, "TPU v2 or v3"},
    {0x0056, "TPU"},
    {0x005e, "TPU v4"},
    {0x0062, "TPU v5p"},
    {0x0063, "TPU v5e"},
    {0x006f, "TPU v6e"},
    {0x0076, "TPU 7x"},
    {0x007c, "TPU"},
    {0x0083, "TPU"},
}};

long hex_in(const fs::path& file) { return std::strtol(text_of(file).c_str(), nullptr, 16); }

std::vector<fs::path> pci_devices(long vendor, const fs::path& root) {
  std::vector<fs::path> devices = entries_of(root / "sys/bus/pci/devices");
  std::erase_if(devices,
                [&](const fs::path& device) { return hex_in(device / "vendor") != vendor; });
  return devices;
}

/// The files whose names are `prefix` and a number.
std::vector<fs::path> numbered(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(files, [&](const fs::path& file) {
    const std::string name = file.filename();
    return !name.starts_with(prefix) || name.size() == prefix.size() ||
           name.find_first_not_of("0123456789", prefix.size()) != std::string::npos;
  });
  return files;
}

std::string model_of(const fs::path& gpu, const fs::path& root) {
  std::istringstream lines(
      text_of(root / "proc/driver/nvidia/gpus" / gpu.filename() / "information"));
  std::string label;
  std::string model;
  std::getline(lines >> label >> std::ws, model);
  return label == "Model:" && !model.empty() ? model : "NVIDIA GPU";
}

/// NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build
int driver_version(const fs::path& root) {
  std::istringstream words(text_of(root / "proc/driver/nvidia/version"));
  for (std::string word; words >> word;) {
    int major = 0;
    char dot = 0;
    if (std::istringstream(word) >> major >> dot && dot == '.') return major;
  }
  return 0;
}

}  // namespace

Tpus find_tpus(const fs::path& root) {
  Tpus tpus;
  std::vector<fs::path> groups;
  for (const fs::path& device : pci_devices(kGoogle, root)) {
    const auto chip = std::ranges::find(kTpuChips, hex_in(device / "device"),
                                        &std::pair<long, const char*>::first);
    if (chip == kTpuChips.end()) continue;
    tpus.chips.emplace_back(chip->second);
    std::error_code error;
    const fs::path group = fs::read_symlink(device / "iommu_group", error);
    if (!error) groups.push_back(group.filename());
  }
  if (tpus.chips.empty()) return tpus;

  // Older chips have a driver of their own. Newer ones are among the groups of VFIO.
  tpus.nodes = numbered(root / "dev", "accel");
  if (!tpus.nodes.empty()) return tpus;
  for (const fs::path& node : numbered(root / "dev/vfio", "")) {
    if (groups.empty() || std::ranges::count(groups, node.filename()) > 0)
      tpus.nodes.push_back(node);
  }
  return tpus;
}

Gpus find_gpus(const fs::path& root) {
  Gpus gpus{.driver = driver_version(root)};
  for (const fs::path& device : pci_devices(kNvidia, root)) {
    if (hex_in(device / "class") >> 16 != kDisplayClass) continue;
    gpus.chips.push_back(model_of(device, root));
    gpus.has_chip_before_turing |= hex_in(device / "device") < kFirstTuring;
  }
  if (is_there(root / "dev/nvidiactl")) {
    gpus.nodes = numbered(root / "dev", "nvidia");
    gpus.nodes.push_back(root / "dev/nvidiactl");
    if (is_there(root / "dev/nvidia-uvm")) gpus.nodes.push_back(root / "dev/nvidia-uvm");
  } else if (is_there(root / "dev/dxg") && has_library("libcuda.so.1", root)) {
    // WSL has that node for any maker's GPU.
    gpus.nodes.push_back(root / "dev/dxg");
  }
  return gpus;
}

}  // namespace systole::detail::pjrt
