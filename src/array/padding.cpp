#include "systole/padding.hpp"

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/places.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"

namespace systole {
namespace {

using namespace detail;

ir::Padding widths_for(const Array& x, const Padding& padding) {
  if (padding.is_same())
    fail("pad: Padding::same() needs a window, so it is only for convolution and pooling");
  return resolve_padding("pad", padding, x.shape().size());
}

/// The entries that stand at these positions outside an axis.
Array sources(const Array& positions, std::int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return clip(positions, 0, extent - 1);
  if (mode == PadMode::wrap) return positions % extent;
  const std::int64_t period = mode == PadMode::reflect ? 2 * extent - 2 : 2 * extent;
  const Array phase = positions % period;
  return minimum(phase, (mode == PadMode::reflect ? period : period - 1) - phase);
}

}  // namespace

Array pad(const Array& x, const Padding& padding, const Operand& value) {
  const ir::Padding widths = widths_for(x, padding);
  const Array fill = astype(as_array("pad", value, x.dtype()), x.dtype());
  if (fill.ndim() != 0) fail("pad: the value must be a scalar, got {}", type_of(fill));
  if (x.ndim() == 0) return x;
  const auto& literal = Access::cell(fill)->literal;
  const bool with_zeros = literal && literal->find_first_not_of('\0') == std::string::npos;
  return apply("pad", {x, fill}, [&](const ir::Values& v) {
    const ir::Value padded = ir::pad(v[0], widths);
    if (with_zeros) return padded;
    const ir::Value inside = ir::pad(ir::full(*v[0].builder, {boolean, x.shape()}, 1), widths);
    return ir::select(inside, padded, ir::broadcast(v[1], padded.shape(), {}));
  });
}

Array pad(const Array& x, const Padding& padding, PadMode mode) {
  const ir::Padding widths = widths_for(x, padding);
  Array out = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (widths.low[axis] + widths.high[axis] == 0) continue;
    const std::int64_t extent = x.shape(axis);
    if (extent == 0)
      fail("pad: axis {} of {} is empty, and has nothing to repeat", axis, type_of(x));
    const auto border = [&](std::int64_t start, std::int64_t stop) {
      return take_clamped(out, sources(arange(start, stop, 1, i64), extent, mode), axis);
    };
    out = concat({border(-widths.low[axis], 0), out, border(extent, extent + widths.high[axis])},
                 axis);
  }
  return out;
}

}  // namespace systole
