#include "os/atomic_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace systole::detail::os {
namespace {

namespace fs = std::filesystem;
using testing::read_file;

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

void save(const fs::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write(bytes_of(text));
  file.commit();
}

/// While this lives, no file can grow beyond `bytes`.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &limit_);
    const rlimit lower{bytes, limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lower);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &limit_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit limit_{};
};

struct AtomicFileTest : ::testing::Test {
  std::ptrdiff_t file_count() const {
    return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
  }
  testing::TemporaryFolder folder;
  fs::path old = folder.write("old", "before");
  fs::path fresh = folder.path() / "fresh";
};

TEST_F(AtomicFileTest, AppearsOnlyWhenCommitted) {
  AtomicFile file(fresh);
  file.write(bytes_of("one "));
  file.write(bytes_of("two"));
  EXPECT_FALSE(exists(fresh));
  file.commit();
  EXPECT_EQ(read_file(fresh), "one two");
}

TEST_F(AtomicFileTest, ReplacesAFileAndKeepsItsMode) {
  permissions(old, fs::perms{0606});
  save(old, "after");
  EXPECT_EQ(read_file(old), "after");
  EXPECT_EQ(status(old).permissions(), fs::perms{0606});
  EXPECT_EQ(file_count(), 1);
}

TEST_F(AtomicFileTest, RespectsTheUmask) {
  const mode_t mask = umask(027);
  save(fresh, "");
  umask(mask);
  EXPECT_EQ(status(fresh).permissions(), fs::perms{0640});
}

TEST_F(AtomicFileTest, LeavesNothingWhenAbandoned) {
  AtomicFile(old).write(bytes_of("after"));
  EXPECT_EQ(read_file(old), "before");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(AtomicFileTest, KeepsTheOldFileOnAFullDisk) {
  AtomicFile file(old);
  EXPECT_ERROR("old\": File too large", const FullDisk full(3); file.write(bytes_of("after")));
  EXPECT_ERROR("has failed", file.commit());
  EXPECT_EQ(read_file(old), "before");
}

TEST_F(AtomicFileTest, KeepsTheOldFileWhenKilled) {
  const auto die_while_writing = [&] {
    AtomicFile file(old);
    file.write(bytes_of("after"));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_while_writing(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(old), "before");
  const Descriptor unnamed(open(folder.path().c_str(), O_TMPFILE | O_WRONLY, 0600));
  EXPECT_EQ(file_count(), unnamed ? 1 : 2);
}

TEST_F(AtomicFileTest, WritesThroughALinkEvenIfItDangles) {
  for (const fs::path& target : {old, fresh}) {
    const fs::path link = target.string() + ".link";
    create_symlink(target.filename(), link);
    save(link, "after");
    EXPECT_TRUE(is_symlink(link));
    EXPECT_EQ(read_file(target), "after");
  }
}

TEST_F(AtomicFileTest, ReplacesAFileWithTheLongestName) {
  const fs::path path = folder.write(std::string(255, 'n'), "before");
  save(path, "after");
  EXPECT_EQ(read_file(path), "after");
}

TEST_F(AtomicFileTest, RefusesWhatIsNotARegularFile) {
  ASSERT_EQ(mkfifo(fresh.c_str(), 0600), 0);
  EXPECT_ERROR("not a regular file", save(fresh, ""));
  EXPECT_ERROR("not a regular file", save(folder.path(), ""));
}

TEST_F(AtomicFileTest, NamesThePathAndTheCause) {
  EXPECT_ERROR("fresh/inner\": No such file or directory", save(fresh / "inner", ""));
}

}  // namespace
}  // namespace systole::detail::os
