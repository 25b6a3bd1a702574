// memmove and memset. They go scalar by scalar, so that floats stay floats, unless the objects are
// dense and alike.
#include <bit>

#include "lift/execute/memory.hpp"

namespace systole::detail::lift {
namespace {

constexpr std::int64_t kMostBytes = 16384, kMostPiecesOfDense = 32;

/// Where in an element all of these offsets fall, if that is one place.
std::optional<std::int64_t> phase_of(const ValueRange& offsets, const Layout& layout) {
  if (offsets.empty() || offsets.step() % layout.stride != 0) return std::nullopt;
  return (offsets.low() % layout.stride + layout.stride) % layout.stride;
}

bool is_naturally_aligned(const Layout& layout) {
  return std::ranges::all_of(layout.scalars, [&](const Layout::Scalar& scalar) {
    return scalar.offset % scalar.kind.bytes() == 0 && layout.stride % scalar.kind.bytes() == 0;
  });
}

Symbolic repeated(Algebra& algebra, Symbolic byte, ScalarKind kind) {
  const Symbolic wide = algebra.convert(Opcode::unsigned_convert, byte, integer_kind(kind.bits));
  return algebra.convert(Opcode::bitcast,
                         algebra.binary(Opcode::multiply, wide, 0x0101010101010101), kind);
}

}  // namespace

// `from` is null for a run of one `byte`.
bool ObjectMemory::splice(Path& path, const Target& to, const Target* from, Symbolic byte,
                          Symbolic size) {
  const Object& target = objects_[to.id];
  const Object& source = from != nullptr ? objects_[from->id] : target;
  const Layout& layout = target.layout;
  // A container's size may be the difference of two unknown addresses. A long run of the heap is
  // then taken to be of whole elements, which is checked.
  const bool is_short = size.is_constant() && size.integer() <= kMostPiecesOfDense * kWord.bytes();
  const bool is_trusted =
      !is_short && target.site != nullptr && source.site != nullptr && target.dense && source.dense;
  SymbolicList unproved;
  const auto phase_or_zero = [&](Symbolic bytes) {
    const std::optional<std::int64_t> known = phase_of(bytes.range(), layout);
    if (!known && is_trusted) unproved.push_back(bytes);
    return is_trusted ? known.value_or(0) : known;
  };
  const auto phase = phase_or_zero(to.offset), extent = phase_or_zero(size);
  const auto starts_scalar = [&](std::int64_t at) {
    return pieces_at(layout, at, 1)[0].offset == 0;
  };
  if (target.global != nullptr || !(target.dense || source.dense) || !phase || !extent ||
      !starts_scalar(*phase) || !starts_scalar(*phase + *extent) || !is_naturally_aligned(layout))
    return false;
  if (from == nullptr
          ? !byte.is_constant()
          : source.layout.scalars != layout.scalars || phase_or_zero(from->offset) != phase)
    return false;
  for (const Object* side : {&target, &source}) {
    if (side->dense || side->global != nullptr) continue;
    const std::int64_t most = std::min(size.range().high(), size_of(side->layout));
    if (most * std::ssize(layout.scalars) <= kMostPiecesOfDense * layout.stride) return false;
    make_dense(*side);
  }

  const Symbolic is_empty = algebra_.binary(Opcode::equal, size, 0);
  for (const Symbolic bytes : unproved) {
    const Symbolic is_whole = algebra_.binary(
        Opcode::equal, algebra_.binary(Opcode::unsigned_remainder, bytes, layout.stride), 0);
    context_.require(path, algebra_.binary(Opcode::bit_or, is_whole, is_empty), true,
                     "copies or sets a part of an element of a large block; use a loop");
  }
  for (const Target* side : {&to, from}) {
    if (side == nullptr) continue;
    context_.require(path, algebra_.binary(Opcode::bit_or, fits(path, *side, size), is_empty), true,
                     kOutOfBounds);
  }
  Terms& terms = algebra_.terms;
  for (const ScalarKind kind : target.kinds) {
    const auto first_from = [&](Symbolic offset) {
      return algebra_.binary(Opcode::shift_right,
                             algebra_.binary(Opcode::add, offset, kind.bytes() - 1),
                             std::countr_zero(static_cast<std::uint64_t>(kind.bytes())));
    };
    const std::int64_t length = target.length_of(kind);
    const Symbolic start = first_from(to.offset);
    const Symbolic count = algebra_.binary(
        Opcode::subtract, first_from(algebra_.binary(Opcode::add, to.offset, size)), start);
    const Symbolic part = from != nullptr
                              ? vector(path, from->id, kind)
                              : algebra_.of(terms.constant(
                                    kind, repeated(algebra_, byte, kind).term->number, length));
    const Symbolic part_start = from != nullptr ? first_from(from->offset) : start;
    Symbolic& whole = path.own(to.id)[target.vector_of(kind)];
    if (count.term->equals(0)) continue;
    const TermList operands{whole.term,      start.term, part.term,
                            part_start.term, count.term, context_.takes(path)};
    whole = algebra_.of(terms.make({TermForm::splice, kind, operands, length}),
                        join(count.term->equals(length) ? Knowledge{} : *whole.known, *part.known));
  }
  return true;
}

// The scalars of the longest run that fits. One that the run may end within is taken as bytes.
std::vector<Piece> ObjectMemory::pieces_of_run(Path& path, const std::vector<Target>& targets,
                                               Symbolic size) {
  const auto room_after = [&](const Target& target) {
    return size_of(objects_[target.id].layout) - target.offsets.low();
  };
  const auto roomiest = std::ranges::max_element(targets, {}, room_after);
  const std::int64_t room = targets.empty() ? 0 : room_after(*roomiest);
  context_.require(path, algebra_.binary(Opcode::unsigned_less_equal, size, room), true,
                   kOutOfBounds);
  const ValueRange sizes = meet(size.range(), {0, room});
  if (path.dead || sizes.high() <= 0) return {};
  std::vector<Piece> pieces;
  const std::int64_t most = sizes.high();
  if (most > kMostBytes && context_.initializers == 0) {
    context_.refuse(
        fmt::format("may copy or set more than {} bytes at once, which it cannot take as "
                    "whole elements of one type; use a loop",
                    kMostBytes));
  }
  for (const Piece& piece :
       pieces_at(objects_[roomiest->id].layout, roomiest->offsets.low(), most)) {
    const std::int64_t end = piece.offset + piece.kind.bytes();
    if (piece.offset >= 0 && meet(sizes, {piece.offset + 1, end - 1}).empty()) {
      pieces.push_back(piece);
      continue;
    }
    for (std::int64_t at = std::max<std::int64_t>(piece.offset, 0); at < std::min(end, most); ++at)
      pieces.push_back({at, kByte, 0});
  }
  return pieces;
}

bool ObjectMemory::split_by_target(Path& path, Symbolic address, Symbolic size,
                                   const std::function<void(Path&, Symbolic)>& work) {
  const std::vector<Target> targets = targets_of(path, address, 1, false);
  const auto is_dense = [&](const Target& target) { return objects_[target.id].dense; };
  if (targets.size() < 2 || std::ranges::none_of(targets, is_dense)) return false;
  const TermList conditions = path.conditions;
  Paths done;
  for (const Target& target : targets) {
    const std::int64_t bytes = size_of(objects_[target.id].layout);
    const Symbolic inside = algebra_.binary(Opcode::unsigned_less, target.offset, bytes);
    Path own = path;
    own.narrow(algebra_, inside, true);
    path.narrow(algebra_, inside, false);
    const std::int64_t first = address_of(target.id);
    if (!own.dead) work(own, algebra_.within(address, {first, first + bytes - 1}));
    if (!own.dead) done.push_back(std::move(own));
  }
  context_.require(path, algebra_.binary(Opcode::equal, size, 0), true, kOutOfBounds);
  if (!path.dead || done.empty()) done.push_back(std::move(path));
  path = merge(algebra_, std::move(done));
  path.conditions = conditions;
  return true;
}

// The bytes that are copied have the same type on both sides.
void ObjectMemory::note_copy(const Target& to, const Target& from, Symbolic size) {
  const Object& source = objects_[from.id];
  HeapSite* site = objects_[to.id].site;
  const bool is_untyped =
      source.site != nullptr && source.site->uses.empty() && !source.site->is_typed;
  if (site == nullptr || is_untyped) return;
  const Layout layout = source.site != nullptr ? source.site->inferred_element() : source.layout;
  const std::int64_t bytes = size.range().low() < 0 ? kLargestObject : size.range().high();
  const bool is_text = layout.scalars.size() == 1;
  for (const Piece& piece : pieces_at(layout, from.offsets.low(), std::min(bytes, layout.stride))) {
    if (piece.offset < 0 || (piece.kind == kByte && !is_text)) continue;
    const std::int64_t first = to.offsets.low() + piece.offset;
    const std::int64_t last = std::min(to.offsets.low() + std::min(bytes, kLargestObject),
                                       size_of(objects_[to.id].layout));
    site->note_use({first, last - piece.kind.bytes(), static_cast<std::uint64_t>(layout.stride)},
                   piece.kind);
  }
}

void ObjectMemory::copy(Path& path, Symbolic to, Symbolic from, Symbolic size) {
  const Symbolic is_some = algebra_.opposite(algebra_.binary(Opcode::equal, size, 0));
  require_live(path, from, is_some);
  require_live(path, to, is_some);
  if (path.dead ||
      split_by_target(path, from, size,
                      [&](Path& own, Symbolic one) { copy(own, to, one, size); }) ||
      split_by_target(path, to, size, [&](Path& own, Symbolic one) { copy(own, one, from, size); }))
    return;
  const std::vector<Target> sources = targets_of(path, from, 1, false);
  const std::vector<Target> targets = targets_of(path, to, 1, true);
  if (sources.size() == 1 && targets.size() == 1) {
    note_copy(targets[0], sources[0], size);
    if (const HeapSite* site = objects_[sources[0].id].site; site != nullptr && site->uses.empty())
      note_copy(sources[0], targets[0], size);
  }
  if (sources.size() == 1 && targets.size() == 1 &&
      splice(path, targets[0], sources.data(), {}, size))
    return;
  std::int64_t room = 0;
  for (const Target& target : targets)
    room = std::max(room, size_of(objects_[target.id].layout) - target.offsets.low());
  context_.require(path, algebra_.binary(Opcode::unsigned_less_equal, size, room), true,
                   kOutOfBounds);
  size = algebra_.within(size, {0, room});
  const std::vector<Piece> pieces = pieces_of_run(path, sources, size);
  const auto reaches = [&](const Piece& piece) {
    return algebra_.binary(Opcode::unsigned_less, algebra_.word(piece.offset), size);
  };
  const SymbolicList values = ir::map(pieces, [&](const Piece& piece) {
    return load(path, algebra_.binary(Opcode::add, from, piece.offset), piece.kind, reaches(piece));
  });
  for (std::size_t i = 0; i < pieces.size(); ++i)
    store(path, algebra_.binary(Opcode::add, to, pieces[i].offset), values[i], reaches(pieces[i]));
}

void ObjectMemory::store_order(Path& path, Symbolic order, Symbolic keys) {
  const Term vector = path.memory.at(keys.known->objects.at(0))->at(0).term;
  path.own(order.known->objects.at(0)).at(0) =
      algebra_.of(algebra_.terms.make({TermForm::order, kInt, {vector}, vector->length}),
                  {{0, vector->length - 1}});
}

void ObjectMemory::fill(Path& path, Symbolic to, Symbolic byte, Symbolic size) {
  require_live(path, to, algebra_.opposite(algebra_.binary(Opcode::equal, size, 0)));
  if (path.dead ||
      split_by_target(path, to, size, [&](Path& own, Symbolic one) { fill(own, one, byte, size); }))
    return;
  const std::vector<Target> targets = targets_of(path, to, 1, true);
  if (targets.size() == 1 && splice(path, targets[0], nullptr, byte, size)) return;
  const std::vector<Piece> pieces = pieces_of_run(path, targets, size);
  for (const Piece& piece : pieces) {
    store(path, algebra_.binary(Opcode::add, to, piece.offset),
          repeated(algebra_, byte, piece.kind),
          algebra_.binary(Opcode::unsigned_less, algebra_.word(piece.offset), size));
  }
}

}  // namespace systole::detail::lift
