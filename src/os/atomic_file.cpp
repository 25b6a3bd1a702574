#include "os/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

#include "ir/fail.hpp"

namespace systole::detail::os {
namespace {

/// The end of a chain of links, which need not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code not_a_link;
    const std::filesystem::path target = read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

/// Unrelated to the target's name, which may already be as long as a name can be.
std::string random_name() {
  std::random_device random;
  return fmt::format(".systole-{:08x}{:08x}.partial", random(), random());
}

/// The only path of a file that has no name yet.
std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  check(exists || errno == ENOENT);
  const std::filesystem::path target = follow_links(path_);
  name_ = target.filename();
  if (name_.empty() || (exists && !S_ISREG(old.st_mode))) {
    fail("cannot write {:?}: it is not a regular file", path_.native());
  }
  const std::filesystem::path folder = target.has_parent_path() ? target.parent_path() : ".";
  folder_ = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  check(folder_.get() >= 0);

  // A private file must not be readable by others even while it is being written.
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  file_ = Descriptor(openat(folder_.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (!file_ || access(path_of(file_).c_str(), F_OK) != 0) {
    temporary_name_ = random_name();
    file_ = Descriptor(openat(folder_.get(), temporary_name_.c_str(),
                              O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    check(file_.get() >= 0);
  }
  // This restores the bits that the umask took. A file system without modes may refuse.
  if (exists) fchmod(file_.get(), mode);
}

AtomicFile::~AtomicFile() {
  if (!temporary_name_.empty()) unlinkat(folder_.get(), temporary_name_.c_str(), 0);
}

void AtomicFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  Descriptor file = take_file();
  const std::uint64_t end = offset + bytes.size();
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(end - bytes.size()));
    check(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  size_ = std::max(size_, end);
  file_ = std::move(file);
}

void AtomicFile::commit() {
  const Descriptor file = take_file();
  const int folder = folder_.get();
  check(fsync(file.get()) == 0);
  const std::string source = path_of(file);
  const auto link_as = [&](const std::string& name) {
    return linkat(AT_FDCWD, source.c_str(), folder, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  // A link cannot replace a file, so that takes a temporary name for the moment before the rename.
  if (temporary_name_.empty() && !link_as(name_)) {
    temporary_name_ = random_name();
    check(link_as(temporary_name_));
  }
  if (!temporary_name_.empty()) {
    check(renameat(folder, temporary_name_.c_str(), folder, name_.c_str()) == 0);
    temporary_name_.clear();
  }
  // EINVAL: this file system cannot sync a folder.
  check(fsync(folder) == 0 || errno == EINVAL);
}

/// An operation holds the file while it works, so that a failure closes it for good.
Descriptor AtomicFile::take_file() {
  if (!file_) fail("cannot write {:?}: it was already committed, or has failed", path_.native());
  return std::move(file_);
}

void AtomicFile::check(bool succeeded) const {
  if (!succeeded) fail("cannot write {:?}: {}", path_.native(), std::strerror(errno));
}

}  // namespace systole::detail::os
