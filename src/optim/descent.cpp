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

Secant latest(const Descent& descent) {
  if (descent.newest) return *descent.newest;
  return tree::map([](const Array& rows) { return rows[-1]; }, descent.secants);
}

Array has_secants(const Descent& descent) { return latest(descent).weight > 0; }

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
  const Secant last = latest(descent);
  const Array downhill = rest / magnitude(rest);
  const Array scaled =
      choose(has_secants(descent),
             rest * last.ratio / (last.weight * inner_product(last.change, last.change)),
             downhill / magnitude(downhill * descent.units / descent.stride));
  return descent.units * systole::scan(restore, scaled, std::pair(descent.secants, amounts)).first;
}

/// The descent as the unknowns that are not `held` see it.
Descent restricted(Descent descent, const Array& held) {
  const Secant& full = descent.secants;
  const Array step = choose(held, 0, full.step), change = choose(held, 0, full.change);
  const Array steps = magnitude(step, 1), changes = magnitude(change, 1);
  Secant rest{step / expand_dims(steps, 1),
              change / expand_dims(changes, 1),
              {},
              full.ratio * steps / changes};
  rest.weight = 1 / sum(rest.step * rest.change, 1);
  const Array usable = (rest.weight * rest.ratio > 0) & isfinite(rest.weight * rest.ratio);
  rest.weight = choose(usable, rest.weight, 0);
  rest.ratio = choose(usable, rest.ratio, 0);
  const Array newest = max(choose(usable, arange(usable.size(), i32), 0));
  descent.newest = tree::map([&](const Array& rows) { return rows[newest]; }, rest);
  descent.secants = rest;
  descent.point.gradient = choose(held, 0, descent.point.gradient);
  return descent;
}

/// Sets the direction. It may lead an unknown out of the box although the gradient does not. That
/// one is then held too, since the steps of the others counted on its move.
void aim_in_box(Descent& descent, const Box& box) {
  constexpr int kMostPasses = 3;
  struct Aim {
    Array held, direction;
    Secant newest;
    Array passes;
    SYSTOLE_FIELDS(held, direction, newest, passes)
  };
  const Array& x = descent.point.x;
  const Aim aim = systole::while_loop(
      [&](const Aim& last) {
        return (last.passes == 0) |
               (any(box.blocks(x, last.direction)) & (last.passes < kMostPasses));
      },
      [&](const Aim& last) {
        const Array held = last.held | box.blocks(x, last.direction);
        const Descent rest = restricted(descent, held);
        return Aim{held, choose(held, 0, direction_of(rest)), latest(rest), last.passes + 1};
      },
      Aim{box.held(x, descent.point.gradient), zeros_like(x), latest(descent), array(0)});
  descent.direction = choose(box.blocks(x, aim.direction), 0, aim.direction);
  descent.newest = aim.newest;
}

}  // namespace

Secant Secant::none(int count, const Array& x) {
  const Array rows = zeros({count, x.size()}, x.dtype()), numbers = zeros({count}, x.dtype());
  return {rows, rows, numbers, numbers};
}

Descent Descent::from(const Point& start, const Box& box, const Array& units, const Array& stride,
                      int history) {
  const Secant secants = Secant::none(history, start.x);
  const Array gradient = box.projected_gradient(start.x, start.gradient);
  const Array steepest = max(abs(gradient));
  const Array downhill = -gradient / magnitude(gradient) * units;
  const Array direction = downhill / magnitude(downhill) * units;
  std::optional<Secant> newest;
  if (box.has_bounds()) newest = tree::map([](const Array& rows) { return rows[0]; }, secants);
  return {.point = start,
          .units = units,
          .stride = stride,
          .secants = secants,
          .newest = newest,
          .direction = direction / magnitude(direction / stride),
          .least_value = start.value,
          .least_gradient = steepest,
          .idle = array(0),
          .iterations = array(0),
          .evaluations = array(0),
          .stuck = steepest == 0};
}

Descent Descent::next(Objective f, const Box& box, const Array& rounding) const {
  const LineSearch search = search_line(f, box, point, direction, rounding);
  const Point& to = search.found;
  const Array& moved = search.moved;
  Descent after = *this;
  after.point = to;
  after.learn(to.x - point.x, to.gradient - point.gradient);
  // After a search that failed, the next goes straight downhill.
  after.secants =
      tree::map([&](const Array& rows) { return choose(moved, rows, 0); }, after.secants);
  after.aim(box);
  const Array steepest = max(abs(box.projected_gradient(to.x, to.gradient)));
  after.least_value = minimum(to.value, least_value);
  after.least_gradient = minimum(steepest, least_gradient);
  after.idle = choose((to.value < least_value) | (steepest < least_gradient), 0, idle + 1);
  after.iterations = iterations + 1;
  after.evaluations = evaluations + search.evaluations;
  after.stuck = ((after.idle >= kPatience) & (after.idle >= floor_divide(iterations, 3))) |
                ((!moved) & !has_secants(*this)) | (steepest == 0);
  return after;
}

void Descent::learn(const Array& step, const Array& change) {
  secants = with_secant(secants, step / units, change * units);
}

void Descent::aim(const Box& box) {
  if (box.has_bounds()) {
    aim_in_box(*this, box);
  } else {
    direction = direction_of(*this);
  }
}

// A secant bounds the Hessian's diagonal from below, by change^2 / (step . change). Both sides are
// square roots of values, which keeps them in range.
Array Descent::gains_less_than(const Array& margin) const {
  const Secant last = latest(*this);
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
