#include "lm/text_places.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace lm {
namespace {

namespace fs = std::filesystem;

/// It holds a link named HASH-N for each text. Empty if the user has no home.
fs::path places_folder() {
  const char *state = std::getenv("XDG_STATE_HOME"), *home = std::getenv("HOME");
  if (state != nullptr && *state != 0) return fs::path(state) / "systole/texts";
  return home != nullptr && *home != 0 ? fs::path(home) / ".local/state/systole/texts" : fs::path();
}

}  // namespace

bool remember_place(const std::string& hash, const fs::path& file) {
  const fs::path folder = places_folder();
  std::error_code ignored;
  if (folder.empty() || !is_regular_file(file, ignored)) return false;
  create_directories(folder, ignored);
  permissions(folder, fs::perms::owner_all, ignored);
  const fs::path target = canonical(file, ignored);
  const fs::path link = folder / fmt::format("{}-{:x}", hash, hash_value(target));
  create_symlink(target, link, ignored);
  return is_symlink(link, ignored);
}

std::vector<fs::path> remembered_places(const std::string& hash) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& link : fs::directory_iterator(places_folder(), ignored)) {
    if (link.filename().native().starts_with(hash + '-'))
      files.push_back(read_symlink(link, ignored));
  }
  return files;
}

}  // namespace lm
