#pragma once

#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

// How both directions of an LSTM share out the recurrence. Rows of the batch never meet, so each
// task takes some through all the steps, and no step ends in a barrier.

namespace systole::detail::kernels {

/// The multiply-adds in one product with both weights, over all steps.
inline Index multiply_adds(LstmSizes sizes) {
  return sizes.steps * sizes.batch * (sizes.inputs + sizes.hidden) * 4 * sizes.hidden;
}

/// Every task reads all the weights, which costs as much as computing a few rows.
inline Index recurrence_tasks(const Threads& threads, LstmSizes sizes) {
  constexpr Index kFewestRows = 2;
  return task_count(threads, multiply_adds(sizes), sizes.batch / kFewestRows);
}

inline Index weight_reading_tasks(const Threads& threads, LstmSizes sizes, Index limit) {
  return task_count(threads, kCostOfReading * (sizes.inputs + sizes.hidden) * 4 * sizes.hidden,
                    limit);
}

/// The product with the input weight does not wait for the previous step, so it is done for a span
/// of steps at once: long enough that the two weights rarely evict each other from the cache, and
/// short enough that the gates are still there when their step comes.
inline Index span_steps(LstmSizes sizes) {
  constexpr Index kSpanRows = 256;
  return std::clamp<Index>(kSpanRows / sizes.batch, 1, sizes.steps);
}

}  // namespace systole::detail::kernels
