#include "optim/inspection.hpp"

#include "optim/descent.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/random.hpp"

namespace systole::detail {
namespace {

constexpr int kProbeHistory = 10;
/// A descent from a kick takes at most so many iterations, and an eighth of the search's.
constexpr int kProbeIterations = 20;

/// The same in every run, with no symmetry that the function could share.
Array kick_for(const Suspect& suspect, double eps) {
  const Array& x = suspect.point.x;
  const Array draws = random::uniform(random::key(0), x.shape(), x.dtype(), -0.5, 0.5);
  const Array size = abs(x) + choose(x == 0, 1, std::sqrt(eps)) * suspect.reach;
  return std::sqrt(eps) * size * (draws + copysign(0.5, draws));
}

}  // namespace

Array Inspection::units() const {
  const Array energy = sqrt(kick) * sqrt(change);
  const Array each = kick / choose(energy > 0, energy / magnitude(energy), 1);
  return each / magnitude(each);
}

Array Inspection::cancellation(const Array& reach, double eps) const {
  const Array share = change / magnitude(change);
  const Array spread = length(share * reach);
  const Array energy = spread / inner_product(share, kick) * spread * (16 * eps * max(change));
  return choose(isfinite(energy), energy, 0);
}

Inspection inspect(Objective f, double eps, const Suspect& suspect, const Array& wanted) {
  const Point& anchor = suspect.point;
  const Array kick = kick_for(suspect, eps);
  const auto tangent = [&](const Array& x) { return inner_product(anchor.gradient, x - anchor.x); };
  const auto tilted = [&](const Array& x) {
    const Point point = f(x);
    return Point{x, point.value - tangent(x), point.gradient - anchor.gradient};
  };
  const auto has_escaped = [&](const Point& point) {
    return any(abs(point.x - anchor.x) > 2 * abs(kick)) &
           (point.value + maximum(tangent(point.x), 0) < suspect.floor);
  };
  // The gradient's rounding is about sqrt(eps) of what a kick does to it.
  const double remainder = std::clamp(8 * std::sqrt(eps), 1e-5, 0.1);

  using State = std::pair<Array, Inspection>;
  const auto try_side = [&](const State& state) {
    const auto& [side, before] = state;
    const Point start = tilted(anchor.x + choose(side == 0, kick, -kick));
    Inspection after = before;
    after.change = maximum(before.change, choose(start.finite(), abs(start.gradient), 0));
    const Array rounding = 16 * eps * abs(anchor.value) + after.cancellation(suspect.reach, eps);
    const auto goes_on = [&](const Descent& probe) {
      return start.finite() & !probe.stuck & !has_escaped(probe.point) &
             any(abs(probe.point.gradient) > remainder * after.change) &
             (probe.iterations < kProbeIterations + floor_divide(suspect.iterations, 8));
    };
    const Descent probe = systole::while_loop(
        goes_on, [&](const Descent& last) { return last.next(tilted, rounding); },
        Descent::from(start, after.units(), after.kick, kProbeHistory));
    after.escaped = start.finite() & has_escaped(probe.point);
    after.lower = probe.point.x;
    after.evaluations = before.evaluations + 1 + probe.evaluations;
    return State(side + 1, after);
  };
  return systole::while_loop(
             [&](const State& state) { return wanted & (state.first < 2) & !state.second.escaped; },
             try_side,
             State(array(0), {array(false), anchor.x, abs(kick), zeros_like(kick), array(0)}))
      .second;
}

}  // namespace systole::detail
