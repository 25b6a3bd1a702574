#include "cpu/plugin/pinned.hpp"

#include "cpu/plugin/block_cache.hpp"
#include "cpu/plugin/redirect.hpp"

namespace systole::detail::cpu {
namespace {

// The wheels have no build ID, and hashing 180 MB would delay every start. The size of the machine
// code, which `readelf --segments` shows, tells builds apart and survives `strip`.
#ifdef __aarch64__
constexpr std::size_t kPinnedCodeBytes = 0x4e94130;
#else
constexpr std::size_t kPinnedCodeBytes = 0x871a1a0;
#endif

}  // namespace

bool is_pinned_build(const pjrt::Plugin& plugin) {
  return code_bytes(plugin.address()) == kPinnedCodeBytes;
}

void patch_plugin(const pjrt::Plugin& plugin) {
  if (!is_pinned_build(plugin)) return;
  cache_blocks_of(plugin.address());
  // oneDNN makes many static variables during its first run. `exit` would destroy them before it
  // waits for the runs in flight (pjrt/exit.hpp).
  keep_statics_of(plugin.address());
}

}  // namespace systole::detail::cpu
