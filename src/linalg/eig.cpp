// Eigenvalues of general matrices. Only a kernel computes them.
#include "array/trace.hpp"
#include "linalg/jacobi.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

/// Without `with_vectors`, only the values are of use.
Eig decompose_general(const char* name, const Array& a, bool with_vectors) {
  // There is no definition, so this gives only the results' types.
  const auto stand_in = [&](const Arrays& v) {
    const Array vectors =
        full(v[0].shape(), std::numeric_limits<double>::quiet_NaN(), ir::complex_of(v[0].dtype()));
    return with_vectors ? Arrays{diagonal(vectors), vectors} : Arrays{diagonal(vectors)};
  };
  const auto results = by_kernel(name, ir::Layer::eig, stand_in, {a});
  if (!results) {
    fail(
        "{}: runs only as a kernel on the CPU, so not on a GPU or a TPU, in a portable "
        "module, or with tuned_kernels = false; set SYSTOLE_PLATFORM=cpu, or use eigh for a "
        "Hermitian matrix",
        name);
  }
  return {results->front(), results->back()};
}

/// v^-1 da v is the diagonal dvalues plus the commutator of v^-1 dv with the values. That leaves
/// each vector free to change in length and phase.
Eig eig_tangent(const Array& /*a*/, const Eig& result, const Array& da) {
  const auto& [values, v] = result;
  const Array inverse = inv(v);
  const Array moved = matmul(da, v);
  const Array gaps = expand_dims(values, -2) - expand_dims(values, -1);
  return {sum(matrix_transpose(inverse) * moved, -2),
          matmul(v, matmul(inverse, moved) * reciprocal_off_diagonal(gaps))};
}

Eig differentiable_general(const char* name, const Array& a, bool with_vectors) {
  if (a.size() == 0) {
    const Array none = astype(a, ir::complex_of(a.dtype()));
    return {diagonal(none), none};
  }
  const bool needs_vectors = with_vectors || trace_options().derivatives > 0;
  return systole::custom_jvp(
      [&](const Array& x) { return decompose_general(name, x, needs_vectors); }, eig_tangent)(a);
}

}  // namespace

Eig eig(const Array& a) {
  require_square("eig", a);
  const auto f = [](const Array& x) -> Eig {
    const auto [values, v] = differentiable_general("eig", x, true);
    if (v.size() == 0) return {values, v};
    // The lengths are 1 already, but the derivative must keep them so.
    return {values, v * (standard_phases(v) / sqrt(sum(abs_squared(v), -2, true)))};
  };
  return routine("eig", f, a);
}

Array eigvals(const Array& a) {
  require_square("eigvals", a);
  return routine(
      "eigvals",
      [](const Array& x) { return differentiable_general("eigvals", x, false).eigenvalues; }, a);
}

}  // namespace systole::linalg
