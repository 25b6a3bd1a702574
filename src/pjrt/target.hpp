// Hardware by name, and compiling for it where it is absent.
#pragma once

#include "pjrt/client.hpp"
#include "pjrt/code.hpp"

namespace systole::detail::pjrt {

/// "tpu:v5e:2x2" in its parts. The CPU has no chip, and only a TPU has a topology.
struct Target {
  Platform platform = Platform::cpu;
  std::string chip = {}, topology = {};
};

/// Throws if it is none. It fills in the topology of one host.
Target parse_target(std::string_view text);
std::string to_string(const Target& target);

/// A target's word for a device of this kind: "v5e" for "TPU v5 lite", "h100" for "NVIDIA H100
/// PCIe".
std::string chip_of(Platform platform, std::string_view kind);

/// Such as "tpu:v5e", for the device that a client's programs run on.
std::string target_of(const Client& client);

/// Whether code for one target's device suits the other's.
bool same_device(std::string_view a, std::string_view b);

/// For one TPU or GPU of the target, or for a mesh of so many. It starts no client. This is in
/// offline.cpp.
Code compile_offline(const Target& target, std::string_view module, std::int64_t partitions = 0);

}  // namespace systole::detail::pjrt
