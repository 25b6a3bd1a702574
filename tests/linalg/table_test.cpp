// A complex row covers the real formulas too, but for their few branches on the dtype.
#include "linalg/measures.hpp"
#include "support/function_table.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

constexpr const char* kNoMatrix = "needs a matrix or a stack of them";

/// Well conditioned, with values well apart, and with rows that pivoting moves.
Array strong(const Array& a) {
  if (a.ndim() < 2) return a;
  return a + flip(eye(a.shape(-2), a.shape(-1)), 0) * (2 + arange(a.shape(-1)));
}

Array definite(const Array& a) { return a.ndim() < 2 ? a : a + 3 * eye(a.shape(-1)); }

/// Of rank 2 at most.
Array deficient(const Array& a) {
  return a.ndim() < 2 ? a : matmul(strong(a), adjoint(concat({strong(a), square(a)}, -2)));
}

// clang-format off
SYSTOLE_FUNCTION_TABLE(Linalg, {
  {"kron", [](V v) { return kron(v[0], v[1]); }, {{{2, 3}}, {{2}}}},
  {"outer", [](V v) { return outer(v[0], v[1]); }, {{{2}}, {{3}}}, nullptr, "outer: needs two vectors"},
  {"cross", [](V v) { return cross(v[0], v[1]); }, {{{2, 3}}, {{3}}},
   "cross: needs 3 entries along axis -1", "cross: axis -1 is out of range for f64[]"},
  {"diagonals", [](V v) { return Arrays{diagonal(v[0], -1), trace(v[0], 1)}; }, {{{2, 3, 4}}}, nullptr, kNoMatrix},
  {"solve_triangular", [](V v) { return solve_triangular(definite(v[0]), v[1], {.transpose = true}); },
   {{{3, 3}}, {{3, 2}}}, nullptr, kNoMatrix},
  {"cholesky", [](V v) { const Array l = cholesky(definite(v[0])); return Arrays{l, cho_solve(l, v[0])}; },
   {{{3, 3}, c128}}, nullptr, kNoMatrix},
  // The CPU has kernels for these sizes.
  {"larger_cholesky", [](V v) { return cho_solve(cholesky(definite(v[0] / 3), true), v[1], true); },
   {{{9, 9}}, {{9}}}, nullptr, kNoMatrix},
  {"larger_solve_and_eigvalsh", [](V v) { return std::pair(solve(strong(v[0]), v[0]), eigvalsh(v[0])); },
   {{{9, 9}}}, nullptr, kNoMatrix},
  {"solve", [](V v) { return solve(strong(v[0]), v[1]); }, {{{3, 3}}, {{3}}}, nullptr, kNoMatrix},
  {"inverse_and_determinant", [](V v) { const Array a = strong(v[0]); return std::tuple(matrix_power(a, -2), det(a), slogdet(a)); },
   {{{3, 3}, c128}}, nullptr, kNoMatrix},
  {"tall_lu", [](V v) { return lu(strong(v[0])); }, {{{3, 2}}}, nullptr, kNoMatrix},
  {"wide_lu_and_qr", [](V v) { return std::pair(lu(strong(v[0])), qr(strong(v[0]))); }, {{{2, 3}}}, nullptr, kNoMatrix},
  {"complete_qr", [](V v) { return qr(strong(v[0]), QrMode::complete); }, {{{4, 2}, c128}}, nullptr, kNoMatrix},
  {"eigh", [](V v) { return eigh(strong(v[0])); }, {{{3, 3}, c128}}, nullptr, kNoMatrix},
  {"svd", [](V v) { return svd(strong(v[0]), false); }, {{{2, 3}, c128}}, nullptr, kNoMatrix},
  {"lstsq", [](V v) {
     const Array a = deficient(v[0]);
     const Lstsq fit = lstsq(a, sin(a), 1e-9);
     // The last singular value is zero, where it has a kink.
     return Arrays{fit.solution, fit.residuals, fit.rank, slice_in_dim(fit.singular_values, 0, 2)};
   }, {{{3, 2}}}, nullptr, kNoMatrix},
  {"lu_solve", [](V v) { return lu_solve(lu(strong(v[0])), v[0]); }, {{{2, 2}}}, nullptr, kNoMatrix},
  {"eigvalsh", [](V v) { return eigvalsh(strong(v[0])); }, {{{2, 2}}}, nullptr, kNoMatrix},
  {"singular_values", [](V v) { const Array a = strong(v[0]); return Arrays{svdvals(a), matrix_rank(a), matrix_norm(a, "nuc")}; },
   {{{3, 2}}}, nullptr, kNoMatrix},
  {"cond", [](V v) { return linalg::cond(strong(v[0])); }, {{{2, 2}}}, "cond", kNoMatrix},
  {"pinv", [](V v) { return pinv(strong(v[0])); }, {{{3, 2}}}, nullptr, kNoMatrix},
  {"full_svd", [](V v) { return svd(strong(v[0])); }, {{{3, 2}}}, nullptr, kNoMatrix},
  {"norms", [](V v) {
     return Arrays{norm(v[0]), vector_norm(v[0], 3, 0, true), vector_norm(v[0], -1), matrix_norm(v[0], 1)};
   }, {{{2, 3}, c128}}, nullptr, "vector_norm: axis 0 is out of range for c128[]"},
});
// clang-format on

}  // namespace
}  // namespace systole::testing
