#include <fcntl.h>
#include <zip.h>

#include <cerrno>
#include <cstring>

#include "io/zip.hpp"

namespace systole::detail::io {
namespace {

[[noreturn]] void refuse_archive(const InputFile& file, int code) {
  if (code == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (code == ZIP_ER_MULTIDISK) fail("it is one part of a split zip file; join the parts first");
  if (as_text(file.read(0, std::min<std::uint64_t>(file.size(), 4))) == "PK\3\4")
    fail("it is damaged or cut short: the zip directory at its end is missing or inconsistent");
  file.reject_other_formats();
  fail("it is {}", file.size() == 0 ? "empty" : "not a zip file");
}

[[noreturn]] void refuse_member(zip_error_t* error) {
  switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY:
      throw std::bad_alloc();
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP:
      fail("it is encrypted; unzip it first");
    case ZIP_ER_COMPNOTSUPP:
      fail("it is compressed by a method that libzip lacks; unzip it first");
    case ZIP_ER_CRC:
      fail("it is damaged: its checksum does not match");
    default:
      fail("it is damaged: {}", zip_error_strerror(error));
  }
}

class MemberStream final : public Stream {
 public:
  MemberStream(zip_t* archive, std::mutex& mutex, const ZipMember& member, std::uint64_t file_size)
      : lock_(mutex),
        member_(zip_fopen_index(archive, member.index, 0), zip_fclose),
        claimed_(member.bytes),
        file_size_(file_size) {
    if (!member_) refuse_member(zip_get_error(archive));
  }

  std::uint64_t remaining() const override { return claimed_ - done_; }

  Bytes read(std::uint64_t count) override {
    constexpr std::uint64_t kChunkBytes = 1 << 18;
    // `count` is only the file's claim, so beyond the file's own size memory grows as data arrives.
    Bytes bytes;
    bytes.reserve(std::min(count, file_size_));
    while (bytes.size() < count) {
      const std::size_t start = bytes.size(), end = std::min(count, start + kChunkBytes);
      if (end > bytes.capacity()) bytes.reserve(std::min(count, 2 * end));
      bytes.resize(end);
      const std::size_t got = read_into(std::span(bytes).subspan(start));
      if (got == 0) fail("it claims {} bytes, but holds {}", claimed_, done_);
      bytes.resize(start + got);
    }
    // libzip checks the CRC when it is asked for more than there is.
    if (std::byte more{}; remaining() == 0 && read_into({&more, 1}) > 0)
      fail("it claims {} bytes, but holds more", claimed_);
    return bytes;
  }

 private:
  std::size_t read_into(std::span<std::byte> bytes) {
    const zip_int64_t got = zip_fread(member_.get(), bytes.data(), bytes.size());
    if (got < 0) refuse_member(zip_file_get_error(member_.get()));
    done_ += got;
    return got;
  }

  std::lock_guard<std::mutex> lock_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  std::uint64_t claimed_, file_size_, done_ = 0;
};

}  // namespace

ZipReader::ZipReader(const InputFile& file) : file_(file), archive_(nullptr, zip_discard) {
  // libzip takes an empty file for an empty archive.
  if (file.size() == 0) refuse_archive(file, ZIP_ER_NOZIP);
  // By descriptor, because the file at the path may be replaced.
  const int copy = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail("{}", std::strerror(errno));
  int code = 0;
  archive_.reset(zip_fdopen(copy, 0, &code));
  if (archive_) return;
  const os::Descriptor still_ours(copy);
  refuse_archive(file, code);
}

std::vector<ZipMember> ZipReader::members() const {
  const std::lock_guard lock(mutex_);
  return ir::map(ir::sequence(0, zip_get_num_entries(archive_.get(), 0)), [&](std::uint64_t index) {
    zip_stat_t status{};
    if (zip_stat_index(archive_.get(), index, ZIP_FL_ENC_RAW, &status) != 0)
      refuse_member(zip_get_error(archive_.get()));
    return ZipMember{status.name, status.size, index};
  });
}

std::unique_ptr<Stream> ZipReader::open(const ZipMember& member) const {
  return std::make_unique<MemberStream>(archive_.get(), mutex_, member, file_.size());
}

}  // namespace systole::detail::io
