// The steps of limited-memory BFGS (Liu and Nocedal, 1989), with no rule for when to stop. In a
// box, each step is that of the problem in which the unknowns that are held on a bound are
// constants.
#pragma once

#include "optim/line_search.hpp"

namespace systole::detail {

/// A step and the change of the gradient over it, each divided by its magnitude. `weight` is 1 over
/// their product, and `ratio` is that of the magnitudes. All zeros have no effect.
struct Secant {
  Array step, change, weight, ratio;
  SYSTOLE_FIELDS(step, change, weight, ratio)

  /// A stack of `count` that have no effect, for unknowns like `x`.
  static Secant none(int count, const Array& x);
};

struct Descent {
  Point point;
  /// The unknowns' relative units, in which the secants are measured.
  Array units;
  /// How far a step may take each unknown while there are no secants.
  Array stride;
  /// Stacked, the oldest first.
  Secant secants;
  /// Only with bounds: the latest secant that `direction` rests on, without the held unknowns.
  std::optional<Secant> newest;
  /// Where the next step leads.
  Array direction;
  Array least_value, least_gradient, idle;
  Array iterations, evaluations;
  /// Whether it has stopped setting records for the value or the gradient.
  Array stuck;
  SYSTOLE_FIELDS(point, units, stride, secants, newest, direction, least_value, least_gradient,
                 idle, iterations, evaluations, stuck)

  static Descent from(const Point& start, const Box& box, const Array& units, const Array& stride,
                      int history);

  /// After one more line search.
  Descent next(Objective f, const Box& box, const Array& rounding) const;

  /// Adds the secant of a step over which the gradient changed by `change`.
  void learn(const Array& step, const Array& change);
  /// Sets the direction from the gradient and the secants.
  void aim(const Box& box);

  /// Whether the next step would change the value less than a move by `margin` from the minimum.
  Array gains_less_than(const Array& margin) const;
  /// Whether it would change each unknown by less than that.
  Array moves_less_than(const Array& margin) const;
};

}  // namespace systole::detail
