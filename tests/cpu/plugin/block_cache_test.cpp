#include "cpu/plugin/block_cache.hpp"

#include "compile/backend.hpp"
#include "support/arrays.hpp"

namespace systole::detail::cpu {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

void* take(BlockCache& cache, std::size_t mebibytes) {
  void* block = nullptr;
  EXPECT_EQ(cache.allocate(&block, 64, mebibytes * kMebibyte), 0);
  return block;
}

TEST(BlockCache, HandsOutAFreedBlockAgainIfItFits) {
  BlockCache cache(BlockCache::kHugePage, 4 * kMebibyte, 100 * kMebibyte);
  void* first = take(cache, 20);
  cache.release(first);
  EXPECT_GE(cache.kept_bytes(), 20 * kMebibyte);
  void* second = take(cache, 19);
  EXPECT_EQ(second, first);
  EXPECT_EQ(cache.kept_bytes(), 0);
  cache.release(second);
}

TEST(BlockCache, GivesBackWhatItKeepsBeforeItTakesMore) {
  BlockCache cache(BlockCache::kHugePage, 4 * kMebibyte, 100 * kMebibyte);
  cache.release(take(cache, 8));
  void* larger = take(cache, 30);
  EXPECT_EQ(cache.kept_bytes(), 0);
  std::free(larger);
}

TEST(BlockCache, KeepsNothingSmallAndNoMoreThanItsCapacity) {
  BlockCache cache(BlockCache::kHugePage, 4 * kMebibyte, 30 * kMebibyte);
  cache.release(take(cache, 1));
  cache.release(nullptr);
  EXPECT_EQ(cache.kept_bytes(), 0);
  for (void* block : {take(cache, 20), take(cache, 20)}) cache.release(block);
  EXPECT_GE(cache.kept_bytes(), 20 * kMebibyte);
  EXPECT_LE(cache.kept_bytes(), 30 * kMebibyte);
}

TEST(BlockCache, KeepsABlockBeyondItsCapacityAlone) {
  BlockCache cache(BlockCache::kHugePage, 4 * kMebibyte, 30 * kMebibyte);
  void *small = take(cache, 20), *large = take(cache, 40);
  cache.release(small);
  cache.release(large);
  EXPECT_LT(cache.kept_bytes(), 45 * kMebibyte);
  EXPECT_EQ(take(cache, 40), large);
  cache.release(large);
}

TEST(BlockCache, KeepsSmallerBlocksOnOrdinaryPages) {
  BlockCache cache(BlockCache::kPage, kMebibyte, 30 * kMebibyte);
  void* first = take(cache, 1);
  cache.release(first);
  EXPECT_LT(cache.kept_bytes(), 2 * kMebibyte);
  void* second = take(cache, 1);
  EXPECT_EQ(second, first);
  cache.release(second);
}

TEST(BlockCache, ServesThePlugin) {
  if (compiler::client().platform() != pjrt::Platform::cpu)
    GTEST_SKIP() << "only the CPU's memory is malloc's";
  const std::vector<float> values(2 * kMebibyte);
  const pjrt::Buffer buffer(compiler::client(), {f32, {std::ssize(values)}}, values.data());
  buffer.wait();
  const std::uintptr_t address =
      compiler::client()
          .plugin()
          .call("", &PJRT_Api::PJRT_Buffer_UnsafePointer, {.buffer = buffer.handle()})
          .buffer_pointer;
  EXPECT_EQ(address % BlockCache::kHugePage, 0);
}

}  // namespace
}  // namespace systole::detail::cpu
