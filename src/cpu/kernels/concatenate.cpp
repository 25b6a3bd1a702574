#include "cpu/kernels/concatenate.hpp"

namespace systole::detail::kernels {

// The tasks share the result's bytes, since there may be only one row.
void concatenate(std::span<const ByteColumns> parts, Index rows, Matrix<char> result,
                 Threads& threads) {
  const Index size = rows * result.stride;
  const Index tasks = fine_task_count(threads, size, divide_up(size, kLineOf<char>));
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(size, task, tasks, kLineOf<char>);
    for (Index row = own.begin / result.stride, at = row * result.stride; at < own.end; ++row) {
      for (const auto& [first, width] : parts) {
        const Index begin = std::max(at, own.begin), end = std::min(at + width, own.end);
        if (begin < end)
          std::copy_n(first.row(row) + (begin - at), end - begin, result.data + begin);
        at += width;
      }
    }
  });
}

}  // namespace systole::detail::kernels
