#include "systole/reduction.hpp"

#include <cmath>
#include <limits>

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"
#include "systole/sorting.hpp"

namespace systole {
namespace {

using namespace detail;
using ir::Op;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The axes that a call reduces.
struct Reduction {
  Reduction(std::string_view operation, const Array& x, const Axes& chosen, bool keepdims)
      : name(operation),
        axes(resolve_axes(operation, chosen, x)),
        others(ir::other_axes(x.shape().size(), axes)),
        shape(x.shape()) {
    std::sort(axes.begin(), axes.end());
    for (const std::int64_t axis : axes) count *= std::exchange(shape[axis], 1);
    if (!keepdims) shape = ir::at(shape, others);
  }

  Array operator()(Op op, const Array& x) const {
    return apply(name, {x}, [&](const ir::Values& v) {
      return ir::reshape(ir::reduce(op, v[0], axes), shape);
    });
  }

  /// With the axes merged into one, in front.
  Array as_rows(const Array& x) const {
    return apply(name, {x}, [&](const ir::Values& v) {
      return ir::reshape(ir::transpose(v[0], ir::join(axes, others)),
                         ir::join(Shape{count}, shape));
    });
  }

  std::string_view name;
  ir::Dims axes, others;
  /// The result's.
  Shape shape;
  /// How many elements go into each result.
  std::int64_t count = 1;
};

Array widened(const Array& x) { return astype(x, accumulator(ir::float_of(x.dtype()))); }

Array extremum(std::string_view name, Op op, const Array& x, const Axes& axes, bool keepdims) {
  require_real(name, x.dtype());
  const Reduction reduce(name, x, axes, keepdims);
  if (reduce.count == 0) fail("{}: an empty axis of {} has no extreme value", name, type_of(x));
  return reduce(op, x);
}

Array extremum_of_numbers(std::string_view name, Op op, const Array& x, const Axes& axes,
                          bool keepdims) {
  if (!ir::is_float(x.dtype())) return extremum(name, op, x, axes, keepdims);
  const Array loser = op == Op::reduce_max ? lowest(x.dtype()) : highest(x.dtype());
  const Array best = extremum(name, op, where(isnan(x), loser, x), axes, keepdims);
  return choose(all(isnan(x), axes, keepdims), kNaN, best);
}

Array position_of_extremum(std::string_view name, Op op, const Array& x, std::optional<int> axis,
                           bool keepdims) {
  if (!axis) {
    return reshape(position_of_extremum(name, op, ravel(x), 0, false),
                   Shape(keepdims ? x.ndim() : 0, 1));
  }
  const Array wins = (x == extremum(name, op, x, *axis, true)) | isnan(x);
  const std::int64_t extent = x.shape(*axis);
  Shape column(x.shape().size(), 1);
  column[resolve_axis(name, *axis, x)] = extent;
  return min(choose(wins, reshape(arange(extent), column), extent), *axis, keepdims);
}

/// In the dtype of the sums.
Array variance(std::string_view name, const Array& x, const Axes& axes, bool keepdims,
               double correction) {
  const Reduction reduce(name, x, axes, keepdims);
  const Array wide = widened(x);
  const Array squares = abs_squared(wide - mean(wide, axes, true));
  return reduce(Op::reduce_sum, squares) /
         std::max(static_cast<double>(reduce.count) - correction, 0.0);
}

Array interpolated(std::string_view name, const Array& x, double q, const Axes& axes,
                   bool keepdims) {
  const DType dtype = ir::float_of(require_real(name, x.dtype()));
  const Reduction reduce(name, x, axes, keepdims);
  if (reduce.count == 0) return full(reduce.shape, kNaN, dtype);
  const Array sorted = sort(reduce.as_rows(widened(x)), 0);
  const double position = q * static_cast<double>(reduce.count - 1);
  const auto below = static_cast<std::int64_t>(position);
  const double share = position - std::floor(position);
  const Array between =
      share == 0 ? sorted[below] : (1 - share) * sorted[below] + share * sorted[below + 1];
  return astype(choose(isnan(sorted[-1]), kNaN, between), dtype);
}

}  // namespace

Array sum(const Array& x, const Axes& axes, bool keepdims) {
  return astype(Reduction("sum", x, axes, keepdims)(Op::reduce_sum, as_terms(x)), total_dtype(x));
}

// Half is multiplied by half, so that every derivative is right also at zeros.
Array prod(const Array& x, const Axes& axes, bool keepdims) {
  const Reduction reduce("prod", x, axes, keepdims);
  if (reduce.count == 0) return ones(reduce.shape, total_dtype(x));
  // The last axes are merged where they are, which saves a transposition.
  const bool are_last = reduce.others == ir::sequence(0, reduce.others.size());
  const std::int64_t axis = are_last ? std::ssize(reduce.others) : 0;
  const Array terms =
      are_last ? reshape(as_terms(x), ir::join(ir::take(x.shape(), axis), Shape{reduce.count}))
               : reduce.as_rows(as_terms(x));
  const Array product = apply("prod", {terms}, [&](const ir::Values& v) {
    ir::Value rows = v[0];
    for (std::int64_t size = reduce.count; size > 1; size -= size / 2) {
      const std::int64_t half = size / 2;
      const ir::Value first = ir::slice_axis(rows, axis, 0, half);
      const ir::Value pairs = first * ir::slice_axis(rows, axis, half, 2 * half);
      rows = size % 2 == 0
                 ? pairs
                 : ir::concatenate({pairs, ir::slice_axis(rows, axis, size - 1, size)}, axis);
    }
    return ir::reshape(rows, reduce.shape);
  });
  return astype(product, total_dtype(x));
}

Array max(const Array& x, const Axes& axes, bool keepdims) {
  return extremum("max", Op::reduce_max, x, axes, keepdims);
}
Array min(const Array& x, const Axes& axes, bool keepdims) {
  return extremum("min", Op::reduce_min, x, axes, keepdims);
}
Array all(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("all", x, axes, keepdims)(Op::reduce_min, astype(x, boolean));
}
Array any(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("any", x, axes, keepdims)(Op::reduce_max, astype(x, boolean));
}
Array count_nonzero(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("count_nonzero", x, axes, keepdims)(Op::reduce_sum,
                                                       as_terms(astype(x, boolean)));
}

Array logsumexp(const Array& x, const Axes& axes, bool keepdims) {
  const Array wide = widened(x);
  const Array greatest =
      Reduction("logsumexp", x, axes, true)(Op::reduce_max, stop_gradient(real(wide)));
  const Array shift = choose(isfinite(greatest), greatest, 0);
  const Array rest = log(sum(exp(wide - shift), axes, keepdims));
  return astype(rest + reshape(shift, rest.shape()), ir::float_of(x.dtype()));
}

Array allclose(const Operand& x, const Operand& y, double rtol, double atol) {
  return all(isclose(x, y, rtol, atol));
}

Array argmax(const Array& x, std::optional<int> axis, bool keepdims) {
  return position_of_extremum("argmax", Op::reduce_max, x, axis, keepdims);
}

Array argmin(const Array& x, std::optional<int> axis, bool keepdims) {
  return position_of_extremum("argmin", Op::reduce_min, x, axis, keepdims);
}

Array mean(const Array& x, const Axes& axes, bool keepdims) {
  const Reduction reduce("mean", x, axes, keepdims);
  return astype(reduce(Op::reduce_sum, widened(x)) / reduce.count, ir::float_of(x.dtype()));
}

Array var(const Array& x, const Axes& axes, bool keepdims, double correction) {
  return astype(variance("var", x, axes, keepdims, correction),
                ir::real_of(ir::float_of(x.dtype())));
}

Array median(const Array& x, const Axes& axes, bool keepdims) {
  return interpolated("median", x, 0.5, axes, keepdims);
}

Array quantile(const Array& x, double q, const Axes& axes, bool keepdims) {
  if (!(q >= 0 && q <= 1)) fail("quantile: q must be from 0 to 1, got {}", q);
  return interpolated("quantile", x, q, axes, keepdims);
}

Array nansum(const Array& x, const Axes& axes, bool keepdims) {
  resolve_axes("nansum", axes, x);
  return sum(where(isnan(x), false, x), axes, keepdims);
}

Array nanmean(const Array& x, const Axes& axes, bool keepdims) {
  resolve_axes("nanmean", axes, x);
  return astype(nansum(widened(x), axes, keepdims) / sum(!isnan(x), axes, keepdims),
                ir::float_of(x.dtype()));
}

Array nanmax(const Array& x, const Axes& axes, bool keepdims) {
  return extremum_of_numbers("nanmax", Op::reduce_max, x, axes, keepdims);
}
Array nanmin(const Array& x, const Axes& axes, bool keepdims) {
  return extremum_of_numbers("nanmin", Op::reduce_min, x, axes, keepdims);
}

}  // namespace systole
