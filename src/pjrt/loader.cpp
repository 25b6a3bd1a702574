#include "pjrt/loader.hpp"

#include <cstdlib>
#include <map>
#include <mutex>

#include "profile/span.hpp"

namespace systole::detail::pjrt {
namespace {

/// Plugins read these variables as they load; the user's own settings win. All are set before the
/// first plugin, whichever it is, because `setenv` is not safe once a plugin's threads run.
void prepare_environment() {
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  if (is_present(Platform::tpu)) return;
  // Away from a TPU host, libtpu would ask for the cloud's metadata server for ever. It can only
  // compile there, so it need not take the lock that guards the chips.
  setenv("TPU_SKIP_MDS_QUERY", "1", 0);
  setenv("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", 0);
  // It complains unless it is told what that server would have said, and leaves logs in /tmp.
  setenv("TPU_ACCELERATOR_TYPE", "v5litepod-4", 0);
  setenv("TPU_WORKER_HOSTNAMES", "localhost", 0);
  setenv("TPU_LOG_DIR", "disabled", 0);
}

struct Loaded {
  std::mutex mutex;
  std::map<Platform, const Plugin*> by_platform;
  std::map<std::filesystem::path, Plugin> by_file;
};

}  // namespace

const Plugin& plugin_for(Platform platform) {
  static Loaded* const loaded = new Loaded;
  const std::scoped_lock lock(loaded->mutex);
  const Plugin*& plugin = loaded->by_platform[platform];
  if (plugin == nullptr) {
    const profile::Span span(profile::Category::start, "load plugin");
    const std::filesystem::path path = find_plugin(platform);
    prepare_environment();
    // Two platforms may name one file, which must not be initialised twice.
    plugin = &loaded->by_file.try_emplace(weakly_canonical(path), path).first->second;
  }
  return *plugin;
}

}  // namespace systole::detail::pjrt
