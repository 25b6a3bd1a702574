#include "pjrt/disk_cache.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "pjrt/digest.hpp"
#include "support/files.hpp"

namespace systole::detail::pjrt {
namespace {

namespace fs = std::filesystem;
using testing::TemporaryFolder;

constexpr std::uint64_t kBlock = 4096;

std::string key(int number) { return digest({std::to_string(number)}); }

std::uintmax_t entries_in(const fs::path& folder) {
  return std::ranges::count_if(fs::directory_iterator(folder), [](const auto& entry) {
    return entry.path().filename() != "usage";
  });
}

TEST(Digest, IsXxh3OfThePartsEndToEnd) {
  EXPECT_EQ(digest({}), "99aa06d3014798d86001c324468d497f");
  EXPECT_EQ(digest({"ab", "c"}), digest({"abc"}));
}

TEST(DiskCache, GivesBackWhatAnotherStored) {
  const TemporaryFolder folder;
  const std::string content("a\0b\n", 4);
  DiskCache(folder.path() / "new/folder", 1 << 20).store(key(1), content);
  const DiskCache cache(folder.path() / "new/folder", 1 << 20);
  EXPECT_EQ(cache.find(key(1)), content);
  EXPECT_EQ(cache.find(key(2)), std::nullopt);
}

TEST(DiskCache, AnEntryThatIsChangedOrCutAnywhereIsAMiss) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 1 << 20);
  cache.store(key(1), "content");
  const std::string whole = testing::read_file(folder.path() / key(1));
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string changed = whole;
    changed[place] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, place)}) {
      folder.write(key(1), damaged);
      EXPECT_EQ(cache.find(key(1)), std::nullopt) << place;
    }
  }
  folder.write(key(2), whole);
  EXPECT_EQ(cache.find(key(2)), std::nullopt);
}

TEST(DiskCache, ForgetsWhatHasGoneUnusedTheLongest) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 8 * kBlock);
  for (int i = 0; i < 8; ++i) {
    cache.store(key(i), "x");
    fs::last_write_time(folder.path() / key(i),
                        fs::file_time_type::clock::now() - std::chrono::minutes(20 - i));
  }
  ASSERT_TRUE(cache.find(key(0)));
  cache.store(key(8), "x");
  EXPECT_LE(entries_in(folder.path()), 8);
  EXPECT_FALSE(cache.find(key(1)));
  for (const int kept : {0, 7, 8}) EXPECT_TRUE(cache.find(key(kept))) << kept;
}

TEST(DiskCache, StaysWithinItsLimitUnderManyWriters) {
  const TemporaryFolder folder;
  const auto write = [&](int first) {
    const DiskCache cache(folder.path(), 16 * kBlock);
    for (int i = first; i < first + 100; ++i) {
      cache.store(key(i), key(-i));
      EXPECT_EQ(cache.find(key(i - 1)).value_or(key(1 - i)), key(1 - i));
    }
  };
  {
    const std::jthread a(write, 0), b(write, 0), c(write, 50);
  }
  EXPECT_LE(entries_in(folder.path()), 16);
  EXPECT_GT(entries_in(folder.path()), 0);
}

TEST(DiskCache, ClearsUpAfterAKillButLeavesOtherFiles) {
  const TemporaryFolder folder;
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(2);
  fs::last_write_time(folder.write("partial-abcdef", "half"), long_ago);
  fs::last_write_time(folder.write("notes.txt", "mine"), long_ago);
  folder.write("usage", "nonsense");
  DiskCache(folder.path(), kBlock).store(key(1), "x");
  EXPECT_FALSE(fs::exists(folder.path() / "partial-abcdef"));
  EXPECT_TRUE(fs::exists(folder.path() / "notes.txt"));
  EXPECT_TRUE(fs::exists(folder.path() / key(1)));
}

TEST(DiskCache, WhatCannotBeStoredIsAMiss) {
  const TemporaryFolder folder;
  const DiskCache small(folder.path(), kBlock);
  small.store(key(1), std::string(kBlock, 'x'));
  EXPECT_FALSE(small.find(key(1)));
  const DiskCache blocked(folder.write("file", "") / "folder", 1 << 20);
  blocked.store(key(1), "x");
  EXPECT_FALSE(blocked.find(key(1)));
}

}  // namespace
}  // namespace systole::detail::pjrt
