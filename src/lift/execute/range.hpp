// The values that a scalar may have. They tell which elements an address can reach, which checks
// cannot fail, and when a loop or a recursion must have ended.
#pragma once

#include <utility>

#include "lift/program/fold.hpp"

namespace systole::detail::lift {

/// Integers, taken as signed: low, low + step, ..., high, or only some of them. For a float it
/// holds the `order_of` every value but NaN.
class Range {
 public:
  static constexpr std::size_t kMostListed = 32;

  /// The empty one.
  Range() = default;
  explicit Range(std::vector<std::int64_t> values);
  /// `high` is rounded down to a step.
  Range(std::int64_t low, std::int64_t high, std::uint64_t step = 1);
  static Range only(std::int64_t value) { return {value, value}; }
  static Range all(Kind kind);

  bool empty() const { return low_ > high_; }
  std::int64_t low() const { return low_; }
  std::int64_t high() const { return high_; }
  /// 0 if there is only one value.
  std::uint64_t step() const { return step_; }
  /// All the values in order if there are few, else none.
  const std::vector<std::int64_t>& listed() const { return listed_; }
  /// It saturates.
  std::uint64_t count() const;
  /// The first values, at most so many.
  std::vector<std::int64_t> first(std::uint64_t most) const;

  bool contains(std::int64_t value) const;
  bool contains(const Range& other) const;
  bool operator==(const Range&) const = default;

 private:
  std::int64_t low_ = 0, high_ = -1;
  std::uint64_t step_ = 0;
  std::vector<std::int64_t> listed_;
};

/// Integers that compare as the floats do.
std::int64_t order_of(double value);

/// These may hold more than the union and the intersection. The second holds no more than `a`.
Range join(const Range& a, const Range& b);
Range meet(const Range& a, const Range& b);

/// `grown`, with each end that has passed that of `old` moved far out. It takes few calls to reach
/// the ends of the kind.
Range widen(const Range& old, const Range& grown, Kind kind);

/// The results of an operation that is not a comparison. One with one operand ignores `y`.
Range results_of(Code code, Kind from, Kind to, const Range& x, const Range& y);

/// The operands for which a comparison has this outcome. For floats, if neither is NaN.
std::pair<Range, Range> operands_for(Code comparison, bool outcome, Kind kind, const Range& x,
                                     const Range& y);

}  // namespace systole::detail::lift
