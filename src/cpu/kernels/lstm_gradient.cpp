#include "cpu/kernels/cell.hpp"
#include "cpu/kernels/coded_matmul.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/kernels/recurrence.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/weight_gradient.hpp"

namespace systole::detail::kernels {
namespace {

/// The elementwise work of one step on some rows. The cotangents of h0 and c0 carry those of the
/// state from step to step.
CellGradient cell_work(const LstmGradient& call, Index step, Range rows) {
  const Index hidden = call.sizes.hidden;
  const Index start = rows.begin * hidden;
  const Index step_size = call.sizes.batch * hidden;
  const Index at = step * step_size + start;
  return {.rows = rows.size(),
          .hidden = hidden,
          .gates = call.gates + 4 * at,
          .previous_cell = step == 0 ? call.arguments.c0 + start : call.cells + (at - step_size),
          .cell = call.cells + at,
          .d_output = call.d_results.ys + at,
          .d_state = call.d_arguments.h0 + start,
          .d_cell = call.d_arguments.c0 + start};
}

/// What `work` reads that the step after it has not.
Upcoming fresh_operands(const CellGradient& work) {
  Upcoming upcoming;
  upcoming.add({work.gates, 4 * work.hidden}, work.rows, 4 * work.hidden);
  upcoming.add({work.previous_cell, work.hidden}, work.rows, work.hidden);
  upcoming.add({work.d_output, work.hidden}, work.rows, work.hidden);
  return upcoming;
}

/// Takes some rows from the last step to the first. The weights are transposed.
void recur_backward(const LstmGradient& call, Range rows, const StepWeight& input_weight,
                    const StepWeight& hidden_weight) {
  const auto [steps, batch, inputs, hidden] = call.sizes;
  const Index span = span_steps(call.sizes);
  const Index start = rows.begin * hidden;
  std::copy_n(call.d_results.h_last + start, rows.size() * hidden, call.d_arguments.h0 + start);
  std::copy_n(call.d_results.c_last + start, rows.size() * hidden, call.d_arguments.c0 + start);
  for (Index step = steps - 1; step >= 0; --step) {
    const CellGradient work = cell_work(call, step, rows);
    cell_gradient(work);
    const Input d_z = {work.gates, 4 * hidden};
    Upcoming upcoming = step > 0 ? fresh_operands(cell_work(call, step - 1, rows)) : Upcoming();
    hidden_weight.run({.rows = rows.size(),
                       .left = d_z,
                       .right = hidden_weight.packed(),
                       .initial = {},
                       .result = {call.d_arguments.h0 + start, hidden},
                       .upcoming = &upcoming});
    if (inputs == 0 || step % span != 0) continue;
    input_weight.run(
        {.rows = rows.size(),
         .left = d_z,
         .right = input_weight.packed(),
         .initial = {},
         .result = Output{call.d_arguments.x, inputs}.from(step * batch + rows.begin, 0),
         .groups = std::min(span, steps - step),
         .group_rows = batch});
  }
}

/// Once the gates hold the cotangent of z. A sample's features are [x, h], and the state h that it
/// began with is in h0 for the first step, and afterwards in the previous step's ys.
void sum_weight_gradients(const LstmGradient& call, Threads& threads) {
  const auto [steps, batch, inputs, hidden] = call.sizes;
  const Index samples = steps * batch;
  const Range of_x = {0, inputs};
  const Range of_h = {inputs, inputs + hidden};
  const WeightGradient::Source sources[] = {{call.arguments.x, {0, samples}, of_x},
                                            {call.arguments.h0, {0, batch}, of_h},
                                            {call.ys, {batch, samples}, of_h}};
  const WeightGradient::Target targets[] = {{call.d_arguments.input_weight, of_x},
                                            {call.d_arguments.hidden_weight, of_h}};
  weight_gradient(
      {samples, inputs + hidden, 4 * hidden, sources, call.gates, targets, call.d_arguments.bias},
      threads);
}

void sum_weight_gradients_in_pairs(const LstmGradient& call, Threads& threads) {
  const Index batch = call.sizes.batch, inputs = call.sizes.inputs, hidden = call.sizes.hidden;
  const Index all = call.sizes.steps * batch, width = 4 * hidden;
  const auto sum = [&](const float* x, Index features, Range samples, float* gradient) {
    coded_matmul({.batch = 1,
                  .rows = features,
                  .depth = samples.size(),
                  .columns = width,
                  .left = {x, Coding::rounded, features},
                  .left_is_transposed = true,
                  .right = {call.gates + samples.begin * width, Coding::rounded, width},
                  .right_is_transposed = false,
                  .adds = samples.begin > 0},
                 gradient, threads);
  };
  sum(call.arguments.h0, hidden, {0, batch}, call.d_arguments.hidden_weight);
  if (all > batch) sum(call.ys, hidden, {batch, all}, call.d_arguments.hidden_weight);
  if (inputs == 0) return;
  sum(call.arguments.x, inputs, {0, all}, call.d_arguments.input_weight);
  column_sums({call.gates, width}, all, call.d_arguments.bias, threads);
}

}  // namespace

std::int64_t lstm_gradient_scratch(LstmSizes sizes) {
  const Index width = 4 * sizes.hidden;
  return kLine + Packed::size(width, sizes.inputs) + Packed::size(width, sizes.hidden);
}

void lstm_gradient(const LstmGradient& call, Threads& threads) {
  const LstmSizes sizes = call.sizes;
  const Index width = 4 * sizes.hidden;
  const StepWeight input_weight(align_to_line(call.scratch), width, sizes.inputs, call.in_pairs);
  const StepWeight hidden_weight(input_weight.end(), width, sizes.hidden, call.in_pairs);
  const Index packers = weight_reading_tasks(threads, sizes, sizes.hidden);
  parallel_for(threads, packers, [&](Index task) {
    input_weight.fill(call.arguments.input_weight, true, task, packers);
    hidden_weight.fill(call.arguments.hidden_weight, true, task, packers);
  });
  const Index tasks = recurrence_tasks(threads, sizes);
  parallel_for(threads, tasks, [&](Index task) {
    recur_backward(call, share(sizes.batch, task, tasks), input_weight, hidden_weight);
  });
  (call.in_pairs ? sum_weight_gradients_in_pairs : sum_weight_gradients)(call, threads);
  if (sizes.inputs == 0)
    embedding_gradient(call.lookup, call.gates, call.d_arguments.input_weight, threads);
}

}  // namespace systole::detail::kernels
