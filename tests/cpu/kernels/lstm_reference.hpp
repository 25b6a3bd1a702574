#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "cpu/kernels/lstm.hpp"

// An LSTM layer in double precision, written for obviousness.

namespace systole::detail::kernels {

/// x, h0, c0, input_weight, hidden_weight and bias.
template <typename Float>
using ArgumentArrays = std::array<std::vector<Float>, 6>;
/// ys, h_last and c_last.
template <typename Float>
using ResultArrays = std::array<std::vector<Float>, 3>;

class ReferenceLstm {
 public:
  ReferenceLstm(LstmSizes sizes, const ArgumentArrays<double>& arguments)
      : sizes_(sizes), arguments_(arguments), states_(arguments[1]), cells_(arguments[2]) {
    const auto& [x, h0, c0, input_weight, hidden_weight, bias] = arguments_;
    const auto [steps, batch, inputs, hidden] = sizes_;
    for (std::int64_t sample = 0; sample < steps * batch; ++sample) {
      std::vector<double> z = bias;
      for (std::int64_t j = 0; j < 4 * hidden; ++j) {
        for (std::int64_t k = 0; k < inputs; ++k) {
          z[j] += x[sample * inputs + k] * input_weight[k * 4 * hidden + j];
        }
        for (std::int64_t k = 0; k < hidden; ++k) {
          z[j] += states_[sample * hidden + k] * hidden_weight[k * 4 * hidden + j];
        }
        gates_.push_back(j / hidden == 2 ? std::tanh(z[j]) : 1 / (1 + std::exp(-z[j])));
      }
      for (std::int64_t unit = 0; unit < hidden; ++unit) {
        const auto [i, f, g, o] = gates_of(sample, unit);
        cells_.push_back(f * cells_[sample * hidden + unit] + i * g);
        states_.push_back(o * std::tanh(cells_.back()));
      }
    }
  }

  ResultArrays<double> results() const {
    return {{{states_.begin() + step_size(), states_.end()},
             {states_.end() - step_size(), states_.end()},
             {cells_.end() - step_size(), cells_.end()}}};
  }
  const std::vector<double>& gates() const { return gates_; }
  std::vector<double> cells() const { return {cells_.begin() + step_size(), cells_.end()}; }

  ArgumentArrays<double> gradient(const ResultArrays<double>& d_results) const {
    const auto [steps, batch, inputs, hidden] = sizes_;
    ArgumentArrays<double> d_arguments;
    for (std::size_t n = 0; n < 6; ++n) d_arguments[n].resize(arguments_[n].size());
    auto& [d_x, d_h, d_c, d_input_weight, d_hidden_weight, d_bias] = d_arguments;
    d_h = d_results[1];
    d_c = d_results[2];
    for (std::int64_t sample = steps * batch - 1; sample >= 0; --sample) {
      const std::int64_t row = sample % batch * hidden;
      std::vector<double> d_z(4 * hidden);
      for (std::int64_t unit = 0; unit < hidden; ++unit) {
        const std::int64_t at = sample * hidden + unit;
        const auto [i, f, g, o] = gates_of(sample, unit);
        const double squashed = std::tanh(cells_[at + step_size()]);
        const double d_output = d_results[0][at] + d_h[row + unit];
        const double d_cell = d_c[row + unit] + d_output * o * (1 - squashed * squashed);
        d_z[unit] = d_cell * g * i * (1 - i);
        d_z[hidden + unit] = d_cell * cells_[at] * f * (1 - f);
        d_z[2 * hidden + unit] = d_cell * i * (1 - g * g);
        d_z[3 * hidden + unit] = d_output * squashed * o * (1 - o);
        d_c[row + unit] = d_cell * f;
        d_h[row + unit] = 0;
      }
      for (std::int64_t j = 0; j < 4 * hidden; ++j) {
        d_bias[j] += d_z[j];
        for (std::int64_t k = 0; k < inputs; ++k) {
          d_x[sample * inputs + k] += d_z[j] * arguments_[3][k * 4 * hidden + j];
          d_input_weight[k * 4 * hidden + j] += d_z[j] * arguments_[0][sample * inputs + k];
        }
        for (std::int64_t k = 0; k < hidden; ++k) {
          d_h[row + k] += d_z[j] * arguments_[4][k * 4 * hidden + j];
          d_hidden_weight[k * 4 * hidden + j] += d_z[j] * states_[sample * hidden + k];
        }
      }
    }
    return d_arguments;
  }

 private:
  std::int64_t step_size() const { return sizes_.batch * sizes_.hidden; }
  std::array<double, 4> gates_of(std::int64_t sample, std::int64_t unit) const {
    const double* gates = &gates_[sample * 4 * sizes_.hidden + unit];
    return {gates[0], gates[sizes_.hidden], gates[2 * sizes_.hidden], gates[3 * sizes_.hidden]};
  }

  LstmSizes sizes_;
  ArgumentArrays<double> arguments_;
  std::vector<double> states_, cells_;  // [T + 1, B, H], beginning with h0 and c0
  std::vector<double> gates_;
};

}  // namespace systole::detail::kernels
