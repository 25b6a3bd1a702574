#include "cpu/kernels/transpose_all.hpp"

#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {

template <typename Float>
void transpose_all(const Transposition& sizes, const Float* x, Float* result, Threads& threads) {
  // A square's rows and columns both stay in the first cache.
  constexpr Index kSide = 4 * kLineOf<Float>;
  const Index rows = sizes.rows, columns = sizes.columns;
  const Index down = divide_up(rows, kSide), across = divide_up(columns, kSide);
  const Index squares = sizes.batch * across * down;
  const Index tasks =
      fine_task_count(threads, kCostOfReading * sizes.batch * rows * columns, squares);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(squares, task, tasks);
    for (Index i = own.begin; i < own.end; ++i) {
      const Index start = i / (across * down) * rows * columns;
      const Index row = i % down * kSide, column = i / down % across * kSide;
      transpose(InputOf<Float>{x + start, columns}.from(row, column), std::min(kSide, rows - row),
                std::min(kSide, columns - column),
                Matrix<Float>{result + start, rows}.from(column, row));
    }
  });
}
template void transpose_all(const Transposition&, const std::uint16_t*, std::uint16_t*, Threads&);
template void transpose_all(const Transposition&, const float*, float*, Threads&);
template void transpose_all(const Transposition&, const double*, double*, Threads&);

}  // namespace systole::detail::kernels
