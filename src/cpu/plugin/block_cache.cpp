#include "cpu/plugin/block_cache.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "cpu/plugin/redirect.hpp"

namespace systole::detail::cpu {
namespace {

std::size_t whole_huge_pages(std::size_t bytes) {
  return bytes / BlockCache::kHugePage * BlockCache::kHugePage;
}

/// Large blocks have a cache of their own, so that a small request never evicts one. Neither is
/// destroyed, because the plugin's threads outlive `main`.
BlockCache& cache_for(std::size_t size) {
  static auto* const large =
      new BlockCache(BlockCache::kHugePage, 2 * BlockCache::kHugePage, std::size_t{1} << 30);
  static auto* const others = new BlockCache(BlockCache::kPage, 256 << 10, 32 << 20);
  return large->serves(size) ? *large : *others;
}

int cached_memalign(void** block, std::size_t alignment, std::size_t size) {
  return cache_for(size).allocate(block, alignment, size);
}

bool starts_on(std::size_t page, void* block) {
  return block != nullptr && reinterpret_cast<std::uintptr_t>(block) % page == 0;
}

void cached_free(void* block) {
  if (!starts_on(BlockCache::kPage, block)) return std::free(block);
  cache_for(malloc_usable_size(block)).release(block);
}

}  // namespace

BlockCache::~BlockCache() { shrink_to(0); }

int BlockCache::allocate(void** block, std::size_t alignment, std::size_t size) {
  if (!serves(size) || alignment > page_) return posix_memalign(block, alignment, size);
  {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = kept_.size(); i-- > 0;) {
      const std::size_t room = malloc_usable_size(kept_[i]);
      if (room < size || room - size > size / 4) continue;
      *block = kept_[i];
      kept_.erase(kept_.begin() + static_cast<std::ptrdiff_t>(i));
      kept_bytes_ -= room;
      return 0;
    }
    shrink_to(kept_bytes_ > size ? kept_bytes_ - size : 0);
  }
  const int error = posix_memalign(block, page_, size);
  if (error == 0 && page_ == kHugePage) madvise(*block, whole_huge_pages(size), MADV_HUGEPAGE);
  return error;
}

void BlockCache::release(void* block) {
  const std::size_t room = starts_on(page_, block) ? malloc_usable_size(block) : 0;
  if (!serves(room)) return std::free(block);
  if (room > capacity_ &&
      (page_ != kHugePage || madvise(block, whole_huge_pages(room), MADV_FREE) != 0))
    return std::free(block);
  const std::scoped_lock lock(mutex_);
  shrink_to(capacity_ - std::min(room, capacity_));
  kept_.push_back(block);
  kept_bytes_ += room;
}

std::size_t BlockCache::kept_bytes() const {
  const std::scoped_lock lock(mutex_);
  return kept_bytes_;
}

void BlockCache::shrink_to(std::size_t bytes) {
  while (kept_bytes_ > bytes) {
    const std::size_t room = malloc_usable_size(kept_.front());
    kept_bytes_ -= room;
    // `free` alone may keep the pages.
    if (page_ == kHugePage) madvise(kept_.front(), whole_huge_pages(room), MADV_DONTNEED);
    std::free(kept_.front());
    kept_.erase(kept_.begin());
  }
}

void cache_blocks_of(const void* address) {
  if (redirect(address, "free", reinterpret_cast<void*>(cached_free))) {
    redirect(address, "posix_memalign", reinterpret_cast<void*>(cached_memalign));
  }
}

}  // namespace systole::detail::cpu
