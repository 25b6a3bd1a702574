#include <cmath>

#include "array/arguments.hpp"
#include "nn/operands.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/linalg.hpp"
#include "systole/nn.hpp"
#include "systole/random.hpp"

namespace systole::nn {
namespace {

using namespace detail;

void check_weights(const GRU& layer) {
  const auto& [input_weight, hidden_weight, input_bias, hidden_bias] = layer;
  if (input_weight.ndim() != 2 || hidden_weight.ndim() != 2 ||
      hidden_weight.shape(1) != 3 * hidden_weight.shape(0) ||
      input_weight.shape(1) != hidden_weight.shape(1) ||
      input_bias.shape() != Shape{hidden_weight.shape(1)} ||
      hidden_bias.shape() != input_bias.shape()) {
    fail(
        "GRU: the weights must be [inputs,3*hidden], [hidden,3*hidden] and twice [3*hidden], got "
        "{}, "
        "{}, {} and {}",
        type_of(input_weight), type_of(hidden_weight), type_of(input_bias), type_of(hidden_bias));
  }
}

}  // namespace

GRU GRU::init(const Array& key, std::int64_t inputs, std::int64_t hidden, DType dtype) {
  if (inputs <= 0 || hidden <= 0) fail("GRU: needs positive sizes, got {} and {}", inputs, hidden);
  ir::check_shape("GRU", {hidden, 3});
  const double bound = 1 / std::sqrt(hidden);
  const auto keys = random::split<4>(key);
  return {random::uniform(keys[0], {inputs, 3 * hidden}, dtype, -bound, bound),
          random::uniform(keys[1], {hidden, 3 * hidden}, dtype, -bound, bound),
          random::uniform(keys[2], {3 * hidden}, dtype, -bound, bound),
          random::uniform(keys[3], {3 * hidden}, dtype, -bound, bound)};
}

GRU::State GRU::zero_state(std::int64_t batch) const {
  check_weights(*this);
  return zeros({batch, hidden_weight.shape(0)}, hidden_weight.dtype());
}

std::pair<GRU::State, Array> GRU::operator()(const State& state, const Array& xs) const {
  check_weights(*this);
  if (xs.ndim() != 3 || xs.shape(2) != input_weight.shape(0))
    fail("GRU: the input must be [steps,batch,{}], got {}", input_weight.shape(0), type_of(xs));
  if (const Shape wanted{xs.shape(1), hidden_weight.shape(0)}; state.shape() != wanted) {
    fail("GRU: for the input {} the state must be {}, got {}; start from zero_state({})",
         type_of(xs), ir::to_string(wanted), type_of(state), xs.shape(1));
  }
  const Arrays v =
      as_common_floats({xs, state, input_weight, input_bias, hidden_weight, hidden_bias});
  const auto step = [&](const Array& hidden, const Array& from_input) {
    const Arrays x = split(from_input, 3, -1);
    const Arrays h = split(matmul(hidden, v[4]) + v[5], 3, -1);
    const Array reset = sigmoid(x[0] + h[0]);
    const Array update = sigmoid(x[1] + h[1]);
    const Array candidate = tanh(x[2] + reset * h[2]);
    const Array next = candidate + update * (hidden - candidate);
    return std::pair(next, next);
  };
  return scan(step, v[1], Linear{v[2], v[3]}(v[0]));
}

}  // namespace systole::nn
