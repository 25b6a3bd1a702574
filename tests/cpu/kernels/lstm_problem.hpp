#pragma once

#include <cmath>

#include "cpu/kernels/lstm.hpp"
#include "harness.hpp"
#include "lstm_reference.hpp"

namespace systole::detail::kernels {

/// Everything that the saving kernel and the gradient kernel write.
struct LstmOutcome {
  ResultArrays<float> results;
  Floats gates, cells;
  ArgumentArrays<float> gradient;
  bool operator==(const LstmOutcome&) const = default;
};

/// Seeded arguments and cotangents. The kernels run on results and scratch that are full of NaN.
struct LstmProblem {
  explicit LstmProblem(LstmSizes layer_sizes, unsigned seed = 1) : sizes(layer_sizes) {
    const auto [steps, batch, inputs, hidden] = sizes;
    std::mt19937 random(seed);
    const float scale = 2 / std::sqrt(static_cast<float>(inputs + hidden));
    arguments = {uniform(random, steps * batch * inputs),
                 uniform(random, batch * hidden),
                 uniform(random, batch * hidden),
                 uniform(random, inputs * 4 * hidden, scale),
                 uniform(random, hidden * 4 * hidden, scale),
                 uniform(random, 4 * hidden)};
    d_results = {uniform(random, steps * batch * hidden), uniform(random, batch * hidden),
                 uniform(random, batch * hidden)};
  }

  LstmOutcome blank_outcome() const {
    const std::int64_t units = sizes.steps * sizes.batch * sizes.hidden;
    return {poisoned_like(d_results), poisoned(4 * units), poisoned(units),
            poisoned_like(arguments)};
  }

  ResultArrays<float> forward_only(std::int64_t thread_count = 1) const {
    SpawnedThreads threads(thread_count);
    ResultArrays<float> results = poisoned_like(d_results);
    Floats scratch = poisoned(lstm_scratch(sizes));
    lstm_forward({sizes, view(arguments), view(results), nullptr, nullptr, scratch.data()},
                 threads);
    return results;
  }

  LstmOutcome run(std::int64_t thread_count = 1) const {
    SpawnedThreads threads(thread_count);
    LstmOutcome outcome = blank_outcome();
    Floats scratch = poisoned(lstm_saving_scratch(sizes));
    lstm_forward({sizes, view(arguments), view(outcome.results), outcome.gates.data(),
                  outcome.cells.data(), scratch.data()},
                 threads);
    Floats gates = outcome.gates;
    scratch = poisoned(lstm_gradient_scratch(sizes));
    lstm_gradient({sizes, view(arguments), outcome.results[0].data(), gates.data(),
                   outcome.cells.data(), view(d_results), view(outcome.gradient), scratch.data()},
                  threads);
    return outcome;
  }

  LstmSizes sizes;
  ArgumentArrays<float> arguments;
  ResultArrays<float> d_results;

 private:
  template <std::size_t Count>
  static std::array<Floats, Count> poisoned_like(std::array<Floats, Count> arrays) {
    for (Floats& array : arrays) std::ranges::fill(array, kNan);
    return arrays;
  }
  static LstmArguments<float> view(ArgumentArrays<float>& a) {
    return {a[0].data(), a[1].data(), a[2].data(), a[3].data(), a[4].data(), a[5].data()};
  }
  static LstmArguments<const float> view(const ArgumentArrays<float>& a) {
    return {a[0].data(), a[1].data(), a[2].data(), a[3].data(), a[4].data(), a[5].data()};
  }
  static LstmResults<float> view(ResultArrays<float>& a) {
    return {a[0].data(), a[1].data(), a[2].data()};
  }
  static LstmResults<const float> view(const ResultArrays<float>& a) {
    return {a[0].data(), a[1].data(), a[2].data()};
  }
};

}  // namespace systole::detail::kernels
