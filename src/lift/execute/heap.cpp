#include "lift/execute/heap.hpp"

namespace systole::detail::lift {
namespace {

/// A larger bound is more likely that of an integer's type than one that the code implies.
constexpr std::int64_t kLargestImplied = 1 << 28, kLargestGuessed = 1 << 22;
/// A pool whose slots have no bound has at least so many. If they grow, they share one capacity.
constexpr std::int64_t kFewestSlots = 64;
/// Blocks of no bytes lie so far apart.
constexpr std::int64_t kAlignment = 64;

std::int64_t rounded_up(std::int64_t bytes, std::int64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Of a size, which has no sign.
std::int64_t largest(const ValueRange& sizes) {
  return sizes.low() < 0 ? kLargestObject : std::min(sizes.high(), kLargestObject);
}

}  // namespace

Heap::Heap(Context& context, Plan& plan, ObjectMemory& memory)
    : context_(context),
      algebra_(context.algebra),
      plan_(plan),
      memory_(memory),
      nothing_(memory.reserve_id()) {}

HeapSite& Heap::site(const std::vector<const void*>& key) {
  return plan_.sites.try_emplace(key, HeapSite{std::ssize(plan_.sites)}).first->second;
}

std::int64_t Heap::capacity_for(std::int64_t bound) const {
  return bound <= std::max(kLargestGuessed, plan_.capacity) ? bound : plan_.capacity;
}

std::int64_t Heap::block_bytes(const HeapSite& site) const {
  const std::int64_t spare = !site.is_pooled ? kLargestObject / 2 : site.grows ? plan_.capacity : 1;
  return rounded_up(std::max(site.bytes, site.is_settled ? 1 : spare), site.element.stride);
}

void Heap::require_capacity(Path& path, Symbolic fits, std::int64_t bytes) {
  context_.require(
      path, fits, true,
      fmt::format("needs more than the {} bytes that are set aside for memory whose size "
                  "depends on the data; raise that with lifted(f).with_capacity(bytes), "
                  "which is now {}",
                  bytes, plan_.capacity));
}

Symbolic Heap::allocate(Path& path, HeapSite& site, Symbolic size) {
  context_.require_sizes();
  births_[&site] = context_.takes(path);
  if (size.term->equals(0) && !site.grows) {
    const std::int64_t address = address_of(nothing_) + kAlignment * site.number;
    empty_blocks_[address] = &site;
    return algebra_.word(address);
  }
  if (size.range().low() > kLargestObject / 2 || size.range().high() < 0) {
    context_.fail(path, "allocates more than 8 GiB at once");
    return algebra_.word(0);
  }
  site.note_size(size.range());
  if (context_.initializers > 0) {
    if (!size.is_constant()) context_.refuse_initializer();
    return algebra_.word(address_of(memory_.add_static_block(site, size.integer())));
  }
  if (site.is_pooled) return take_slot(path, site, size);
  std::int64_t bytes =
      size.is_constant() ? largest(size.range()) : capacity_for(largest(size.range()));
  bytes = std::max(bytes, size.range().low());
  if (site.grows) {
    demands.push_back({&site, bytes, 0});
    bytes = block_bytes(site);
  }
  require_capacity(path, algebra_.binary(Opcode::unsigned_less_equal, size, bytes), bytes);
  const Symbolic extent = site.grows ? algebra_.word(bytes) : algebra_.within(size, {0, bytes});
  return algebra_.word(address_of(memory_.add_block(path, site, bytes, {extent})));
}

ObjectId Heap::add_growing_block(Path& path, HeapSite& site) {
  plan_.dense.insert(&site);
  return memory_.add_block(path, site, block_bytes(site), {algebra_.word(block_bytes(site))});
}

ObjectId Heap::add_pool(Path& path, HeapSite& site, std::int64_t slots, std::int64_t bytes,
                        std::int64_t used) {
  const Symbolic none_freed = algebra_.of(algebra_.terms.constant(kByte, 0, slots));
  const Symbolic links = algebra_.of(algebra_.terms.undefined(kWord, slots, memory_.next_id()));
  return memory_.add_block(path, site, slots * bytes,
                           {links, algebra_.word(-1), none_freed, algebra_.word(used)}, bytes);
}

ObjectId Heap::full_pool(Path& path, HeapSite& site, std::int64_t slots, std::int64_t bytes) {
  return add_pool(path, site, slots, bytes, slots);
}

ObjectId Heap::pool_of(Path& path, HeapSite& site) {
  for (auto held = path.memory.rbegin(); held != path.memory.rend(); ++held) {
    if (memory_.object(held->first).site == &site) return held->first;
  }
  const std::int64_t bytes = block_bytes(site);
  return add_pool(path, site, site.is_settled ? site.slots : kLargestObject / 2 / bytes, bytes, 0);
}

Symbolic Heap::take_slot(Path& path, HeapSite& site, Symbolic size) {
  const std::int64_t bytes = capacity_for(largest(size.range()));
  if (size.is_constant() && size.integer() > site.bytes && !site.is_settled) {
    site.bytes = size.integer();
    plan_.changed = true;
  }
  const ObjectId id = pool_of(path, site);
  const Object& pool = memory_.object(id);
  const Symbolic used = path.facts.describe(algebra_, path.memory.at(id)->back());
  demands.push_back({&site, bytes, largest(used.range()) + 1});
  const std::int64_t slots = size_of(pool.layout) / pool.slot;
  if (site.is_settled) {
    require_capacity(path, algebra_.binary(Opcode::unsigned_less_equal, size, pool.slot),
                     pool.slot);
  }
  const Symbolic last_freed = path.memory.at(id)->end()[Object::kLastFreed];
  const Symbolic is_new = algebra_.binary(Opcode::less, last_freed, 0);
  Symbolic slot = choose(algebra_, is_new, used, last_freed);
  require_capacity(path, algebra_.binary(Opcode::unsigned_less, slot, slots), slots * pool.slot);
  slot = algebra_.within(slot, {0, slots - 1});
  const auto status = path.own(id).end();
  status[-1] = algebra_.select(is_new.term, algebra_.binary(Opcode::add, slot, 1), used);
  if (!is_new.term->equals(1)) {
    status[Object::kLastFreed] =
        algebra_.select(is_new.term, last_freed, algebra_.element(status[Object::kLinks], slot));
    status[Object::kFreedFlags] = algebra_.update(
        status[Object::kFreedFlags], slot, algebra_.constant(kByte, 0), context_.takes(path));
  }
  return algebra_.index(algebra_.word(address_of(id)), slot, pool.slot);
}

void Heap::release(Path& path, Symbolic address) {
  Symbolic valid = algebra_.binary(Opcode::equal, address, 0);
  for (const ObjectId id : std::vector(address.known->objects)) {
    if (id >= memory_.next_id()) continue;
    const Object& object = memory_.object(id);
    const Symbolic offset = algebra_.binary(Opcode::subtract, address, address_of(id));
    const auto is_below = [&](std::int64_t end) {
      return algebra_.binary(Opcode::unsigned_less, offset, end);
    };
    Symbolic frees = algebra_.truth(false);
    if (id == nothing_ || memory_.is_withheld(address_of(id)) ||
        (object.global != nullptr && object.global->name.empty())) {
      frees = is_below(kLargestObject);
    } else if (object.site != nullptr && path.memory.contains(id)) {
      const Symbolic is_block = object.slot > 0 ? is_below(size_of(object.layout))
                                                : algebra_.binary(Opcode::equal, offset, 0);
      frees = algebra_.binary(Opcode::bit_and, is_block,
                              algebra_.opposite(memory_.is_freed(path, id, offset)));
      memory_.mark_freed(path, id, offset, is_block);
    }
    valid = algebra_.binary(Opcode::bit_or, valid, frees);
  }
  context_.require(path, valid, true, "frees memory twice, or memory that it did not allocate");
}

Symbolic Heap::size_at(Path& path, Symbolic address) {
  Symbolic size = algebra_.word(0);
  for (const ObjectId id : address.known->objects) {
    if (id >= memory_.next_id() || memory_.object(id).site == nullptr) continue;
    const Object& object = memory_.object(id);
    if (object.global == nullptr && !path.memory.contains(id)) continue;
    const Symbolic offset = algebra_.binary(Opcode::subtract, address, address_of(id));
    size = algebra_.select(algebra_.binary(Opcode::unsigned_less, offset, kLargestObject).term,
                           object.slot > 0 ? algebra_.word(object.slot) : memory_.room_in(path, id),
                           size);
  }
  return size;
}

std::vector<HeapSite*> Heap::sites_at(const Path& path, Symbolic address) {
  std::vector<HeapSite*> sites;
  for (const ObjectId id : address.known->objects) {
    if (id == nothing_) {
      for (const auto& [start, site] : empty_blocks_) {
        if (address.range().contains(start)) sites.push_back(site);
      }
    } else if (path.memory.contains(id)) {
      HeapSite* site = memory_.object(id).site;
      // The rows of an argument lie end to end.
      if (site == nullptr || (site->is_typed && site->is_pooled)) return {};
      sites.push_back(site);
    }
  }
  return sites;
}

bool Heap::is_uncertain(const Path& path, Symbolic start) {
  return std::ranges::any_of(sites_at(path, start), [&](const HeapSite* site) {
    return births_[site] != context_.takes(path);
  });
}

void Heap::note_element_size(const Path& path, Symbolic start, std::int64_t bytes) {
  for (HeapSite* site : sites_at(path, start)) site->declared_size = bytes;
}

std::optional<Symbolic> Heap::grow(Path& path, Symbolic start, Symbolic size, bool must) {
  const std::vector<HeapSite*> sites = sites_at(path, start);
  if (sites.empty() || context_.initializers > 0) return std::nullopt;
  if (!std::ranges::all_of(sites, &HeapSite::grows)) {
    if (!must) return std::nullopt;
    for (HeapSite* site : sites) site->grows = true;
    throw StartAgain();
  }
  for (HeapSite* site : sites) {
    site->note_size(ValueRange::only(static_cast<std::int64_t>(size.range().step())));
    // The size of one slot among many is the difference of two addresses that are each unknown.
    const bool is_known = start.is_constant() || size.is_constant();
    demands.push_back({site, is_known ? largest(size.range()) : kLargestObject, 0});
    if (is_known && largest(size.range()) <= kLargestGuessed && !site->is_settled)
      site->bytes = std::max(site->bytes, largest(size.range()));
  }
  const Symbolic capacity = size_at(path, start);
  context_.require(path, algebra_.binary(Opcode::less, capacity, 0), false, ObjectMemory::kFreed);
  const Symbolic fits = algebra_.binary(Opcode::unsigned_less_equal, size, capacity);
  // A null pointer has no block yet, and is left to the caller.
  require_capacity(path,
                   algebra_.binary(Opcode::bit_or, fits, algebra_.binary(Opcode::equal, start, 0)),
                   capacity.range().high());
  return capacity;
}

void Heap::share_capacities() {
  for (bool grew = true; std::exchange(grew, false);) {
    for (auto& [key, site] : plan_.sites) {
      for (HeapSite* other : site.stand_ins) {
        if (!site.grows || site.is_pooled || !other->grows || other->is_pooled ||
            other->bytes >= site.bytes)
          continue;
        other->bytes = site.bytes;
        grew = plan_.changed = true;
      }
    }
  }
}

void Heap::settle() {
  for (auto& [key, site] : plan_.sites) {
    if (site.is_settled || !(site.grows || site.is_pooled)) continue;
    const std::int64_t by_default =
        site.grows && site.is_pooled ? plan_.capacity / kFewestSlots : plan_.capacity;
    // Until now, it may have been a bound from before a rolled loop's ranges were narrowed.
    std::int64_t bytes = site.is_pooled ? site.bytes : 0, slots = 1;
    const std::int64_t most = site.is_pooled ? std::max(site.bytes, plan_.capacity)
                                             : std::max(kLargestImplied, plan_.capacity);
    bool is_open = false;
    for (const Demand& demand : demands) {
      if (demand.site != &site) continue;
      is_open = is_open || demand.bytes > most;
      if (demand.bytes <= most) bytes = std::max(bytes, demand.bytes);
      slots = std::max(slots, demand.slots);
    }
    if (is_open) bytes = bytes < by_default / 2 ? by_default : bytes + by_default;
    site.bytes = bytes;
    site.is_settled = plan_.changed = true;
    const std::int64_t each = block_bytes(site);
    const bool is_bounded = slots <= std::max(4 * kLargestImplied, plan_.capacity) / each;
    site.reuses = !is_bounded;
    site.slots = is_bounded ? slots : std::max(plan_.capacity / each, kFewestSlots);
  }
  share_capacities();
}

}  // namespace systole::detail::lift
