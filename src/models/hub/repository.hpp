// The hub's protocol. A HEAD of NAME/resolve/REVISION/FILE gives the commit, and the file's size
// and hash; a GET of the same gives the file. Both may be redirected.
#pragma once

#include <cstdint>
#include <optional>

#include "models/hub/http.hpp"
#include "systole/models/hub.hpp"

namespace systole::models {

struct RemoteFile {
  std::string name;
  /// In hexadecimal: the SHA-256 of a large file, or Git's SHA-1 of a small one.
  std::string hash;
  /// A mirror that compresses may not give it.
  std::optional<std::uint64_t> size;

  bool matches(const std::filesystem::path& path) const;
};

/// A model's repository. All its files come from the commit that the first answer names.
class Repository {
 public:
  /// `options` must outlive it.
  Repository(std::string name, const HubOptions& options)
      : name_(std::move(name)), options_(options) {}

  /// Nothing if the repository has no such file.
  std::optional<RemoteFile> look_up(const std::string& file);

  /// Goes on from what `path` holds already. Returns only once it matches, and is on the disk.
  void download(const RemoteFile& file, const std::filesystem::path& path) const;

 private:
  HttpRequest request_for(const std::string& file) const;
  /// Throws unless the answer is a success.
  void check(const HttpResponse& response) const;
  void try_download(const RemoteFile& file, const std::filesystem::path& path) const;
  /// Repeats `attempt` for as long as its failures may pass.
  void persist(const std::string& file, const std::function<void()>& attempt) const;

  std::string name_, revision_ = "main";
  const HubOptions& options_;
};

}  // namespace systole::models
