// The library and its devices.
#include "systole/devices.hpp"

#include "capi/status.hpp"

using namespace systole::detail::capi;

namespace {

/// Never destroyed, since callers keep pointers to its strings.
const std::vector<systole::Device>& known_devices() {
  static const auto* const kDevices = new std::vector(systole::devices());
  return *kDevices;
}

const systole::Device& device(size_t index) { return entry(known_devices(), index, "devices"); }

}  // namespace

const char* systole_version() { return SYSTOLE_VERSION; }
int32_t systole_api_version() { return SYSTOLE_API_VERSION; }

systole_status systole_device_count(size_t* count) {
  return answer(__func__, count, [] { return known_devices().size(); });
}

systole_status systole_device_platform(const char** platform, size_t index) {
  return answer(__func__, platform, [&] { return device(index).platform.c_str(); });
}

systole_status systole_device_kind(const char** kind, size_t index) {
  return answer(__func__, kind, [&] { return device(index).kind.c_str(); });
}

systole_status systole_device_id(int32_t* id, size_t index) {
  return answer(__func__, id, [&] { return device(index).id; });
}
