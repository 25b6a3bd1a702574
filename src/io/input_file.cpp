#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace systole::detail::io {

std::string shown(std::string_view text) { return fmt::format("{:?}", text.substr(0, 200)); }

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  naming("read", path_, [&] {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    file_ = os::Descriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat status{};
    if (!file_ || fstat(file_.get(), &status) != 0) fail("{}", std::strerror(errno));
    if (S_ISDIR(status.st_mode)) fail("it is a folder; give a file");
    if (!S_ISREG(status.st_mode)) fail("it is not a regular file; copy its content to one");
    size_ = static_cast<std::uint64_t>(status.st_size);
  });
}

Bytes InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset)
    fail("the file is cut short: it has {} bytes, but needs {} at offset {}", size_, count, offset);
  Bytes bytes(count);
  for (std::uint64_t done = 0; done < count;) {
    const ssize_t got =
        pread(file_.get(), bytes.data() + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) fail("{}", got < 0 ? std::strerror(errno) : "the file shrank while open");
    done += static_cast<std::uint64_t>(got);
  }
  return bytes;
}

void InputFile::reject_other_formats() const {
  constexpr std::size_t kEnough = 32;
  std::string start(as_text(read(0, std::min<std::uint64_t>(size_, kEnough))));
  start.resize(kEnough);
  if (start.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer, not the data; fetch that with `git lfs pull`");
  if (start.starts_with("\x93NUMPY")) fail("it is an npy file; use load_npy");
  if (start.starts_with("PK\3\4"))
    fail(
        "it is a zip file; use load_npz, or if it is from torch.save, convert it to safetensors; "
        "save a spreadsheet as CSV");
  if (start.starts_with("\x1f\x8b\x08")) fail("it is compressed with gzip; unpack it first");
  // A safetensors header's length may begin with a pickle's two bytes, but then its third is 0,
  // or if that is damaged, a brace still follows.
  if (start[0] == '\x80' && start[1] >= 2 && start[1] <= 5 && start[2] != 0 && start[8] != '{')
    fail("it is a pickle, which only Python can read; convert it to safetensors or npz");
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), sizeof length);
  if (start[sizeof length] == '{' && length <= size_ - sizeof length)
    fail("it is a safetensors file; use load_safetensors");
}

}  // namespace systole::detail::io
