// The optimisers' rules, and gradient clipping.
#include <cmath>

#include "array/structure.hpp"
#include "systole/elementwise.hpp"
#include "systole/optim.hpp"
#include "systole/reduction.hpp"

namespace systole::detail {
namespace {

DType at_least_f32(const Array& x) { return result_type(x.dtype(), f32); }

/// One parameter's view of a step. A rule changes `parameter` and `moments` in place.
struct Step {
  Array parameter, gradient, rate;
  /// How many steps there have been, with this one, as a float.
  Array count;
  Arrays moments;
  std::string path;
};

/// Applies a rule to each parameter. The state is the step, followed by trees like the parameters.
Arrays update_each(std::string_view name, const optim::Schedule& learning_rate,
                   const Flat& arguments, std::size_t moments, FunctionRef<void(Step&)> rule) {
  require_usable_arguments(name, arguments);
  const std::vector<Flat> parts = children(arguments);
  const Flat& parameters = parts[0];
  const std::vector<Flat> state = children(parts[2]);
  const auto require_like_parameters = [&](std::string_view what, const Flat& tree) {
    if (const auto found = difference(parameters, tree, Compare::types)) {
      fail("{}: {} is {}, but its {} is {}", name, describe("the model", found->path), found->first,
           what, found->second);
    }
  };
  require_like_parameters("gradient", parts[1]);
  for (std::size_t k = 0; k < moments; ++k)
    require_like_parameters("optimiser state (from `init`)", state[1 + k]);

  const Array& step = state[0].leaves[0];
  const std::size_t size = parameters.leaves.size();
  Arrays out = ir::join(parameters.leaves, parts[2].leaves);
  out[size] = step + 1;
  const std::vector<std::string> names = paths(parameters);
  std::map<DType, Step> shared;
  for (std::size_t i = 0; i < size; ++i) {
    const DType stored = out[i].dtype();
    if (!ir::is_float(stored)) {
      fail("{}: {} is {}, and only floats can be trained", name, describe("the model", names[i]),
           type_of(out[i]));
    }
    // In 16 bits, epsilon would be zero.
    const DType dtype = at_least_f32(out[i]);
    if (!shared.contains(dtype))
      shared[dtype] = {.rate = learning_rate(step, dtype), .count = astype(out[size], dtype)};
    Step one = shared[dtype];
    one.path = names[i];
    one.parameter = astype(out[i], dtype);
    one.gradient = astype(parts[1].leaves[i], dtype);
    for (std::size_t k = 0; k < moments; ++k)
      one.moments.push_back(astype(state[1 + k].leaves[i], dtype));
    rule(one);
    out[i] = astype(one.parameter, stored);
    for (std::size_t k = 0; k < moments; ++k)
      out[(k + 1) * size + 1 + i] = astype(one.moments[k], stored);
  }
  return out;
}

void require_fraction(std::string_view name, std::string_view setting, double value) {
  if (!(value >= 0 && value < 1))
    fail("{}: {} must be at least 0 and under 1, got {}", name, setting, value);
}

Array blend(const Array& average, const Array& sample, double decay) {
  return decay * average + (1 - decay) * sample;
}

/// 1 - decay^count, the total weight of an average that began at zero.
Array total_weight(double decay, const Array& count) { return -expm1(std::log(decay) * count); }

}  // namespace

Arrays update(const optim::SGD& settings, const Flat& arguments) {
  require_fraction("SGD", "momentum", settings.momentum);
  return update_each(
      "SGD", settings.learning_rate, arguments, settings.momentum == 0 ? 0 : 1, [&](Step& step) {
        if (settings.momentum != 0)
          step.gradient = step.moments[0] = settings.momentum * step.moments[0] + step.gradient;
        step.parameter -= step.rate * step.gradient;
      });
}

Arrays update(const optim::RMSprop& settings, const Flat& arguments) {
  require_fraction("RMSprop", "decay", settings.decay);
  return update_each("RMSprop", settings.learning_rate, arguments, 1, [&](Step& step) {
    step.moments[0] = blend(step.moments[0], square(step.gradient), settings.decay);
    step.parameter -= step.rate * step.gradient / (sqrt(step.moments[0]) + settings.epsilon);
  });
}

Arrays update(const optim::AdamW& settings, const Flat& arguments) {
  require_fraction("Adam", "beta1", settings.beta1);
  require_fraction("Adam", "beta2", settings.beta2);
  return update_each("Adam", settings.learning_rate, arguments, 2, [&](Step& step) {
    const Array mean = step.moments[0] = blend(step.moments[0], step.gradient, settings.beta1);
    const Array mean_square = step.moments[1] =
        blend(step.moments[1], square(step.gradient), settings.beta2);
    const Array deviation = sqrt(mean_square) * rsqrt(total_weight(settings.beta2, step.count));
    const bool decays = !settings.decays || settings.decays(step.path, step.parameter.shape());
    if (decays && settings.weight_decay != 0)
      step.parameter *= 1 - step.rate * settings.weight_decay;
    step.parameter -= step.rate / total_weight(settings.beta1, step.count) * mean /
                      (deviation + settings.epsilon);
  });
}

Array global_norm(const Arrays& leaves) {
  Array total = zeros({});
  for (const Array& leaf : leaves) total += sum(square(astype(leaf, at_least_f32(leaf))));
  return sqrt(total);
}

Arrays clip_by_global_norm(const Arrays& leaves, double max_norm) {
  if (!(max_norm > 0)) fail("clip_by_global_norm: the limit must be positive, got {}", max_norm);
  const Array norm = global_norm(leaves);
  const Array factor = where(norm <= max_norm, 1, max_norm / norm);
  return ir::map(leaves, [&](const Array& leaf) { return astype(leaf * factor, leaf.dtype()); });
}

}  // namespace systole::detail
