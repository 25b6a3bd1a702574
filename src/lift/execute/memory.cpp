#include "lift/execute/memory.hpp"

#include <bit>

namespace systole::detail::lift {
namespace {

/// An address with more places to go than these makes its object dense. A constant needs no vector
/// carried round, so it is looked up sooner.
constexpr std::uint64_t kMostChoices = 32, kMostConstantChoices = 8;
/// A pointer that may point to more of one site's blocks makes a pool of them. Rows, which have
/// more elements than a node of a list or a tree has words, are pooled sooner.
constexpr std::uint64_t kMostRows = 2;
constexpr std::int64_t kLongestNode = 8;

std::uint64_t mixed(std::uint64_t number) { return (number + 1) * (number + 2); }

bool same_pieces(const std::vector<Piece>& a, const std::vector<Piece>& b) {
  return std::ranges::equal(a, b, [](const Piece& x, const Piece& y) {
    return x.offset == y.offset && x.kind == y.kind;
  });
}

/// The bits that a piece shares with an access of `size` bytes.
struct SharedBytes {
  SharedBytes(const Piece& piece, std::int64_t size) {
    const std::int64_t start = std::max<std::int64_t>(piece.offset, 0);
    in_access = static_cast<int>(8 * start);
    in_piece = static_cast<int>(8 * (start - piece.offset));
    kind = integer_kind(8 * (std::min(piece.offset + piece.kind.bytes(), size) - start));
  }
  int in_access, in_piece;
  ScalarKind kind;
};

}  // namespace

std::vector<ObjectMemory::Target> ObjectMemory::targets_of(const Path& path, Symbolic address,
                                                           std::int64_t size, bool writes) {
  std::vector<Target> targets;
  for (const ObjectId id : address.known->objects) {
    if (id >= next_id()) continue;
    const Object& object = objects_[id];
    if (object.global == nullptr && (!path.memory.contains(id) || is_surely_freed(path, id)))
      continue;
    const Symbolic offset = algebra_.binary(Opcode::subtract, address, address_of(id));
    const ValueRange offsets = meet(offset.range(), {0, size_of(object.layout) - size});
    const bool has_no_size =
        object.global != nullptr && object.global->access == Global::Access::missing;
    if (offsets.empty() && !has_no_size) continue;
    if (object.global != nullptr) prepare(id, writes);
    if (!object.host_pointers.empty()) follow_host_pointers(id, offsets);
    if (!writes &&
        std::ranges::any_of(object.withheld, [&](std::int64_t at) { return offsets.contains(at); }))
      context_.refuse(kWithheld);
    targets.push_back({id, offset, offsets});
  }
  pool_if_many(targets);
  return targets;
}

void ObjectMemory::pool_if_many(const std::vector<Target>& targets) {
  std::map<HeapSite*, std::uint64_t> counts;
  for (const Target& target : targets) {
    const Object& object = objects_[target.id];
    if (object.site == nullptr || object.site->is_pooled || object.global != nullptr) continue;
    if (++counts[object.site] <= (object.layout.count > kLongestNode ? kMostRows : kMostChoices))
      continue;
    object.site->make_pooled();
    throw StartAgain();
  }
}

void ObjectMemory::require_live(Path& path, Symbolic address, Symbolic when) {
  require_filled(path, address, when);
  for (const ObjectId id : address.known->objects) {
    if (id >= next_id() || objects_[id].site == nullptr || objects_[id].global != nullptr) continue;
    const Symbolic offset = algebra_.binary(Opcode::subtract, address, address_of(id));
    Symbolic stale = path.memory.contains(id) ? is_freed(path, id, offset) : algebra_.truth(true);
    if (stale.term->equals(0)) continue;
    stale = algebra_.binary(
        Opcode::bit_and, algebra_.binary(Opcode::bit_and, stale, when),
        algebra_.binary(Opcode::unsigned_less, offset, size_of(objects_[id].layout)));
    context_.require(path, stale, false, kFreed);
  }
}

Symbolic ObjectMemory::fits(const Path& path, const Target& target, Symbolic size) {
  const Symbolic room = room_in(path, target.id);
  const Symbolic last = algebra_.binary(Opcode::subtract, room, size);
  const Symbolic is_short =
      algebra_.binary(Opcode::bit_and, algebra_.binary(Opcode::less_equal, algebra_.word(0), size),
                      algebra_.binary(Opcode::less_equal, size, room));
  return algebra_.binary(Opcode::bit_and, is_short,
                         algebra_.binary(Opcode::unsigned_less_equal, target.offset, last));
}

// The offsets that fall alike within an element are one access.
std::vector<ObjectMemory::Access> ObjectMemory::dense_accesses(const Target& target,
                                                               Symbolic inside, std::int64_t size) {
  const Layout& layout = objects_[target.id].layout;
  const Symbolic offset = {target.offset.term,
                           algebra_.within(target.offset, target.offsets).known};
  const auto stride = static_cast<std::uint64_t>(layout.stride);
  const std::uint64_t period = target.offsets.listed().empty()
                                   ? stride / std::gcd(stride, target.offsets.step())
                                   : ValueRange::kMostListed;
  std::vector<Access> found;
  std::vector<std::uint64_t> which(stride);
  for (const std::int64_t first : target.offsets.first(period)) {
    std::vector<Piece> pieces = pieces_at(layout, first, size);
    const auto known = std::ranges::find_if(
        found, [&](const Access& access) { return same_pieces(access.pieces, pieces); });
    which[first % layout.stride] = known - found.begin();
    if (known == found.end()) found.push_back({target.id, inside, offset, std::move(pieces), true});
  }
  if (found.size() == 1) return found;
  const Symbolic chosen =
      algebra_.element(algebra_.of(algebra_.terms.table(kInt, std::move(which))),
                       algebra_.binary(Opcode::unsigned_remainder, offset, layout.stride));
  for (std::int64_t i = 0; i < std::ssize(found); ++i)
    found[i].when =
        algebra_.binary(Opcode::bit_and, inside, algebra_.binary(Opcode::equal, chosen, i));
  return found;
}

std::vector<ObjectMemory::Access> ObjectMemory::accesses(Path& path, Symbolic address,
                                                         std::int64_t size, bool writes,
                                                         Symbolic when) {
  require_live(path, address, when);
  const std::vector<Target> targets = targets_of(path, address, size, writes);
  std::vector<Access> found;
  Symbolic valid = algebra_.opposite(when);
  std::uint64_t covered = 0;
  for (const Target& target : targets) {
    const Object& object = objects_[target.id];
    const Symbolic inside =
        algebra_.binary(Opcode::unsigned_less_equal, target.offset, size_of(object.layout) - size);
    Symbolic allowed = inside;
    const std::uint64_t choices = target.offsets.count();
    if (const Symbolic room = room_in(path, target.id); room.term->equals(size_of(object.layout))) {
      covered += choices;
    } else {
      const Symbolic end = algebra_.binary(Opcode::add, target.offset, size);
      allowed =
          algebra_.binary(Opcode::bit_and, inside, algebra_.binary(Opcode::less_equal, end, room));
    }
    valid = valid.term->equals(0) ? allowed : algebra_.binary(Opcode::bit_or, valid, allowed);
    if (object.dense || (object.global != nullptr && choices > kMostConstantChoices)) {
      if (object.is_bulk) {
        ++footprint_.bulk_count;
        footprint_.in_bulk += mixed(target.offset.term->id);
      }
      const Symbolic chosen = targets.size() == 1 ? algebra_.truth(true) : inside;
      found = ir::join(std::move(found), dense_accesses(target, chosen, size));
      continue;
    }
    if (choices > kMostChoices) make_dense(object);
    if (choices == 1) ++footprint_.count;
    if (choices > 1 && object.global == nullptr) chosen_among_.push_back(target.id);
    for (const std::int64_t offset : target.offsets.first(choices)) {
      footprint_.sum += mixed(static_cast<std::uint64_t>(offset));
      found.push_back({target.id, algebra_.binary(Opcode::equal, target.offset, offset),
                       algebra_.word(offset), pieces_at(object.layout, offset, size), false});
    }
  }
  if (covered == 0 || covered != address.range().count())
    context_.require(path, valid, true, kOutOfBounds);
  // What is done after a failure does not matter.
  if (found.size() == 1) found[0].when = algebra_.truth(true);
  return found;
}

Symbolic ObjectMemory::position(const Access& access, const Piece& piece) {
  return algebra_.binary(Opcode::shift_right,
                         algebra_.binary(Opcode::add, access.offset, piece.offset),
                         std::countr_zero(static_cast<std::uint64_t>(piece.kind.bytes())));
}

Symbolic ObjectMemory::get(const Path& path, const Access& access, const Piece& piece) {
  const Object& object = objects_[access.id];
  if (access.by_vectors) {
    const Symbolic whole = vector(path, access.id, piece.kind), index = position(access, piece);
    if (object.site != nullptr && (!whole.known->objects.empty() || object.holds_headers())) {
      const Symbolic offset = algebra_.binary(Opcode::add, access.offset, piece.offset);
      if (const std::optional<Symbolic> known = known_vectors_.element(whole, offset))
        return *known;
    }
    return algebra_.element(whole, index);
  }
  return object.global != nullptr ? object.image[piece.index]
                                  : (*path.memory.at(access.id))[piece.index];
}

void ObjectMemory::set(Path& path, const Access& access, const Piece& piece, Symbolic value) {
  Object& object = objects_[access.id];
  if (object.global != nullptr) {
    if (access.by_vectors || !(value.is_constant() || value.term->form == TermForm::undefined))
      context_.refuse_initializer();
    object.image[piece.index] = value;
    object.vectors.clear();
  } else if (access.by_vectors) {
    Symbolic& whole = path.own(access.id)[object.vector_of(piece.kind)];
    whole = algebra_.update(whole, position(access, piece), value, context_.takes(path));
  } else {
    path.own(access.id)[piece.index] = value;
  }
}

void ObjectMemory::note_use(const Access& access, ScalarKind kind) {
  if (HeapSite* site = objects_[access.id].site) site->note_use(access.offset.range(), kind);
}

Symbolic ObjectMemory::load(Path& path, Symbolic address, ScalarKind kind, Symbolic when) {
  const std::int64_t size = kind.bytes();
  Symbolic result = algebra_.undefined(kind);
  for (const Access& access : accesses(path, address, size, false, when)) {
    if (kind.floating) note_use(access, kind);
    Symbolic value = algebra_.undefined(integer_kind(8 * size));
    for (const Piece& piece : access.pieces) {
      const SharedBytes overlap(piece, size);
      const Symbolic held = get(path, access, piece);
      if (access.pieces.size() == 1) {
        value = algebra_.extract(held, overlap.in_piece, kind);
      } else {
        value = algebra_.insert(value, overlap.in_access,
                                algebra_.extract(held, overlap.in_piece, overlap.kind));
      }
    }
    result = algebra_.select(access.when.term, algebra_.extract(value, 0, kind), result);
  }
  return result;
}

void ObjectMemory::store(Path& path, Symbolic address, Symbolic value, Symbolic when) {
  const std::int64_t size = value.kind().bytes();
  if (!value.kind().floating) {
    value = value.term->is(Opcode::bitcast)
                ? algebra_.convert(Opcode::bitcast, value, value.term->operands[0]->kind)
                : algebra_.convert(Opcode::unsigned_convert, value, integer_kind(8 * size));
  }
  for (const Access& access : accesses(path, address, size, true, when)) {
    plan_for(access, value.kind());
    // Zeros and copied bits are stored as integers, whatever they stand for.
    if (value.kind().floating || !(value.term->equals(0) || value.term->float_bits))
      note_use(access, value.kind());
    const Term taken = algebra_.terms.both(when.term, access.when.term);
    for (const Piece& piece : access.pieces) {
      const SharedBytes overlap(piece, size);
      const Symbolic part = access.pieces.size() == 1
                                ? value
                                : algebra_.extract(value, overlap.in_access, overlap.kind);
      const Symbolic old = get(path, access, piece);
      set(path, access, piece,
          algebra_.select(taken, algebra_.insert(old, overlap.in_piece, part), old));
    }
  }
}

}  // namespace systole::detail::lift
