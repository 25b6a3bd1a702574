// The geometry of objects. All but `filled` take layouts without gaps.
#pragma once

#include "lift/program/program.hpp"

namespace systole::detail::lift {

inline std::int64_t size_of(const Layout& layout) { return layout.stride * layout.count; }
inline std::int64_t scalar_count(const Layout& layout) {
  return std::ssize(layout.scalars) * layout.count;
}

/// With bytes in the gaps, and with one scalar to an element if they are all alike.
Layout filled(Layout layout);

/// With these scalars in place of what they overlap, one after the other.
Layout retyped(const Layout& layout, const std::vector<Layout::Scalar>& scalars);

/// Each kind that occurs, once.
std::vector<ScalarKind> kinds_of(const Layout& layout);

/// A scalar that some bytes overlap.
struct Piece {
  /// From the first of those bytes to its own. It may be negative.
  std::int64_t offset;
  ScalarKind kind;
  /// Its place among all the scalars.
  std::int64_t index;
};
std::vector<Piece> pieces_at(const Layout& layout, std::int64_t offset, std::int64_t size);

}  // namespace systole::detail::lift
