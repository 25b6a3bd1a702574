#include "cpu/kernels/linear.hpp"

#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/weight_gradient.hpp"

namespace systole::detail::kernels {
namespace {

/// Packs `weight` into the product's right operand, and then multiplies.
void pack_and_multiply(Input weight, bool is_transposed, const Product& whole, Threads& threads) {
  const Index weights = whole.right.depth * whole.right.columns;
  pack_whole(weight, is_transposed, whole.right, threads);

  // Few enough rows that they stay in the cache while all the panels pass.
  constexpr Index kRowsAtOnce = 32 * kTileRows;
  const Index tasks = task_count(threads, whole.rows * weights, divide_up(whole.rows, kTileRows));
  parallel_for(threads, tasks, [&](Index task) {
    const Range rows = share(whole.rows, task, tasks, kTileRows);
    for (Index first = rows.begin; first < rows.end; first += kRowsAtOnce) {
      Product part = whole;
      part.rows = std::min(kRowsAtOnce, rows.end - first);
      part.left = whole.left.from(first, 0);
      part.result = whole.result.from(first, 0);
      multiply(part);
    }
  });
}

}  // namespace

Index linear_scratch(Index inputs, Index outputs) { return kLine + Packed::size(inputs, outputs); }

Index linear_gradient_scratch(Index inputs, Index outputs) {
  return kLine + Packed::size(/*depth=*/outputs, /*columns=*/inputs);
}

void linear(const Linear& call, const float* bias, float* y, Threads& threads) {
  pack_and_multiply({call.weight, call.outputs}, false,
                    {.rows = call.rows,
                     .left = {call.x, call.inputs},
                     .right = {align_to_line(call.scratch), call.inputs, call.outputs},
                     .initial = {bias, 0},
                     .result = {y, call.outputs}},
                    threads);
}

void linear_gradient(const Linear& call, const float* d_y, float* d_x, float* d_weight,
                     float* d_bias, Threads& threads) {
  if (d_x != nullptr) {
    pack_and_multiply({call.weight, call.outputs}, true,
                      {.rows = call.rows,
                       .left = {d_y, call.outputs},
                       .right = {align_to_line(call.scratch), call.outputs, call.inputs},
                       .initial = {},
                       .result = {d_x, call.inputs}},
                      threads);
  }
  if (d_weight == nullptr)
    return column_sums<float>({d_y, call.outputs}, call.rows, d_bias, threads);
  const WeightGradient::Source source = {call.x, {0, call.rows}, {0, call.inputs}};
  const WeightGradient::Target target = {d_weight, {0, call.inputs}};
  weight_gradient({call.rows, call.inputs, call.outputs, {&source, 1}, d_y, {&target, 1}, d_bias},
                  threads);
}

}  // namespace systole::detail::kernels
