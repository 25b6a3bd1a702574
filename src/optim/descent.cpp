#include "optim/descent.hpp"

#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"

namespace systole::detail {
namespace {

/// It is stuck after so many iterations in a row that set no record, or after a third of all so
/// far: the worse the conditioning, the longer the gradient wanders.
constexpr int kPatience = 20;

Secant latest(const Secant& secants) {
  return tree::map([](const Array& rows) { return rows[-1]; }, secants);
}

Array has_secants(const Descent& descent) { return descent.secants.weight[-1] > 0; }

/// A step without positive curvature is left out, so that every direction leads downhill.
Secant with_secant(const Secant& secants, const Array& step, const Array& change) {
  Secant added{
      step / magnitude(step), change / magnitude(change), {}, magnitude(step) / magnitude(change)};
  added.weight = 1 / inner_product(added.step, added.change);
  const auto append = [](const Array& rows, const Array& row) {
    return concat({rows[slice(1, {})], expand_dims(row, 0)});
  };
  const Array inverse_curvature = added.weight * added.ratio;
  return either((inverse_curvature > 0) & isfinite(inverse_curvature),
                tree::map(append, secants, added), secants);
}

/// The two-loop recursion.
Array direction_of(const Descent& descent) {
  const auto remove = [](const Array& v, const Secant& secant) {
    const Array amount = secant.weight * inner_product(secant.step, v);
    return std::pair(v - amount * secant.change, amount);
  };
  const auto restore = [](const Array& v, const std::pair<Secant, Array>& row) {
    const auto& [secant, amount] = row;
    const Array excess = amount * secant.ratio - secant.weight * inner_product(secant.change, v);
    return std::pair(v + excess * secant.step, std::tuple());
  };
  const auto [rest, amounts] = systole::scan(remove, -descent.point.gradient * descent.units,
                                             descent.secants, {.reverse = true});
  const Secant last = latest(descent.secants);
  const Array downhill = rest / magnitude(rest);
  const Array scaled =
      choose(has_secants(descent),
             rest * last.ratio / (last.weight * inner_product(last.change, last.change)),
             downhill / magnitude(downhill * descent.units / descent.stride));
  return descent.units * systole::scan(restore, scaled, std::pair(descent.secants, amounts)).first;
}

}  // namespace

Descent Descent::from(const Point& start, const Array& units, const Array& stride, int history) {
  const Array rows = zeros({history, start.x.size()}, start.x.dtype());
  const Array numbers = zeros({history}, start.x.dtype());
  const Array steepest = max(abs(start.gradient));
  const Array downhill = -start.gradient / magnitude(start.gradient) * units;
  const Array direction = downhill / magnitude(downhill) * units;
  return {.point = start,
          .units = units,
          .stride = stride,
          .secants = Secant{rows, rows, numbers, numbers},
          .direction = direction / magnitude(direction / stride),
          .least_value = start.value,
          .least_gradient = steepest,
          .idle = array(0),
          .iterations = array(0),
          .evaluations = array(0),
          .stuck = steepest == 0};
}

Descent Descent::next(Objective f, const Array& rounding) const {
  const auto [to, moved, spent] = search_line(f, point, direction, rounding);
  Descent after = *this;
  after.point = to;
  // After a search that failed, the next goes straight downhill.
  after.secants = either(
      moved, with_secant(secants, (to.x - point.x) / units, (to.gradient - point.gradient) * units),
      tree::map([](const Array& rows) { return zeros_like(rows); }, secants));
  after.direction = direction_of(after);
  const Array steepest = max(abs(to.gradient));
  after.least_value = minimum(to.value, least_value);
  after.least_gradient = minimum(steepest, least_gradient);
  after.idle = choose((to.value < least_value) | (steepest < least_gradient), 0, idle + 1);
  after.iterations = iterations + 1;
  after.evaluations = evaluations + spent;
  after.stuck = ((after.idle >= kPatience) & (after.idle >= floor_divide(iterations, 3))) |
                ((!moved) & !has_secants(*this)) | (steepest == 0);
  return after;
}

// A secant bounds the Hessian's diagonal from below, by change^2 / (step . change). Both sides are
// square roots of values, which keeps them in range.
Array Descent::gains_less_than(const Array& margin) const {
  const Secant last = latest(secants);
  const Array steepness = magnitude(point.gradient), distance = magnitude(direction);
  const Array gain = sqrt(-inner_product(point.gradient / steepness, direction / distance)) *
                     sqrt(steepness) * sqrt(distance);
  return has_secants(*this) &
         (gain <= length(last.change * margin / units) * sqrt(last.weight) / sqrt(last.ratio));
}

Array Descent::moves_less_than(const Array& margin) const {
  return has_secants(*this) & all(abs(direction) <= margin);
}

}  // namespace systole::detail
