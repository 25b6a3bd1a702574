// What the files of this folder share. Reading order: this file, cholesky.cpp, lu.cpp, solve.cpp,
// qr.cpp, jacobi.hpp, then eigh.cpp, svd.cpp and eig.cpp.
//
// A factorisation is a loop over arrays of one shape, in which masks pick the part that is being
// worked on. So the program is plain StableHLO, and its size does not depend on the matrix's. No
// such loop is ever differentiated: each has a `custom_jvp` rule in terms of its own results.
// Inside that rule's function, `fuse` lets a kernel stand in for the loop.
#pragma once

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/float_limits.hpp"
#include "array/fuse.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/custom.hpp"
#include "systole/indexing.hpp"
#include "systole/linalg.hpp"
#include "systole/reduction.hpp"

namespace systole::detail {

void require_matrices(std::string_view name, const Array& a);
void require_square(std::string_view name, const Array& a);

Arrays run_routine(std::string_view name, const Flat& arguments, FlatFunction f);

/// `f(args...)` as one operation called `name`, a string literal. The arguments get a common dtype
/// of f32 or wider, and if that had to be widened from 16 bits, the results are narrowed again.
template <class F, class... Args>
auto routine(std::string_view name, const F& f, const Args&... args) {
  const FlatCall call(f, args...);
  return call.result(run_routine(name, call.arguments(), call));
}

/// The axes of the stack, followed by `last`.
inline Shape stack_shape(const Array& a, const Shape& last = {}) {
  return ir::join(ir::take(a.shape(), a.shape().size() - 2), last);
}
inline std::int64_t shorter_side(const Array& a) { return std::min(a.shape(-2), a.shape(-1)); }

/// Each broadcasts against `a`.
inline Array row_numbers(const Array& a) { return expand_dims(arange(a.shape(-2)), -1); }
inline Array column_numbers(const Array& a) { return arange(a.shape(-1)); }
inline Array on_diagonal(const Array& a) { return row_numbers(a) == column_numbers(a); }

/// An identity matrix of this size for each of `a`.
inline Array identities(const Array& a, std::int64_t rows, std::int64_t columns) {
  return broadcast_to(eye(rows, columns, 0, a.dtype()), stack_shape(a, {rows, columns}));
}

inline Array adjoint(const Array& a) { return conj(matrix_transpose(a)); }

/// The Hermitian matrix that has this triangle of `a`.
Array hermitian(const Array& a, bool upper);

/// The first rows and columns, with zeros where `a` has too few.
Array resized(const Array& a, std::int64_t rows, std::int64_t columns);

/// `size` entries of axis -1 or -2 from `start` on, and `a` with those replaced.
Array window(const Array& a, int axis, const Array& start, std::int64_t size);
Array with_window(const Array& a, int axis, const Array& start, const Array& entries);

/// Of each matrix, the rows that its own vector names. They must be in range. The stacks broadcast.
Array take_rows(const Array& a, const Array& rows);

/// The solution of a x = b, for matrices of one dtype whose stacks broadcast.
Array substitute(const Array& a, const Array& b, const ir::Triangle& triangle);
/// The same for x a = b.
Array substitute_right(const Array& a, const Array& b, ir::Triangle triangle);

/// |real| + |imag|, which is cheaper than |x|.
Array rough_abs(const Array& x);

/// A power of two near `size`, by which numbers can be divided without rounding. It and its
/// reciprocal are normal, and it is 1 for 0.
Array power_of_two(const Array& size);

/// Columns in groups of equal width, of which the last may stick out. Each is factorised column by
/// column, and the rest of the work is matrix products.
struct Panels {
  explicit Panels(std::int64_t columns)
      : count((columns + kWidest - 1) / kWidest),
        width(count == 0 ? 0 : (columns + count - 1) / count) {}

  /// `body(first column, carry)` for each panel.
  template <class Body, class Carry>
  Carry fold(const Body& body, const Carry& init) const {
    if (count <= 1) return count == 0 ? init : body(array(0), init);
    return systole::fori_loop(
        0, count, [&](const Array& i, const Carry& carry) { return body(i * width, carry); }, init);
  }

  /// An extent that has room for all of them.
  std::int64_t room(std::int64_t extent) const { return std::max(extent, count * width); }

  static constexpr std::int64_t kWidest = 32;
  std::int64_t count, width;
};

}  // namespace systole::detail
