#include "device.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "child.hpp"

namespace check {

int Device::jobs() const {
  // Only one process can hold a TPU, and of other hardware we know nothing.
  if (platform != "cpu" && platform != "cuda") return 1;
  cpu_set_t usable{};
  sched_getaffinity(0, sizeof usable, &usable);
  const std::int64_t cores = std::max(CPU_COUNT(&usable), 1);
  // Systole takes a GPU's memory as it needs it. This holds a CUDA context and a test's arrays.
  constexpr std::int64_t kBytesEach = std::int64_t{3} << 30;
  const std::int64_t room = memory_bytes > 0 ? memory_bytes / kBytesEach : cores;
  return static_cast<int>(std::clamp<std::int64_t>(room, 1, cores));
}

Device find_device(const std::filesystem::path& root, const Deadline& deadline) {
  const std::filesystem::path out = root / "tmp/devices.json";
  const std::filesystem::path err = root / "tmp/devices.log";
  Child child({.words = {root / "bin/systole", "devices", "--json"},
               .folder = root,
               .out = out,
               .err = err});
  std::optional<int> status;
  while (!(status = child.poll())) {
    if (!deadline.tick()) throw std::runtime_error("the time ran out while the plugin started");
  }
  if (status != 0) {
    std::string cause = describe_status(status.value_or(0));
    std::ifstream lines(err);
    for (std::string line; std::getline(lines, line);) cause += '\n' + line;
    throw std::runtime_error("the plugin does not start: " + cause);
  }
  const auto report = nlohmann::json::parse(std::ifstream(out));
  const auto& first = report.at("devices").at(0);
  Device device;
  first.at("platform").get_to(device.platform);
  first.at("kind").get_to(device.kind);
  report.at("plugin").at("path").get_to(device.plugin);
  if (!first.at("memory_bytes").is_null()) first.at("memory_bytes").get_to(device.memory_bytes);
  return device;
}

}  // namespace check
