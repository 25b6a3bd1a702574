#include "lm/extension.hpp"

#include "lm/journal.hpp"

namespace lm {

std::filesystem::path extension_of(const std::filesystem::path& folder) {
  return folder / "unfinished-extension";
}

std::filesystem::path resumable_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(checkpoint_path(extension_of(folder)), ignored) ? extension_of(folder) : folder;
}

void adopt_extension(const std::filesystem::path& folder) {
  rename(checkpoint_path(extension_of(folder)), checkpoint_path(folder));
  discard_extension(folder);
}

// Any other file is the user's, and keeps the folder.
void discard_extension(const std::filesystem::path& folder) {
  const std::filesystem::path extension = extension_of(folder);
  remove(checkpoint_path(extension));
  std::error_code ignored;
  for (const char* name : {kHistoryFile, kMetricsFile, kReportFile})
    remove(extension / name, ignored);
  for (const char* name : kAdapterFiles) remove(extension / name, ignored);
  remove(extension, ignored);
}

}  // namespace lm
