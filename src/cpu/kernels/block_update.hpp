// The matrix product as factorisations need it: on windows of larger matrices, and added in place.
#pragma once

#include "cpu/kernels/numbers.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// result -= left * right. No extent is 0, and the result overlaps neither operand.
template <typename Number>
struct BlockUpdate {
  Index rows, depth, columns;
  Oriented<Number> left, right;
  Matrix<Number> result;
  /// Then elements below the result's diagonal may or may not be updated.
  bool is_upper = false;
  /// With both, result = left * right.
  bool adds = false, starts_at_zero = false;
};

/// The bits do not depend on the threads.
template <typename Number>
void update_block(const BlockUpdate<Number>& update, Threads& threads);

/// Runs `task(index, helpers)` for each index. A task gets helpers only if there are too few tasks
/// to keep all the threads busy.
template <typename Task>
void share_threads(Threads& threads, Index tasks, const Task& task) {
  Threads none;
  Threads& helpers = tasks < threads.count() ? threads : none;
  parallel_for(threads, tasks, [&](Index index) { task(index, helpers); });
}

}  // namespace systole::detail::kernels
