// The heap. A block is an object like a local array, but for its lifetime. Sizes that are known
// when the function is traced leave no trace of the allocation, nor of a container's own code.
//
// A device cannot allocate, so every other block gets a capacity: the bound that the code implies,
// or else the plan's. Outgrowing it is a failure.
//
// Read plan.hpp and heap_site.hpp, and then heap.cpp. escapes.hpp has the blocks that outlive a
// branch or an iteration, drift.hpp the bounds on sizes, and known_vectors.hpp the rows of nested
// vectors.
#pragma once

#include "lift/execute/memory.hpp"

namespace systole::detail::lift {

class Heap {
 public:
  Heap(Context& context, Plan& plan, ObjectMemory& memory);

  /// The site of the call that is under way, or that of some memory of an argument.
  HeapSite& site(const std::vector<const void*>& key);

  /// Returns the address.
  Symbolic allocate(Path& path, HeapSite& site, Symbolic size);
  void release(Path& path, Symbolic address);
  /// The bytes of the block at this address.
  Symbolic size_at(Path& path, Symbolic address);

  void note_element_size(const Path& path, Symbolic start, std::int64_t bytes);
  /// Makes the block at `start` hold `size` bytes, in place, and returns its capacity. It does so
  /// only if `must`, or if that block has had to before.
  std::optional<Symbolic> grow(Path& path, Symbolic start, Symbolic size, bool must);

  /// Whether the data decide how often C++ comes here, once the block at `start` is made.
  bool is_uncertain(const Path& path, Symbolic start);

  /// A block for a site that `grows`.
  ObjectId add_growing_block(Path& path, HeapSite& site);
  /// A pool whose slots are all in use.
  ObjectId full_pool(Path& path, HeapSite& site, std::int64_t slots, std::int64_t bytes);
  /// The site's pool on this path, which is made if there is none.
  ObjectId pool_of(Path& path, HeapSite& site);

  /// An upper bound on a block's size, or on a pool's slots, at one moment.
  struct Demand {
    HeapSite* site;
    std::int64_t bytes, slots;
  };
  /// Only the last execution of a rolled loop's body leaves its own here.
  std::vector<Demand> demands;
  /// After an execution, gives the sites the capacities that it asked for.
  void settle();

 private:
  /// The capacity for a size that is at most `bound`.
  std::int64_t capacity_for(std::int64_t bound) const;
  std::int64_t block_bytes(const HeapSite& site) const;
  void share_capacities();
  ObjectId add_pool(Path& path, HeapSite& site, std::int64_t slots, std::int64_t bytes,
                    std::int64_t used);
  Symbolic take_slot(Path& path, HeapSite& site, Symbolic size);
  void require_capacity(Path& path, Symbolic fits, std::int64_t bytes);
  /// The sites of the blocks that may start at this address. None if it may be anything else.
  std::vector<HeapSite*> sites_at(const Path& path, Symbolic address);

  Context& context_;
  Algebra& algebra_;
  Plan& plan_;
  ObjectMemory& memory_;
  /// Blocks of no bytes need no object. They are addresses in this one, by their sites' numbers.
  ObjectId nothing_;
  std::map<std::int64_t, HeapSite*> empty_blocks_;
  /// For each site: whether C++ makes its latest block.
  std::map<const HeapSite*, Term> births_;
};

/// Runs a function of the heap, if this is one.
std::optional<SymbolicList> call_heap_builtin(std::string_view symbol,
                                              const SymbolicList& arguments, Path& path,
                                              Context& context, Heap& heap);

/// Whether that is a function that allocates.
bool allocates(std::string_view symbol);

}  // namespace systole::detail::lift
