// The values that a scalar may have. They tell which elements an address can reach, which checks
// cannot fail, and when a loop or a recursion must have ended.
#pragma once

#include <utility>

#include "lift/program/fold.hpp"

namespace systole::detail::lift {

/// Integers, taken as signed: low, low + step, ..., high, or only some of them. For a float it
/// holds the `order_of` every value but NaN.
class ValueRange {
 public:
  static constexpr std::size_t kMostListed = 32;

  /// The empty one.
  ValueRange() = default;
  explicit ValueRange(std::vector<std::int64_t> values);
  /// `high` is rounded down to a step.
  ValueRange(std::int64_t low, std::int64_t high, std::uint64_t step = 1);
  static ValueRange only(std::int64_t value) { return {value, value}; }
  static ValueRange all(ScalarKind kind);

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
  bool contains(const ValueRange& other) const;
  bool operator==(const ValueRange&) const = default;

 private:
  std::int64_t low_ = 0, high_ = -1;
  std::uint64_t step_ = 0;
  std::vector<std::int64_t> listed_;
};

/// Integers that compare as the floats do.
std::int64_t order_of(double value);

/// These may hold more than the union and the intersection. The second holds no more than `a`.
ValueRange join(const ValueRange& a, const ValueRange& b);
ValueRange meet(const ValueRange& a, const ValueRange& b);

/// `grown`, with each end that has passed that of `old` moved far out. It takes few calls to reach
/// the ends of the kind.
ValueRange widen(const ValueRange& old, const ValueRange& grown, ScalarKind kind);

/// The results of an operation that is not a comparison. One with one operand ignores `y`.
ValueRange results_of(Opcode code, ScalarKind from, ScalarKind to, const ValueRange& x,
                      const ValueRange& y);

/// The operands for which a comparison has this outcome. For floats, if neither is NaN.
std::pair<ValueRange, ValueRange> operands_for(Opcode comparison, bool outcome, ScalarKind kind,
                                               const ValueRange& x, const ValueRange& y);

}  // namespace systole::detail::lift
