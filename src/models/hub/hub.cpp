// In the cache, for the model MAKER/NAME:
// - hub/MAKER--NAME has the checked files. `.contents` lists their names and sizes.
// - hub/.MAKER--NAME.partial is a download that is under way or was stopped.
// - hub-tokenizers and hub-adapters are like hub, for those parts alone.
// - models/MAKER--NAME is what release 0.1 downloaded, unchecked. It is never changed.
#include "models/hub/hub.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "models/hub/repository.hpp"

namespace systole::models {
namespace {

namespace fs = std::filesystem;

/// Held until this ends or the process dies. A file system without locks gives none.
class DownloadLock {
 public:
  DownloadLock(const fs::path& path, const std::string& name, const HubOptions& options)
      : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) throw fs::filesystem_error("", {errno, std::generic_category()});
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    options.tell("Waiting for another process that is downloading " + name);
    flock(descriptor_, LOCK_EX);
  }
  DownloadLock(const DownloadLock&) = delete;
  DownloadLock& operator=(const DownloadLock&) = delete;
  ~DownloadLock() { close(descriptor_); }

 private:
  int descriptor_;
};

/// False too if a file has since been deleted or cut short.
bool is_whole(const fs::path& folder) {
  std::ifstream contents(folder / ".contents");
  std::string name;
  std::error_code ignored;
  for (std::uintmax_t size = 0; contents >> name >> size;) {
    if (file_size(folder / name, ignored) != size) return false;
  }
  return !name.empty();
}

bool has_all(const fs::path& folder, const GatherFiles& gather) try {
  gather(folder_source(folder));
  return true;
} catch (const Error&) {
  return false;
}

/// `older` may hold some of the files already.
void download_model(const std::string& name, const GatherFiles& gather, const HubOptions& options,
                    const fs::path& target, const fs::path& older) try {
  const auto beside = [&](const char* suffix) {
    return target.parent_path() / ('.' + target.filename().native() + suffix);
  };
  create_directories(target.parent_path());
  const DownloadLock lock(beside(".lock"), name, options);
  if (is_whole(target)) return;

  const fs::path work = beside(".partial"), ready = work / "ready";
  remove_all(ready);
  Repository repository(name, options);
  std::map<std::string, fs::path> files;
  gather({name, [&](const std::string& file) -> std::optional<fs::path> {
            if (!is_plain_name(file))
              throw Error(fmt::format("{:?} is not a plain file name", file));
            const std::optional<RemoteFile> remote = repository.look_up(file);
            if (!remote) return std::nullopt;
            create_directories(work / remote->hash);
            const fs::path path = work / remote->hash / file;
            for (const fs::path& folder : {target, older}) {
              if (!remote->matches(folder / file)) continue;
              std::error_code error;
              create_hard_link(canonical(folder / file), path, error);
              if (!error) return files[file] = path;
            }
            repository.download(*remote, path);
            return files[file] = path;
          }});

  create_directories(ready);
  std::ofstream contents;
  contents.exceptions(std::ios::failbit | std::ios::badbit);
  contents.open(ready / ".contents");
  for (const auto& [file, path] : files) contents << file << ' ' << file_size(path) << '\n';
  contents.close();
  for (const auto& [file, path] : files) rename(path, ready / file);
  remove_all(target);
  rename(ready, target);
  remove_all(work);
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot write to {}: {}; make room, or set SYSTOLE_CACHE_DIR",
                          quote(options.cache), error.code().message()));
}

}  // namespace

fs::path find_model(const fs::path& source, Part part, const GatherFiles& gather,
                    const HubOptions& options) {
  if (std::error_code ignored; exists(source, ignored)) return source;
  const std::string& name = source.native();
  const std::size_t slash = name.find('/');
  if (!is_plain_name(name.substr(0, slash)) || !is_plain_name(name.substr(slash + 1))) {
    throw Error(fmt::format(
        "there is no folder {:?}, and a model's name is like openai-community/gpt2", name));
  }
  const std::string key = slash == name.npos ? name : std::string(name).replace(slash, 1, "--");
  fs::path checked = options.cache / "hub" / key;
  if (part != Part::adapters && is_whole(checked)) return checked;
  if (part != Part::model) {
    checked = options.cache / (part == Part::tokenizer ? "hub-tokenizers" : "hub-adapters") / key;
    if (is_whole(checked)) return checked;
  }

  // A copy in Hugging Face's cache, or from release 0.1, is checked too if the hub answers.
  const fs::path theirs = options.their_cache / ("models--" + key);
  std::string commit;
  std::ifstream(theirs / "refs/main") >> commit;
  const fs::path snapshot = theirs / "snapshots" / commit;
  const bool has_theirs = !commit.empty() && has_all(snapshot, gather);
  fs::path unchecked = has_theirs ? snapshot : options.cache / "models" / key;
  const bool has_unchecked = has_theirs || has_all(unchecked, gather);
  if (options.offline) {
    if (has_unchecked) return unchecked;
    throw Error(
        fmt::format("{} is not a folder and is not in the cache, and HF_HUB_OFFLINE forbids "
                    "downloading it; unset that",
                    name));
  }
  // Someone who has a copy should not wait long for a hub that is out of reach.
  HubOptions patience = options;
  if (has_unchecked) {
    patience.attempts = 1;
    patience.timeout = std::min(options.timeout, std::chrono::seconds(10));
  }
  try {
    download_model(name, gather, patience, checked, unchecked);
    return checked;
  } catch (const Error& error) {
    if (!has_unchecked) throw;
    options.tell(fmt::format("Using the unchecked copy in {}: {}", quote(unchecked), error.what()));
    return unchecked;
  }
}

}  // namespace systole::models
