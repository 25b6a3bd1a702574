// Two-sided Jacobi.
#include "array/places.hpp"
#include "array/trace.hpp"
#include "linalg/jacobi.hpp"
#include "systole/sorting.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

/// The matrix is turns^H (diag(diagonal) + rest) turns.
struct Similar {
  /// [stack..., n, 1], and real.
  Array diagonal;
  Array rest, turns;
  SYSTOLE_FIELDS(diagonal, rest, turns)
};

/// The test is against the pair's own diagonal, so that small eigenvalues keep their digits.
Array matters(const Array& coupling, const Array& first, const Array& second) {
  const FloatLimits limits = limits_of(first.dtype());
  return rough_abs(coupling) >
         maximum(sqrt(abs(first)) * sqrt(abs(second)) * limits.eps, 2 * limits.smallest_normal);
}

Similar rotate(const Round& round, const Array& is_active, const Similar& state) {
  const auto& [own, rest, turns] = state;
  const Array other = round.across(own);
  const Array partners = expand_dims(round.partners(), -1);
  const Array entry = take_clamped_along(rest, broadcast_to(partners, own.shape()), -1);
  const Rotation rotation(round, other - own,
                          choose(is_active & matters(entry, own, other), entry, 0));
  const auto turn = [&](const Array& x) { return rotation(x, round.across(x)); };
  const Array is_settled = on_diagonal(rest) | (column_numbers(rest) == partners);
  return {own - real(rotation.tangent * conj(entry)),
          choose(is_settled, 0, turn(adjoint(turn(rest)))), turn(turns)};
}

/// The values, and the vectors if they are wanted.
Arrays define_eigh(const Array& a, bool with_vectors) {
  const std::int64_t n = a.shape(-1);
  // Nothing is squared, so a large matrix is scaled down only as far as its norm needs.
  const Array size = power_of_two(max(rough_abs(a), {-2, -1}, true));
  const Array scale = minimum(size, maximum(size * 0x1p-64, 1));
  const Array scaled = a * (1 / scale);
  const auto coupled = [](const Similar& state) {
    return matters(state.rest, state.diagonal, matrix_transpose(state.diagonal));
  };
  const auto [last, failed] =
      sweep(n, coupled, rotate,
            Similar{expand_dims(real(diagonal(scaled)), -1), choose(on_diagonal(a), 0, scaled),
                    identities(a, n, with_vectors ? n : 0)});
  const Array order = argsort(squeeze(last.diagonal, -1));
  const auto sorted = [&](const Array& x) { return unless_failed(take_rows(x, order), failed, a); };
  Arrays results{squeeze(sorted(last.diagonal) * scale, -1)};
  if (with_vectors) results.push_back(adjoint(sorted(last.turns)));
  return results;
}

/// Without `with_vectors`, only the values are of use.
Eigh decompose(const Array& a, bool with_vectors) {
  const Arrays results =
      fuse("eigh", ir::Layer::eigh,
           [&](const Arrays& v) { return define_eigh(v[0], with_vectors); }, {a});
  return {results[0], with_vectors ? results[1] : a};
}

Eigh eigh_tangent(const Array& /*a*/, const Eigh& result, const Array& da) {
  const auto& [values, v] = result;
  const Array change = matmul(adjoint(v), matmul(da, v));
  const Array gaps = expand_dims(values, -2) - expand_dims(values, -1);
  return {real(diagonal(change)), matmul(v, change * reciprocal_off_diagonal(gaps))};
}

Eigh differentiable(const Array& a, bool with_vectors) {
  if (a.size() == 0) return {real(diagonal(a)), a};
  const bool needs_vectors = with_vectors || trace_options().derivatives > 0;
  return systole::custom_jvp([&](const Array& x) { return decompose(x, needs_vectors); },
                             eigh_tangent)(a);
}

}  // namespace

Eigh eigh(const Array& a, bool upper) {
  require_square("eigh", a);
  const auto f = [&](const Array& x) -> Eigh {
    const auto [values, v] = differentiable(hermitian(x, upper), true);
    return {values, v.size() == 0 ? v : v * standard_phases(v)};
  };
  return routine("eigh", f, a);
}

Array eigvalsh(const Array& a, bool upper) {
  require_square("eigvalsh", a);
  return routine(
      "eigvalsh",
      [&](const Array& x) { return differentiable(hermitian(x, upper), false).eigenvalues; }, a);
}

}  // namespace systole::linalg
