#include <cmath>

#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "nn/operands.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/elementwise.hpp"
#include "systole/indexing.hpp"
#include "systole/linalg.hpp"
#include "systole/manipulation.hpp"
#include "systole/nn.hpp"
#include "systole/random.hpp"

namespace systole::nn {
namespace {

using namespace detail;

/// The layer's one meaning, from the inputs' share of the gates, [steps, batch, 4 * hidden], to
/// the results of the kernels: (ys, hidden, cell, gates, cells).
Arrays recur(const Array& from_inputs, const LSTM::State& start, const Array& hidden_weight) {
  const auto step = [&](const LSTM::State& state, const Array& from_input) {
    const Arrays z = split(from_input + matmul(state.hidden, hidden_weight), 4, -1);
    const Array input = sigmoid(z[0]);
    const Array forget = sigmoid(z[1]);
    const Array candidate = tanh(z[2]);
    const Array output = sigmoid(z[3]);
    const Array cell = forget * state.cell + input * candidate;
    const LSTM::State next{output * tanh(cell), cell};
    return std::pair(next, std::pair(next, concat({input, forget, candidate, output}, -1)));
  };
  // Outside a loop, the products of several layers can be done together.
  const auto once = [&] {
    const auto [next, row] = step(start, squeeze(from_inputs, 0));
    return std::pair(next, tree::map([](const Array& x) { return expand_dims(x, 0); }, row));
  };
  const auto [last, rows] = from_inputs.shape(0) == 1 ? once() : scan(step, start, from_inputs);
  return {rows.first.hidden, last.hidden, last.cell, rows.second, rows.first.cell};
}

/// Of (xs, hidden, cell, input_weight, hidden_weight, bias).
Arrays definition(const Arrays& operands) {
  return recur(matmul(operands[0], operands[3]) + operands[5], {operands[1], operands[2]},
               operands[4]);
}

/// Of (indices [steps * batch], hidden, cell, table, hidden_weight).
Arrays lookup_definition(const Arrays& operands) {
  return recur(Embedding{operands[3]}(reshape(operands[0], {-1, operands[1].shape(0)})),
               {operands[1], operands[2]}, operands[4]);
}

/// A table's product with the input weight is much less work than that of the inputs, if each entry
/// is looked up so often.
constexpr std::int64_t kLeastUses = 4;

/// With zeros in the rows that are not looked up, whose NaN would reach the weight's gradient.
Array used_rows(const Lookup& lookup) {
  const Array used = zeros({lookup.table.shape(0)}, boolean).at(lookup.indices).set(true);
  return choose(expand_dims(used, -1), lookup.table, 0);
}

/// The inputs' share of the gates for each entry of the table that they come from, if that pays.
std::optional<Array> gates_by_entry(const Lookup& lookup, const Array& weight, const Array& bias) {
  const std::int64_t entries = lookup.table.shape(0), uses = lookup.indices.size();
  if (uses >= kLeastUses * entries) return matmul(used_rows(lookup), weight) + bias;
  // A loop that samples looks up a few at a time. The product is then moved out of it.
  constexpr std::int64_t kMostGates = 1 << 22;
  const TraceOptions now = trace_options();
  if (now.derivatives > 0 || now.iterations < kLeastUses * entries / uses + 1 ||
      entries * weight.shape(1) > kMostGates ||
      !std::ranges::all_of(Arrays{lookup.table, weight, bias}, is_from_outside))
    return std::nullopt;
  return matmul(lookup.table, weight) + bias;
}

void check_weights(const LSTM& layer) {
  const auto& [input_weight, hidden_weight, bias] = layer;
  if (input_weight.ndim() != 2 || hidden_weight.ndim() != 2 ||
      hidden_weight.shape(1) != 4 * hidden_weight.shape(0) ||
      input_weight.shape(1) != hidden_weight.shape(1) ||
      bias.shape() != Shape{hidden_weight.shape(1)}) {
    fail(
        "LSTM: the weights must be [inputs,4*hidden], [hidden,4*hidden] and [4*hidden], got {}, {} "
        "and {}",
        type_of(input_weight), type_of(hidden_weight), type_of(bias));
  }
}

}  // namespace

LSTM LSTM::init(const Array& key, std::int64_t inputs, std::int64_t hidden, DType dtype) {
  if (inputs <= 0 || hidden <= 0) fail("LSTM: needs positive sizes, got {} and {}", inputs, hidden);
  ir::check_shape("LSTM", {hidden, 4});
  const double bound = 1 / std::sqrt(hidden);
  const auto [for_input, for_hidden, for_bias] = random::split<3>(key);
  return {random::uniform(for_input, {inputs, 4 * hidden}, dtype, -bound, bound),
          random::uniform(for_hidden, {hidden, 4 * hidden}, dtype, -bound, bound),
          random::uniform(for_bias, {4 * hidden}, dtype, -bound, bound)};
}

LSTM::State LSTM::zero_state(std::int64_t batch) const {
  check_weights(*this);
  const Shape shape{batch, hidden_weight.shape(0)};
  return {zeros(shape, hidden_weight.dtype()), zeros(shape, hidden_weight.dtype())};
}

std::pair<LSTM::State, Array> LSTM::operator()(const State& state, const Array& xs) const {
  check_weights(*this);
  if (xs.ndim() != 3 || xs.shape(2) != input_weight.shape(0)) {
    fail("LSTM: the input must be [steps,batch,{}], got {}", input_weight.shape(0), type_of(xs));
  }
  if (const Shape wanted{xs.shape(1), hidden_weight.shape(0)};
      state.hidden.shape() != wanted || state.cell.shape() != wanted) {
    fail("LSTM: for the input {} the state must be {}, got {} and {}; start from zero_state({})",
         type_of(xs), ir::to_string(wanted), type_of(state.hidden), type_of(state.cell), wanted[0]);
  }

  const Arrays operands =
      as_common_floats({xs, state.hidden, state.cell, input_weight, hidden_weight, bias});

  std::optional<Arrays> out;
  if (const Lookup* lookup = Access::cell(operands[0])->lookup.get();
      lookup != nullptr && xs.size() > 0) {
    if (const auto table = gates_by_entry(*lookup, operands[3], operands[5])) {
      out = by_kernel("LSTM", ir::Layer::lookup_lstm, &lookup_definition,
                      {lookup->indices, operands[1], operands[2], *table, operands[4]});
    }
  }
  // For a few rows, the definition's products read narrow weights faster than they could be
  // widened.
  constexpr std::int64_t kFewSamples = 16;
  if (!out && hidden_weight.dtype() != operands[4].dtype() &&
      xs.shape(0) * xs.shape(1) <= kFewSamples)
    out = definition(operands);
  if (!out) out = fuse("LSTM", ir::Layer::lstm, &definition, operands);
  return {{(*out)[1], (*out)[2]}, (*out)[0]};
}

}  // namespace systole::nn
