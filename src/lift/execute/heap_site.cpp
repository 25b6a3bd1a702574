#include "lift/execute/heap_site.hpp"

#include <map>
#include <numeric>

namespace systole::detail::lift {
namespace {

constexpr std::int64_t kLongestRepeatedElement = 4096, kLongestElement = 1 << 18;
constexpr std::int64_t kLongestGuessedElement = 512;

/// Where two uses disagree, a `strict` one gives up, and otherwise the earlier use wins.
std::optional<Layout> element_of(const std::vector<TypedUse>& uses, std::int64_t stride,
                                 bool strict) {
  std::map<std::int64_t, ScalarKind> scalars;
  for (const TypedUse& use : uses) {
    const std::int64_t count = std::min(use.count, stride / std::gcd(stride, use.step));
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t start = (use.first + i * use.step) % stride;
      const std::int64_t end = start + use.kind.bytes();
      const auto after = scalars.lower_bound(end);
      const auto last = after == scalars.begin() ? scalars.end() : std::prev(after);
      const bool overlaps = last != scalars.end() && last->first + last->second.bytes() > start;
      if (overlaps && last->first == start && last->second == use.kind) continue;
      if (!overlaps && end <= stride) {
        scalars.emplace(start, use.kind);
      } else if (strict) {
        return std::nullopt;
      }
    }
  }
  Layout element{{}, stride};
  for (const auto& [offset, kind] : scalars) element.scalars.push_back({offset, kind});
  element = filled(std::move(element));
  element.count = 1;
  return element;
}

std::optional<Layout> shortest_element(const std::vector<TypedUse>& uses, std::int64_t granule) {
  for (std::int64_t stride = 1; stride <= std::min(granule, kLongestRepeatedElement); ++stride) {
    if (granule % stride != 0) continue;
    if (std::optional<Layout> element = element_of(uses, stride, true)) return element;
  }
  return std::nullopt;
}

}  // namespace

void HeapSite::make_pooled() {
  // The capacity of one block that grows may be far too much for each of many.
  if (is_settled && !is_pooled) bytes = 0;
  is_pooled = true;
  is_settled = false;
}

void HeapSite::note_use(const ValueRange& offsets, ScalarKind kind) {
  if (is_typed || offsets.empty() || kind.bits % 8 != 0) return;
  const auto step = static_cast<std::int64_t>(offsets.step());
  if (step != 0 && step < kind.bytes()) return;
  const auto count = std::min<std::uint64_t>(offsets.count(), kLongestElement);
  if (offsets.listed().empty()) {
    uses.insert({offsets.low(), step, static_cast<std::int64_t>(count), kind});
    return;
  }
  // A choice among a few offsets ranks below a certain one.
  for (const std::int64_t offset : offsets.listed())
    uses.insert({offset, 0, count == 1 ? 1 : 2, kind});
}

void HeapSite::note_size(const ValueRange& sizes) {
  granule = std::gcd(granule, std::gcd(sizes.low(), static_cast<std::int64_t>(sizes.step())));
}

Layout HeapSite::inferred_element() const {
  if (is_typed) return element;
  const std::int64_t unit = declared_size > 0 ? declared_size : granule;
  // Sizes that may have wrapped round say little, so the elements may be of any common length.
  constexpr std::int64_t kAnyGranule = std::int64_t{64} * 9 * 5 * 7;
  if (uses.empty()) return unit % kWord.bytes() == 0 ? HeapSite{}.element : Layout{{{0, kByte}}, 1};
  std::vector<TypedUse> ranked(uses.begin(), uses.end());
  // An unknown index may only seem to stray from its array onto the members beside it.
  std::ranges::stable_sort(ranked, {}, [](const TypedUse& use) {
    return std::tuple(use.count > 1, !use.kind.floating, -use.kind.bits);
  });
  if (std::optional<Layout> found = shortest_element(ranked, unit)) return *found;
  // The sizes of a block that `realloc` grows may have only a part of its element's in common.
  for (std::int64_t stride = 2 * unit;
       declared_size == 0 && unit > 0 && stride <= kLongestGuessedElement; stride += unit) {
    if (std::optional<Layout> found = element_of(ranked, stride, true)) return *found;
  }
  if (unit > kWord.bytes() && unit <= kLongestElement)
    return element_of(ranked, unit, false).value_or(element);
  if (std::optional<Layout> found = shortest_element(ranked, kAnyGranule)) return *found;
  std::ranges::stable_sort(ranked, {}, [](const TypedUse& use) { return !use.kind.floating; });
  return element_of(ranked, kWord.bytes(), false).value_or(element);
}

}  // namespace systole::detail::lift
