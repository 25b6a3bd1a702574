// What is learnt about the memory that one call in the source allocates. `malloc` is told no type,
// and a device needs every size in advance, so both come from watching earlier executions.
#pragma once

#include <optional>
#include <set>

#include "lift/execute/range.hpp"
#include "lift/program/layout.hpp"

namespace systole::detail::lift {

/// Scalars of one kind that were read or written at evenly spaced offsets.
struct TypedUse {
  std::int64_t first, step, count;
  ScalarKind kind;
  auto operator<=>(const TypedUse&) const = default;
};

struct HeapSite {
  /// Its place among the sites.
  std::int64_t number = 0;

  std::set<TypedUse> uses = {};
  /// Every size that it has allocated is a multiple of this.
  std::int64_t granule = 0;
  /// That of an element, if a vector has told it. Its sizes may wrap, and so have less in common.
  std::int64_t declared_size = 0;
  /// The type of its elements in this execution. It is given for an argument's memory.
  Layout element = {{{0, kWord}}, kWord.bytes()};
  bool is_typed = false;

  /// Whether its blocks grow in place, as a vector's does that a loop appends to.
  bool grows = false;
  /// Whether its blocks are the slots of one object, a *pool*. They are if a rolled loop makes more
  /// and more of them, or if one pointer may point to many.
  bool is_pooled = false;
  /// For those two kinds: the bytes of a block, and a pool's number of slots. Until they are
  /// `settled`, there is room to spare, and `bytes` is only a lower bound.
  std::int64_t bytes = 0, slots = 0;
  bool is_settled = false;
  /// The sites whose blocks have taken the place of this one's, and so must be as large.
  std::set<HeapSite*> stand_ins = {};
  /// Whether a pool gives out freed slots again. It does if it has no bound, though the addresses
  /// of its blocks then depend on the data.
  bool reuses = false;

  void make_pooled();
  void note_use(const ValueRange& offsets, ScalarKind kind);
  void note_size(const ValueRange& sizes);

  /// The shortest element that agrees with the uses. Any layout would give the right values, but
  /// floats keep their derivatives, and loops are raised, only with the true one.
  Layout inferred_element() const;
};

}  // namespace systole::detail::lift
