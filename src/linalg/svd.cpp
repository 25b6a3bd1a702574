// One-sided Jacobi on the r of a pivoted QR (Drmac and Veselic). The rows of that r are near
// orthogonal but for their lengths, which are kept apart, so that no square leaves the range of
// floats.
#include "linalg/svd.hpp"

#include <cmath>

#include "array/trace.hpp"
#include "linalg/householder.hpp"
#include "linalg/jacobi.hpp"
#include "systole/sorting.hpp"

namespace systole {
namespace {

using namespace detail;
using linalg::Svd;

/// The matrix is turns^H diag(weights) rows.
struct Turned {
  /// [stack..., n, 1], and powers of two.
  Array weights;
  Array rows, turns;
  SYSTOLE_FIELDS(weights, rows, turns)
};

/// For a matrix whose largest entry is near 1, the weight of a row that counts as zero. With a
/// lesser one, the sines between that row and the others would underflow. A TPU's f64 has no room
/// to keep all the digits of the least sines, and they need only a few.
FloatLimit least_weight(DType dtype) {
  const FloatLimits limits = limits_of(dtype);
  const FloatLimit least = limits.smallest_normal / (limits.eps * limits.eps);
  return {least.ieee, std::min(least.paired, 0x1p-64)};
}

/// What rounding may leave in the cosine of two rows.
FloatLimit noise(const Array& rows) {
  return (std::sqrt(static_cast<double>(rows.shape(-1))) + 2) * limits_of(rows.dtype()).eps;
}

Array squared_lengths(const Array& rows) { return sum(abs_squared(rows), -1, true); }

Array coupled(const Turned& state) {
  const Array lengths = sqrt(squared_lengths(state.rows));
  const Array products = matmul(state.rows, adjoint(state.rows));
  return ~on_diagonal(products) &
         (abs(products) > noise(state.rows) * lengths * matrix_transpose(lengths));
}

Turned rotate(const Round& round, const Array& is_active, const Turned& state) {
  const auto& [weights, rows, turns] = state;
  const Array partners = round.across(rows);
  const Array own = squared_lengths(rows);
  const Array other = round.across(own);
  const Array ratio = round.across(weights) / weights;
  const Array product = sum(rows * conj(partners), -1, true);
  const Array matters = is_active & (abs(product) > sqrt(own) * sqrt(other) * (noise(rows) / 4));
  // The pair's matrix of inner products, divided by both weights.
  const Rotation rotation(round, other * ratio - own / ratio, choose(matters, product, 0));
  Rotation weighted = rotation;
  weighted.sine *= ratio;
  // A row that has shrunk hands the loss on to its weight, before its square can underflow.
  const Array growth = choose(is_active & (own < 0x1p-16), 0x1p8, ones_like(own));
  return {maximum(weights / growth, least_weight(own.dtype())), weighted(rows, partners) * growth,
          rotation(turns, round.across(turns))};
}

/// For a matrix that is not wide: s, and then u and vh if they are wanted.
Arrays define_svd(const Array& a, bool with_vectors) {
  const std::int64_t n = a.shape(-1);
  const Array scale = power_of_two(max(rough_abs(a), {-2, -1}, true));
  const auto [reflections, places] = triangularize_with_pivots(a * (1 / scale));
  const Array r = reflections.r();

  // A row of zeros has no direction, so it is given one.
  const FloatLimit least = least_weight(a.dtype());
  const Array sizes = max(rough_abs(r), -1, true);
  const Array weights = choose(sizes < 2 * least, least, power_of_two(sizes));
  const Array rows = choose(weights > least, r * (1 / weights), on_diagonal(r));
  const auto [last, failed] =
      sweep(n, coupled, rotate, Turned{weights, rows, identities(a, n, with_vectors ? n : 0)});

  const Array lengths = sqrt(squared_lengths(last.rows));
  const Array values = choose(last.weights > least, lengths * last.weights, 0);
  const Array order = argsort(-squeeze(values, -1));
  const auto sorted = [&](const Array& x) { return unless_failed(take_rows(x, order), failed, a); };
  const Array s = squeeze(sorted(values) * scale, -1);
  if (!with_vectors) return {s};
  return {s, reflections.times(resized(adjoint(sorted(last.turns)), a.shape(-2), n)),
          matrix_transpose(take_rows(matrix_transpose(sorted(last.rows / lengths)), places))};
}

Svd decompose(const Array& a, bool with_vectors) {
  const Arrays results = fuse("svd", ir::Layer::svd,
                              [&](const Arrays& v) { return define_svd(v[0], with_vectors); }, {a});
  return with_vectors ? Svd{results[1], results[0], results[2]} : Svd{a, results[0], a};
}

/// u^H da v = (u^H du) s + ds - s (v^H dv), where both brackets are skew-Hermitian. Its Hermitian
/// part gives their sum, and the rest their difference.
Svd svd_tangent(const Array& a, const Svd& result, const Array& da) {
  const auto& [u, s, vh] = result;
  const Array moved = matmul(da, adjoint(vh));
  const Array change = matmul(adjoint(u), moved);
  const Array across = expand_dims(s, -2);
  const Array down = expand_dims(s, -1);
  const Array together = (change + adjoint(change)) * (reciprocal_off_diagonal(across - down) / 2);
  const Array inverse_sums =
      ir::is_complex(a.dtype()) ? 1 / (across + down) : reciprocal_off_diagonal(across + down);
  const Array apart = (change - adjoint(change)) * (inverse_sums / 2);
  Array du = matmul(u, together + apart);
  if (a.shape(-2) > a.shape(-1)) du += (moved - matmul(u, change)) / across;
  return {du, real(linalg::diagonal(change)), matmul(apart - together, vh)};
}

/// Orthonormal columns, and as many more as make a square.
Array completed(const Array& columns) {
  const std::int64_t m = columns.shape(-2);
  const std::int64_t k = columns.shape(-1);
  if (k == m) return columns;
  return concat({columns, slice_in_dim(linalg::qr(columns, linalg::QrMode::complete).q, k, m, -1)},
                -1);
}

}  // namespace

Svd detail::thin_svd(const Array& a, bool with_vectors) {
  if (a.shape(-2) < a.shape(-1)) {
    const auto [u, s, vh] = thin_svd(adjoint(a), with_vectors);
    return {adjoint(vh), s, adjoint(u)};
  }
  if (a.size() == 0) return {a, real(linalg::diagonal(a)), resized(a, a.shape(-1), a.shape(-1))};
  const bool needs_vectors = with_vectors || trace_options().derivatives > 0;
  return systole::custom_jvp([&](const Array& x) { return decompose(x, needs_vectors); },
                             svd_tangent)(a);
}

Svd linalg::svd(const Array& a, bool full_matrices) {
  require_matrices("svd", a);
  const auto f = [&](const Array& x) -> Svd {
    auto [u, s, vh] = thin_svd(x);
    Array v = adjoint(vh);
    if (x.size() > 0) {
      const Array phases = standard_phases(v);
      u *= phases;
      v *= phases;
    }
    return {full_matrices ? completed(u) : u, s, adjoint(full_matrices ? completed(v) : v)};
  };
  return routine("svd", f, a);
}

Array linalg::svdvals(const Array& a) {
  require_matrices("svdvals", a);
  return routine("svdvals", [](const Array& x) { return thin_svd(x, false).s; }, a);
}

}  // namespace systole
