// XLA's CPU plugin allocates a program's working memory anew for every run, on whichever thread is
// free. glibc then either maps fresh pages each time, or keeps a growing number of copies in its
// per-thread arenas. PJRT offers no allocator, so the plugin's own calls are sent here.
#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

namespace systole::detail::cpu {

/// Keeps large freed blocks for the next request. Every block is still one of malloc's, so it is no
/// fault if one reaches `free` or `realloc` by another way.
class BlockCache {
 public:
  static constexpr std::size_t kPage = 4096, kHugePage = std::size_t{2} << 20;

  /// It serves requests from `smallest` bytes, with blocks that start on a page of that size.
  BlockCache(std::size_t page, std::size_t smallest, std::size_t capacity)
      : page_(page), smallest_(smallest), capacity_(capacity) {}
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  /// As `posix_memalign` and `free`. Before it takes new memory it gives back as much of what it
  /// keeps, so it never raises the peak. A block of huge pages that is beyond the capacity is kept
  /// alone, and the system may take its pages back.
  int allocate(void** block, std::size_t alignment, std::size_t size);
  void release(void* block);

  bool serves(std::size_t size) const { return size >= smallest_; }

  std::size_t kept_bytes() const;

 private:
  void shrink_to(std::size_t bytes);

  std::size_t page_, smallest_, capacity_;
  mutable std::mutex mutex_;
  std::vector<void*> kept_;  // The oldest first.
  std::size_t kept_bytes_ = 0;
};

/// Makes the loaded library that holds `address` use a cache for its large blocks.
void cache_blocks_of(const void* address);

}  // namespace systole::detail::cpu
