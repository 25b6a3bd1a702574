#include "cpu/plugin/block_cache.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "cpu/plugin/redirect.hpp"

namespace systole::detail::cpu {
namespace {

std::size_t whole_huge_pages(std::size_t bytes) {
  return bytes / BlockCache::kAlignment * BlockCache::kAlignment;
}

/// `free` alone may keep the pages.
void give_back(void* block) {
  madvise(block, whole_huge_pages(malloc_usable_size(block)), MADV_DONTNEED);
  std::free(block);
}

/// Never destroyed, because the plugin's threads outlive `main`.
BlockCache& shared_cache() {
  static auto* const cache = new BlockCache(std::size_t{1} << 30);
  return *cache;
}

int cached_memalign(void** block, std::size_t alignment, std::size_t size) {
  return shared_cache().allocate(block, alignment, size);
}
void cached_free(void* block) { shared_cache().release(block); }

}  // namespace

BlockCache::~BlockCache() { shrink_to(0); }

int BlockCache::allocate(void** block, std::size_t alignment, std::size_t size) {
  if (size < kSmallest || alignment > kAlignment) return posix_memalign(block, alignment, size);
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
  const int error = posix_memalign(block, kAlignment, size);
  if (error == 0) madvise(*block, whole_huge_pages(size), MADV_HUGEPAGE);
  return error;
}

void BlockCache::release(void* block) {
  const bool aligned =
      block != nullptr && reinterpret_cast<std::uintptr_t>(block) % kAlignment == 0;
  const std::size_t room = aligned ? malloc_usable_size(block) : 0;
  if (room < kSmallest || room > capacity_) return std::free(block);
  const std::scoped_lock lock(mutex_);
  shrink_to(capacity_ - room);
  kept_.push_back(block);
  kept_bytes_ += room;
}

std::size_t BlockCache::kept_bytes() const {
  const std::scoped_lock lock(mutex_);
  return kept_bytes_;
}

void BlockCache::shrink_to(std::size_t bytes) {
  while (kept_bytes_ > bytes) {
    kept_bytes_ -= malloc_usable_size(kept_.front());
    give_back(kept_.front());
    kept_.erase(kept_.begin());
  }
}

void cache_blocks_of(const void* address) {
  if (redirect(address, "free", reinterpret_cast<void*>(cached_free))) {
    redirect(address, "posix_memalign", reinterpret_cast<void*>(cached_memalign));
  }
}

}  // namespace systole::detail::cpu
