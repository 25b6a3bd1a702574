// Vectors of integers that depend on no argument, such as the pointers to the rows of a nested
// std::vector. If the rows are evenly spaced, a row's address is affine in its index, and loops
// over them are raised like those over one flat array.
#pragma once

#include "lift/execute/values.hpp"

namespace systole::detail::lift {

/// One for each element. Those that nothing has written are empty.
using KnownElements = std::vector<std::optional<std::uint64_t>>;

class KnownVectors {
 public:
  explicit KnownVectors(Algebra& algebra) : algebra_(algebra) {}

  static constexpr std::int64_t kLongest = 1 << 22;

  Symbolic table(ScalarKind kind, KnownElements elements);
  /// Null if they are not all known.
  const KnownElements* elements(Term vector);

  /// The element at an `offset` in bytes, with no load, if it is a constant or affine in the
  /// offset.
  std::optional<Symbolic> element(Symbolic vector, Symbolic offset);

 private:
  std::optional<KnownElements> find_elements(Term vector);

  Algebra& algebra_;
  std::unordered_map<Term, std::optional<KnownElements>> found_;
};

}  // namespace systole::detail::lift
