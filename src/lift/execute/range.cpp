#include "lift/execute/range.hpp"

#include <bit>
#include <limits>

namespace systole::detail::lift {
namespace {

std::uint64_t distance(std::int64_t a, std::int64_t b) {
  return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
}

std::int64_t moved(std::int64_t from, std::uint64_t by) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(from) + by);
}

ValueRange filtered(std::vector<std::int64_t> values, const ValueRange& by) {
  std::erase_if(values, [&](std::int64_t value) { return !by.contains(value); });
  return ValueRange(std::move(values));
}

}  // namespace

ValueRange::ValueRange(std::vector<std::int64_t> values) {
  if (values.empty()) return;
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  low_ = values.front();
  high_ = values.back();
  for (const std::int64_t value : values) step_ = std::gcd(step_, distance(low_, value));
  if (values.size() <= kMostListed) listed_ = std::move(values);
}

ValueRange::ValueRange(std::int64_t low, std::int64_t high, std::uint64_t step) {
  if (low > high) return;
  step = std::max<std::uint64_t>(step, 1);
  low_ = low;
  high_ = moved(low, distance(low, high) / step * step);
  step_ = low_ == high_ ? 0 : step;
  if (count() <= kMostListed) listed_ = first(kMostListed);
}

ValueRange ValueRange::all(ScalarKind kind) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (kind.floating) return {order_of(-kInfinity), order_of(kInfinity)};
  const auto high = static_cast<std::int64_t>(mask_of(kind.bits - 1));
  return {-high - 1, high};
}

std::uint64_t ValueRange::count() const {
  if (empty() || !listed_.empty()) return listed_.size();
  const std::uint64_t steps = step_ == 0 ? 0 : distance(low_, high_) / step_;
  return std::max(steps, steps + 1);
}

std::vector<std::int64_t> ValueRange::first(std::uint64_t most) const {
  most = std::min(most, count());
  if (!listed_.empty()) return ir::take(listed_, most);
  std::vector<std::int64_t> values(most);
  for (std::uint64_t i = 0; i < most; ++i) values[i] = moved(low_, i * step_);
  return values;
}

bool ValueRange::contains(std::int64_t value) const {
  if (value < low_ || value > high_) return false;
  return listed_.empty() ? distance(low_, value) % step_ == 0
                         : std::ranges::binary_search(listed_, value);
}

bool ValueRange::contains(const ValueRange& other) const {
  if (other.empty() || !other.listed_.empty())
    return std::ranges::all_of(other.listed_, [&](std::int64_t value) { return contains(value); });
  return listed_.empty() && contains(other.low_) && contains(other.high_) &&
         other.step_ % step_ == 0;
}

std::int64_t order_of(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value);
  return bits < 0 ? -(bits & std::numeric_limits<std::int64_t>::max()) : bits;
}

ValueRange join(const ValueRange& a, const ValueRange& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  if (!a.listed().empty() && !b.listed().empty())
    return ValueRange(ir::join(a.listed(), b.listed()));
  return {std::min(a.low(), b.low()), std::max(a.high(), b.high()),
          std::gcd(std::gcd(a.step(), b.step()), distance(a.low(), b.low()))};
}

ValueRange meet(const ValueRange& a, const ValueRange& b) {
  if (a.empty() || b.empty()) return {};
  if (!a.listed().empty()) return filtered(a.listed(), b);
  if (!b.listed().empty()) return filtered(b.listed(), a);
  const ValueRange& spaced = a.step() == 1 ? b : a;
  const std::int64_t low = std::max(a.low(), b.low());
  const std::int64_t high = std::min(a.high(), b.high());
  const std::uint64_t past = distance(spaced.low(), low) % spaced.step();
  const std::uint64_t skip = past == 0 ? 0 : spaced.step() - past;
  if (low > high || skip > distance(low, high)) return {};
  return {moved(low, skip), high, spaced.step()};
}

ValueRange widen(const ValueRange& old, const ValueRange& grown, ScalarKind kind) {
  if (old.empty()) return grown;
  if (kind.floating) return ValueRange::all(kind);
  const ValueRange all = ValueRange::all(kind);
  // Half way first, where a counter has room to step without wrapping round.
  const auto far = [](std::int64_t now, std::int64_t end) {
    return distance(0, now) < distance(0, end / 2) ? end / 2 : end;
  };
  const std::uint64_t step = std::max<std::uint64_t>(grown.step(), 1);
  const std::uint64_t below =
      grown.low() < old.low() ? distance(far(grown.low(), all.low()), grown.low()) : 0;
  return {moved(grown.low(), -(below / step * step)),
          grown.high() > old.high() ? far(grown.high(), all.high()) : grown.high(), step};
}

}  // namespace systole::detail::lift
