#include "lift/program/layout.hpp"

namespace systole::detail::lift {

Layout filled(Layout layout) {
  std::vector<Layout::Scalar> scalars;
  std::int64_t end = 0;
  const auto fill_to = [&](std::int64_t offset) {
    for (; end < offset; ++end) scalars.push_back({end, kByte});
  };
  for (const Layout::Scalar& scalar : layout.scalars) {
    fill_to(scalar.offset);
    scalars.push_back(scalar);
    end += scalar.kind.bytes();
  }
  fill_to(layout.stride);
  layout.scalars = std::move(scalars);
  if (layout.scalars.empty()) return {{{0, kByte}}, 1, 0};
  if (kinds_of(layout).size() > 1) return layout;
  return {{layout.scalars[0]}, layout.scalars[0].kind.bytes(), scalar_count(layout)};
}

Layout retyped(const Layout& layout, const std::vector<Layout::Scalar>& scalars) {
  Layout whole{{}, size_of(layout)};
  for (const Piece& piece : pieces_at(layout, 0, whole.stride))
    whole.scalars.push_back({piece.offset, piece.kind});
  for (const Layout::Scalar& wanted : scalars) {
    const auto overlaps = [&](const Layout::Scalar& old) {
      return old.offset < wanted.offset + wanted.kind.bytes() &&
             wanted.offset < old.offset + old.kind.bytes();
    };
    const auto stays = [&](const Layout::Scalar& old) {
      return overlaps(old) && old.kind.floating;
    };
    if (std::ranges::any_of(whole.scalars, stays)) continue;
    std::erase_if(whole.scalars, overlaps);
    whole.scalars.insert(
        std::ranges::lower_bound(whole.scalars, wanted.offset, {}, &Layout::Scalar::offset),
        wanted);
  }
  return filled(std::move(whole));
}

std::vector<ScalarKind> kinds_of(const Layout& layout) {
  std::vector<ScalarKind> kinds;
  for (const Layout::Scalar& scalar : layout.scalars) {
    if (std::ranges::find(kinds, scalar.kind) == kinds.end()) kinds.push_back(scalar.kind);
  }
  return kinds;
}

std::vector<Piece> pieces_at(const Layout& layout, std::int64_t offset, std::int64_t size) {
  const auto& scalars = layout.scalars;
  const std::int64_t each = std::ssize(scalars);
  const auto after =
      std::ranges::upper_bound(scalars, offset % layout.stride, {}, &Layout::Scalar::offset);
  std::vector<Piece> pieces;
  for (std::int64_t index = offset / layout.stride * each + (after - scalars.begin()) - 1;;
       ++index) {
    const Layout::Scalar& scalar = scalars[index % each];
    const std::int64_t start = index / each * layout.stride + scalar.offset - offset;
    if (start >= size) return pieces;
    pieces.push_back({start, scalar.kind, index});
  }
}

}  // namespace systole::detail::lift
