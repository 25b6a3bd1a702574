#include <cmath>
#include <limits>

#include "array/trace.hpp"
#include "compile/backend.hpp"
#include "linalg/svd.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The greatest of some sizes for a positive order, and the least for a negative one.
Array extreme(const Array& sizes, const Axes& axes, bool keepdims, double order) {
  if (sizes.size() == 0) return sum(sizes, axes, keepdims) + (order > 0 ? 0 : kInfinity);
  return order > 0 ? max(sizes, axes, keepdims) : min(sizes, axes, keepdims);
}

/// A small whole power is a few products.
Array raised(const Array& x, double power) {
  if (power == 2) return square(x);
  return power == 3 || power == 4 ? pow(x, static_cast<int>(power)) : pow(x, power);
}

// The next four keep the axes.

Array scaled_length(const Array& x, const Axes& axes) {
  const Array unit = power_of_two(extreme(rough_abs(x), axes, true, 2));
  const Array total = ir::is_complex(x.dtype()) ? square(real(x) / unit) + square(imag(x) / unit)
                                                : square(x / unit);
  return unit * sqrt(sum(total, axes, true));
}

/// Finding the scale takes several times as long as the sum. So where a branch is cheap, it is done
/// only if some square may have left the range of floats, in any member of a batch.
Array euclidean_length(const Array& x, const Axes& axes) {
  constexpr std::int64_t kFewestTerms = 8;
  const std::int64_t terms = ir::Type{f32, ir::at(x.shape(), resolve_axes("norm", axes, x))}.size();
  if (terms < kFewestTerms || x.size() == 0 || !traced_backend().is_bound_by_cache)
    return scaled_length(x, axes);
  const Array total = sum(abs_squared(x), axes, true);
  const FloatLimits limits = limits_of(total.dtype());
  const Array is_spoilt =
      isinf(total) | (total < static_cast<double>(terms) * limits.smallest_normal / limits.eps);
  const Array is_any = apply("norm", {astype(any(is_spoilt), i32)}, [](const ir::Values& v) {
    return ir::unary(ir::Op::batch_max, v[0]);
  });
  return systole::cond(
      is_any > 0, [&] { return choose(is_spoilt, scaled_length(x, axes), sqrt(total)); },
      [&] { return sqrt(total); });
}

Array power_norm(const Array& x, const Axes& axes, double order) {
  if (order == 2) return euclidean_length(x, axes);
  const Array size = extreme(abs(x), axes, true, order);
  const Array scaled = size * pow(sum(raised(abs(x) / size, order), axes, true), 1 / order);
  return choose((size == 0) | isinf(size), size, scaled);
}

Array power_norm_tangent(const Array& x, const Array& length, const Array& dx, const Axes& axes,
                         double order) {
  const Array share = x / length;
  Array slope = share;
  if (order != 2) {
    const Array at_zero = order < 2 ? kink(x) : zeros_like(x);
    slope = choose(x == 0, at_zero, sign(share) * raised(abs(share), order - 1));
  }
  return sum(real(conj(choose(length == 0, kink(x), slope)) * dx), axes, true);
}

Array of_vectors(std::string_view name, const Array& vectors, const Axes& axes, bool keepdims,
                 double order) {
  const ir::Dims reduced = resolve_axes(name, axes, vectors);
  if (std::isnan(order)) fail("{}: the order must be a number or infinite, got NaN", name);
  const auto f = [&](const Array& x) {
    if (order == 0) return astype(count_nonzero(x, axes, keepdims), ir::real_of(x.dtype()));
    if (order == 1) return sum(abs(x), axes, keepdims);
    if (std::isinf(order)) return extreme(abs(x), axes, keepdims, order);
    const Array length =
        systole::custom_jvp([&](const Array& y) { return power_norm(y, axes, order); },
                            [&](const Array& y, const Array& result, const Array& dy) {
                              return power_norm_tangent(y, result, dy, axes, order);
                            })(x);
    return keepdims ? length
                    : reshape(length, ir::at(x.shape(), ir::other_axes(x.shape().size(), reduced)));
  };
  return routine(name, f, vectors);
}

Array of_matrices(std::string_view name, const Array& matrices, const Order& order) {
  const std::optional<double>& number = order.number();
  if (!number && (order.name().empty() || order.name() == "fro"))
    return of_vectors(name, matrices, {-2, -1}, false, 2);
  const double p = number.value_or(0);
  if (order.name() != "nuc" && std::abs(p) != 1 && std::abs(p) != 2 && !std::isinf(p)) {
    fail(
        R"({}: the order of a matrix norm must be "fro", "nuc", 1, 2, infinity or the negative of one of those numbers, got {})",
        name, number ? fmt::format("{}", p) : '"' + order.name() + '"');
  }
  const auto f = [&](const Array& a) {
    if (number && std::abs(p) != 2)
      return extreme(sum(abs(a), std::isinf(p) ? -1 : -2), -1, false, p);
    // The abs gives a value of zero a slope of zero.
    const Array s = abs(thin_svd(a, false).s);
    return number ? extreme(s, -1, false, p) : sum(s, -1);
  };
  return routine(name, f, matrices);
}

}  // namespace

Array vector_norm(const Array& x, double order, const Axes& axes, bool keepdims) {
  return of_vectors("vector_norm", x, axes, keepdims, order);
}

Array matrix_norm(const Array& a, const Order& order, bool keepdims) {
  require_matrices("matrix_norm", a);
  return reshape(of_matrices("matrix_norm", a, order), stack_shape(a, Shape(keepdims ? 2 : 0, 1)));
}

Array norm(const Array& x, const Order& order, const Axes& axes, bool keepdims) {
  const ir::Dims reduced = resolve_axes("norm", axes, x);
  const bool is_plain = !order.number() && order.name().empty();
  if (is_plain && !axes.list()) return of_vectors("norm", x, axes, keepdims, 2);
  if (reduced.size() == 1) {
    if (!order.name().empty())
      fail(R"(norm: the order of a vector norm must be a number, got "{}")", order.name());
    return of_vectors("norm", x, axes, keepdims, order.number().value_or(2));
  }
  if (reduced.size() != 2)
    fail("norm: needs one axis or two, got {} of {}; name them, or use vector_norm", reduced.size(),
         type_of(x));
  const ir::Dims last = ir::join(ir::other_axes(x.shape().size(), reduced), reduced);
  const Array result = of_matrices("norm", permute_dims(x, {last.begin(), last.end()}), order);
  Shape kept = x.shape();
  for (const std::int64_t axis : reduced) kept[axis] = 1;
  return keepdims ? reshape(result, kept) : result;
}

Array cond(const Array& a, const Order& order) {
  require_matrices("cond", a);
  if (shorter_side(a) == 0) fail("cond: needs matrices that are not empty, got {}", type_of(a));
  const double p = order.number().value_or(order.name().empty() ? 2 : 0);
  if (std::abs(p) != 2 && a.shape(-2) != a.shape(-1))
    fail("cond: needs square matrices unless the order is 2 or -2, got {}", type_of(a));
  const auto ratio = [&](const Array& x) {
    if (std::abs(p) != 2) return of_matrices("cond", x, order) * of_matrices("cond", inv(x), order);
    const Array s = thin_svd(x, false).s;
    return extreme(s, -1, false, p) / extreme(s, -1, false, -p);
  };
  const auto f = [&](const Array& x) {
    const Array result = ratio(x);
    return choose(isnan(result) & !any(isnan(x), {-2, -1}), kInfinity, result);
  };
  return routine("cond", f, a);
}

}  // namespace systole::linalg
