#pragma once

#include "cpu/kernels/coded.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/product.hpp"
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

/// A weight that every step multiplies by, [depth, columns]. In pairs, both operands of its
/// products are rounded to bf16.
class StepWeight {
 public:
  StepWeight(float* room, Index depth, Index columns, bool in_pairs)
      : packed_{room, in_pairs ? divide_up(depth, 2) : depth, columns},
        depth_(depth),
        in_pairs_(in_pairs) {}

  float* end() const { return packed_.end(); }

  /// Packs one of `parts` pieces of a dense matrix.
  void fill(const float* source, bool is_transposed, Index part, Index parts) const {
    const Index stride = is_transposed ? depth_ : packed_.columns;
    if (in_pairs_) {
      pack_coded({source, Coding::rounded, stride}, is_transposed, {0, depth_},
                 {0, packed_.columns}, true, packed_, part, parts);
    } else {
      (is_transposed ? pack_transposed<float> : pack<float>)({source, stride}, packed_, part,
                                                             parts);
    }
  }

  const Packed& packed() const { return packed_; }

  /// For a product whose right operand is `packed()`.
  void run(Product product) const {
    if (in_pairs_) {
      const Index stride = round_up(packed_.depth, kLine) + kLine;
      const Index all_rows = (product.groups - 1) * product.group_rows + product.rows;
      const Output pairs = {thread_scratch(all_rows * stride), stride};
      for (Index group = 0; group < product.groups; ++group) {
        const Index first = group * product.group_rows;
        read_words({product.left.data, Coding::rounded, product.left.stride},
                   {first, first + product.rows}, {0, depth_}, Words::pairs_of_columns,
                   pairs.from(first, 0));
      }
      product.left = pairs;
      product.in_pairs = true;
    }
    multiply(product);
  }

 private:
  Packed packed_;
  Index depth_;
  bool in_pairs_;
};

}  // namespace systole::detail::kernels
