// Each product with the rank as a side has it as its rows, and so reads the large operand once, as
// it lies.
#include "cpu/kernels/adapted_linear.hpp"

#include <memory>

#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {
namespace {

/// scale * left [rank, depth] * transpose(right [rows, depth])
void project(const AdaptedLinear& call, const float* left, const Coded& right, float* result,
             Threads& threads) {
  coded_matmul({1,
                call.rank,
                right.stride,
                call.rows,
                {left, Coding::f32, right.stride},
                false,
                right,
                true},
               result, threads);
  std::transform(result, result + call.rank * call.rows, result,
                 [&](float x) { return x * call.scale; });
}

/// left [rank, rows] * right [rows, columns]
void sum_over_rows(const AdaptedLinear& call, const float* left, const Coded& right, float* result,
                   Threads& threads) {
  coded_matmul(
      {1, call.rank, call.rows, right.stride, {left, Coding::f32, call.rows}, false, right, false},
      result, threads);
}

std::unique_ptr<float[]> transposed_a(const AdaptedLinear& call) {
  auto turned = std::make_unique_for_overwrite<float[]>(call.rank * call.inputs);
  transpose(Input{call.a, call.rank}, call.inputs, call.rank, Output{turned.get(), call.inputs});
  return turned;
}

}  // namespace

void adapted_linear(const AdaptedLinear& call, void* y, float* low, Threads& threads) {
  project(call, transposed_a(call).get(), call.x, low, threads);
  panel_matmul({1, call.rows, call.inputs, call.outputs, call.x, false, call.weight, false},
               {call.rank, {low, call.rows}, {call.b, call.outputs}}, {y, call.x.coding}, threads);
}

void adapted_linear_gradient(const AdaptedLinear& call, const float* low, const void* d_y,
                             void* d_x, float* d_a, float* d_b, Threads& threads) {
  const Coded incoming{d_y, call.x.coding, call.outputs};
  const auto d_low = std::make_unique_for_overwrite<float[]>(call.rank * call.rows);
  const auto turned = transposed_a(call);
  project(call, call.b, incoming, d_low.get(), threads);
  sum_over_rows(call, low, incoming, d_b, threads);
  if (d_x != nullptr) {
    panel_matmul({1, call.rows, call.outputs, call.inputs, incoming, false, call.weight, true},
                 {call.rank, {d_low.get(), call.rows}, {turned.get(), call.inputs}},
                 {d_x, call.x.coding}, threads);
  }
  sum_over_rows(call, d_low.get(), call.x, turned.get(), threads);
  transpose(Input{turned.get(), call.inputs}, call.rank, call.inputs, Output{d_a, call.rank});
}

}  // namespace systole::detail::kernels
