// The accelerators that a machine has, going by the sys/, dev/ and proc/ folders under `root`.
// Nothing here loads a library or opens a device.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace systole::detail::pjrt {

struct Tpus {
  /// One for each on the PCI bus, such as "TPU v5e".
  std::vector<std::string> chips;
  /// The files that libtpu opens to reach them.
  std::vector<std::filesystem::path> nodes;
};

Tpus find_tpus(const std::filesystem::path& root);

/// The first of NVIDIA's drivers that run each version of CUDA.
constexpr int kCuda12Driver = 525, kCuda13Driver = 580;

struct Gpus {
  /// One for each of NVIDIA's on the PCI bus. A container sees its host's; WSL shows none.
  std::vector<std::string> chips;
  /// The files that the driver opens to reach them. Empty if no GPU is within reach.
  std::vector<std::filesystem::path> nodes;
  /// The kernel module's major version; 0 if it is not loaded, and under WSL.
  int driver = 0;
  bool has_chip_before_turing = false;

  bool driver_is_before(int version) const { return driver != 0 && driver < version; }
  bool need_cuda12() const { return has_chip_before_turing || driver_is_before(kCuda13Driver); }
};

Gpus find_gpus(const std::filesystem::path& root);

}  // namespace systole::detail::pjrt
