// An optimiser is a struct of settings. Its state is a tree, so that it passes through `jit` and
// `scan` and into a checkpoint like the parameters:
//   auto state = adam.init(model);
//   std::tie(model, state) = adam.update(model, gradients, state);
// The rules and the defaults are PyTorch's.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "systole/creation.hpp"
#include "systole/tree.hpp"

namespace systole::optim {

/// A learning rate: a number, or a function of the step, an i32 scalar that counts from 0.
class Schedule {
 public:
  Schedule(double rate) : constant_(rate) {}
  template <class F>
    requires(!std::is_same_v<F, Schedule> && std::is_invocable_r_v<Array, const F&, const Array&>)
  Schedule(F f) : f_(std::move(f)) {}

  /// The rate, as a scalar of `dtype`.
  Array operator()(const Array& step, DType dtype = f32) const;

 private:
  double constant_ = 0;
  std::function<Array(const Array&)> f_;
};

// The first two reach `end` at step `steps`, and stay there.
Schedule linear_schedule(double start, double end, std::int64_t steps);
Schedule cosine_schedule(double start, double end, std::int64_t steps);
/// start * factor^(step / steps)
Schedule exponential_schedule(double start, double factor, std::int64_t steps);
/// Rises linearly from 0 to the initial rate of `then`, and follows `then` from step `steps` on.
Schedule warmup_schedule(std::int64_t steps, Schedule then);

struct SGD;
struct RMSprop;
struct AdamW;

}  // namespace systole::optim

namespace systole::detail {

Array global_norm(const Arrays& leaves);
Arrays clip_by_global_norm(const Arrays& leaves, double max_norm);

// From the tuple (parameters, gradients, state) to the leaves of (parameters, state).
Arrays update(const optim::SGD& settings, const Flat& arguments);
Arrays update(const optim::RMSprop& settings, const Flat& arguments);
Arrays update(const optim::AdamW& settings, const Flat& arguments);

template <class Settings, class Tree, class State>
std::pair<Tree, State> update_trees(const Settings& settings, const Tree& parameters,
                                    const Tree& gradients, const State& state) {
  return detail::refill(
      std::pair(parameters, state),
      detail::update(settings, detail::flatten(std::tie(parameters, gradients, state))));
}

}  // namespace systole::detail

namespace systole::optim {

/// The Euclidean norm of all of a tree's elements together.
template <class Tree>
Array global_norm(const Tree& tree) {
  return detail::global_norm(tree::leaves(tree));
}

/// The tree, scaled down if its global norm is over `max_norm`.
template <class Tree>
Tree clip_by_global_norm(const Tree& tree, double max_norm) {
  return detail::refill(tree, detail::clip_by_global_norm(tree::leaves(tree), max_norm));
}

struct SGD {
  Schedule learning_rate = 1e-3;
  double momentum = 0;

  template <class Tree>
  struct State {
    Array step;
    std::optional<Tree> velocity;  // Only with momentum.
    SYSTOLE_FIELDS(step, velocity)
  };

  template <class Tree>
  State<Tree> init(const Tree& parameters) const {
    if (momentum == 0) return {array(0), std::nullopt};
    return {array(0), tree::map(zeros_like, parameters)};
  }

  template <class Tree>
  std::pair<Tree, State<Tree>> update(const Tree& parameters, const Tree& gradients,
                                      const State<Tree>& state) const {
    return detail::update_trees(*this, parameters, gradients, state);
  }
};

struct RMSprop {
  Schedule learning_rate = 1e-2;
  double decay = 0.99;
  double epsilon = 1e-8;

  template <class Tree>
  struct State {
    Array step;
    Tree mean_square;
    SYSTOLE_FIELDS(step, mean_square)
  };

  template <class Tree>
  State<Tree> init(const Tree& parameters) const {
    return {array(0), tree::map(zeros_like, parameters)};
  }

  template <class Tree>
  std::pair<Tree, State<Tree>> update(const Tree& parameters, const Tree& gradients,
                                      const State<Tree>& state) const {
    return detail::update_trees(*this, parameters, gradients, state);
  }
};

/// Adam with decoupled weight decay: each update first multiplies the parameters by 1 -
/// learning_rate * weight_decay.
struct AdamW {
  Schedule learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  /// Whether weight decay applies to a parameter, given its path and shape. By default it applies
  /// to all.
  std::function<bool(const std::string&, const Shape&)> decays = {};

  template <class Tree>
  struct State {
    Array step;
    Tree mean, mean_square;
    SYSTOLE_FIELDS(step, mean, mean_square)
  };

  template <class Tree>
  State<Tree> init(const Tree& parameters) const {
    return {array(0), tree::map(zeros_like, parameters), tree::map(zeros_like, parameters)};
  }

  template <class Tree>
  std::pair<Tree, State<Tree>> update(const Tree& parameters, const Tree& gradients,
                                      const State<Tree>& state) const {
    return detail::update_trees(*this, parameters, gradients, state);
  }
};

struct Adam {
  Schedule learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  template <class Tree>
  using State = AdamW::State<Tree>;

  template <class Tree>
  State<Tree> init(const Tree& parameters) const {
    return AdamW{}.init(parameters);
  }

  template <class Tree>
  std::pair<Tree, State<Tree>> update(const Tree& parameters, const Tree& gradients,
                                      const State<Tree>& state) const {
    return AdamW{learning_rate, beta1, beta2, epsilon, 0}.update(parameters, gradients, state);
  }
};

}  // namespace systole::optim
