// Levenberg-Marquardt as a trust-region method (Moré, 1978). Each unknown is measured by the
// greatest length that its column of the Jacobian has had, so the units of x do not matter.
// Values are shares of the squared length of the residuals, so theirs do not either.
#include "optim/inspection.hpp"
#include "optim/plateau.hpp"
#include "optim/trust_region.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/jacobian.hpp"
#include "systole/linalg.hpp"

namespace systole::detail {
namespace {

using optim::Status;

Array jacobian_at(const Problem& problem, const Array& x, const Array& residuals) {
  Array slopes = systole::jacobian([&](const Array& at) { return problem(at); })(x);
  if (!problem.box().has_bounds()) return slopes;
  return problem.box().relevant(x, matmul(residuals, slopes), slopes);
}

Model model_at(const Problem& problem, const Array& x) {
  const Array residuals = problem(x);
  return Model::of(x, residuals, jacobian_at(problem, x, residuals), problem.eps());
}

struct Fit {
  Model model;
  Array units, radius;
  /// The root of the fall that the model promised for the step before, in the residuals' units.
  Array promised;
  /// The greatest magnitude that each unknown has had.
  Array reach;
  /// Whether the model is yet to be made.
  Array is_blank;
  Progress progress;
  SYSTOLE_FIELDS(model, units, radius, promised, reach, is_blank, progress)
};

/// A flat model, whose step is 0. The loop itself then evaluates the start, so that the function
/// and the factorisation are compiled only once.
Fit blank_state(const Problem& problem, const Array& x, const Progress& progress) {
  const std::int64_t rows = std::min(problem.result_size(), x.size());
  const Array one = ones({}, x.dtype());
  const Model flat{
      x,  one, zeros({rows, x.size()}, x.dtype()), zeros({rows}, x.dtype()), one, zeros_like(x),
      one};
  return {flat, ones_like(x), one, one, abs(x), array(true), progress};
}

Fit first_state(const Model& model, const Progress& before, int max_iterations) {
  const Array units = choose(model.columns > 0, model.columns, 1);
  // The first step may change x by its own size, unless x is too near 0 to set a scale.
  const Array size = length(model.columns * model.x);
  const Array status =
      first_status({{!model.finite(), Status::not_finite},
                    {model.exact(), Status::converged},
                    {before.iterations >= max_iterations, Status::out_of_iterations}});
  return {model,
          units,
          choose(size > 1e-3 * model.misfit, size, model.misfit),
          highest(size.dtype()),
          abs(model.x),
          array(false),
          {before.iterations, before.evaluations + 1, status}};
}

/// How much lower `to` is than `from`, as a share of the squared misfit. Along a narrow valley that
/// bends, each step promises less than the rounding of the values, although all together gain far
/// more. The trapezoid rule on the slopes still measures such a step.
Array fall_between(const Model& from, const Model& to, const Array& promised) {
  // Cancellation in the function can put the values off by several times the estimated rounding.
  constexpr double kRoundings = 8;
  const Array left = to.misfit / from.misfit;
  const Array by_values = choose(to.finite(), (1 - left) * (1 + left) / 2, lowest(left.dtype()));
  const Array by_slopes =
      -inner_product(from.gradient() + left * to.gradient(), (to.x - from.x) / from.misfit) / 2;
  const Array is_credible = abs(by_values - by_slopes) <= kRoundings * from.rounding();
  return choose((promised <= from.rounding()) & is_credible, by_slopes, by_values);
}

/// The least fall over a step that the values or the slopes can show.
Array resolution(const Model& from, const Array& step, FloatLimit eps) {
  const Array of_residuals = square(from.blur / from.misfit);
  const Array of_jacobian = 4 * eps * length(from.columns * (step / from.misfit));
  return minimum(from.rounding(), of_residuals + of_jacobian);
}

Fit iterate(const Problem& problem, const Fit& state, FloatLimit tolerance, int max_iterations) {
  const Model& from = state.model;
  const Box& box = problem.box();
  const auto [to, change, size, damping, promised] =
      trusted_step(from, box, state.units, state.radius);
  const Array undamped = damping == 0;
  const Model trial = model_at(problem, to);

  const Array fall = fall_between(from, trial, promised);
  const Array good = fall > 0.75 * promised;
  // Gauss-Newton steps whose fall cannot be measured are taken for as long as they keep shrinking.
  const Array hidden = !(promised > resolution(from, to - from.x, problem.eps()));
  const Array root = sqrt(promised) * from.misfit;
  const Array polishing = hidden & undamped & (root < state.promised) & (fall >= -from.rounding());
  Array stuck = hidden & !polishing & (undamped | !good);
  Array accepted = polishing | (fall > 1e-4 * promised);
  if (box.has_bounds()) {
    // The last step onto a bound counts, however short it is.
    const Array lands = any(box.blocks(to, change)) & hidden & (fall >= -from.rounding());
    stuck = stuck & ((!lands) | trial.flat_to_rounding(box));
    accepted = accepted | lands;
  }
  const Model model = either(accepted, trial, from);

  const Array converged = (undamped & all(abs(change) <= tolerance * abs(from.x))) | model.exact() |
                          (stuck & model.flat_to_rounding(box));
  const Array radius = choose(good | polishing, maximum(state.radius, 2 * size),
                              choose(fall > 0.25 * promised, state.radius, size / 4));
  const Array iterations = state.progress.iterations + 1;
  const Array status = first_status({{converged, Status::converged},
                                     {stuck, Status::stalled},
                                     {iterations >= max_iterations, Status::out_of_iterations}});
  // A column that has been 0 so far has no unit yet.
  const Array units = choose((from.columns == 0) & (state.units == 1) & (model.columns > 0),
                             model.columns, maximum(state.units, model.columns));
  return either(state.is_blank, first_state(trial, state.progress, max_iterations),
                Fit{model,
                    units,
                    radius,
                    root,
                    maximum(state.reach, abs(model.x)),
                    array(false),
                    {iterations, state.progress.evaluations + 1, status}});
}

struct Attempt {
  Fit fit;
  /// The least misfit from which a backtrack has escaped.
  Array backtracked;
  SYSTOLE_FIELDS(fit, backtracked)
};

/// Gauss-Newton steps also vanish at a saddle and on a plateau. The fit goes on from any lower
/// point that is found there. A fit that has stalled may also prove to be at a minimum.
Attempt inspected(const Problem& problem, Fit fit, const Array& backtracked) {
  const Model& model = fit.model;
  const auto objective = [&](const Array& x) {
    const Array residuals = problem(x) / model.misfit;
    return Point{x, inner_product(residuals, residuals) / 2,
                 matmul(residuals, jacobian_at(problem, x, residuals)) / model.misfit};
  };
  const Box& box = problem.box();
  const Point point{model.x, full({}, 0.5, model.x.dtype()), model.gradient() / model.misfit};
  const Departure origin{problem.start(), model.rounding(),
                         model.misfit * (1 + model.rounding()) < backtracked};
  const Array converged = fit.progress.status == code(Status::converged);
  const Array stalled = fit.progress.status == code(Status::stalled);
  Array level = converged | model.level(box);
  const Array may_be_minimum =
      box.has_bounds() ? array(true) : all(level | has_no_effect(point, origin));
  const Array wanted = (converged | (stalled & may_be_minimum)) & !model.exact();
  const Inspection seen = inspect(objective, box, problem.eps(),
                                  {point, choose(fit.reach > 0, fit.reach, 1),
                                   point.value - model.rounding(), fit.progress.iterations},
                                  wanted);
  if (box.has_bounds()) {
    // Bounds can keep the residuals large, and the curvature is then far above the model's.
    level = level | (abs(point.gradient) <=
                     4 * sqrt(seen.change) / sqrt(seen.kick) * sqrt(model.rounding()));
  }
  const Array plausible = wanted & all(level | has_no_effect(point, origin));
  const Backtrack back =
      backtrack(objective, box, problem.eps(), point, origin, seen, plausible & !seen.escaped);

  const Array is_stranded = seen.flat(box) & all(model.columns == 0) & !any(back.saturated);
  // Noise beyond rounding can stop the fit in a valley, where the model still promises a fall
  // that rounding would not hide.
  const Array promised =
      trusted_step(model, box, fit.units, length(fit.units * fit.reach)).promised;
  const Array is_drowned = (seen.roughness > model.rounding()) & (promised > model.rounding());
  const Array verdict = choose(all(level | back.saturated) & !(is_stranded | is_drowned),
                               code(Status::converged), code(Status::stalled));
  fit.progress.evaluations += seen.evaluations + back.evaluations;
  fit.progress.status = choose(wanted, verdict, fit.progress.status);
  const Progress resumed{fit.progress.iterations + 1, fit.progress.evaluations, array(kRunning)};
  // The trust region pins an unknown whose column has shrunk far below its unit. A fresh start
  // measures the units again.
  const Array is_cramped =
      stalled & !plausible &
      any((model.columns > 0) & (model.columns < sqrt(problem.eps()) * fit.units));
  const Array next = choose(plausible & seen.escaped, seen.lower, back.lower);
  return {either((plausible & (seen.escaped | back.escaped)) | is_cramped,
                 blank_state(problem, next, resumed), fit),
          choose(back.escaped, minimum(model.misfit, backtracked), backtracked)};
}

}  // namespace

Arrays levenberg_marquardt(const Flat& start, FlatFunction residuals,
                           const std::optional<FlatBounds>& bounds,
                           const optim::LevenbergMarquardtOptions& options) {
  require_valid_options("optim::levenberg_marquardt", options.max_iterations, "step_tolerance",
                        options.step_tolerance);
  const Problem problem("optim::levenberg_marquardt", Problem::Goal::squares, start, residuals,
                        bounds);
  const FloatLimit tolerance =
      options.step_tolerance ? *options.step_tolerance : pow(problem.eps(), 2.0 / 3);
  const auto running = [](const Fit& state) { return state.progress.running(); };
  const auto step = [&](const Fit& state) {
    return iterate(problem, state, tolerance, options.max_iterations);
  };
  const auto attempt = [&](const Attempt& before) {
    return inspected(problem, systole::while_loop(running, step, before.fit), before.backtracked);
  };
  const Attempt first{blank_state(problem, problem.start(), problem.no_progress()),
                      highest(problem.start().dtype())};
  const Fit last =
      systole::while_loop([&](const Attempt& state) { return running(state.fit); }, attempt, first)
          .fit;
  const Model& model = last.model;
  return problem.minimum(model.x, model.value, last.progress, [&] {
    return Accuracy{sqrt(problem.eps()) * last.reach, 8 * model.blur * model.columns};
  });
}

}  // namespace systole::detail
