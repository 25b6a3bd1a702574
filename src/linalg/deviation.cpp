// `std` of systole/reduction.hpp. It is a norm, and like the others has its own derivative rule.
#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "systole/custom.hpp"
#include "systole/manipulation.hpp"
#include "systole/reduction.hpp"

namespace systole {

Array std(const Array& x, const Axes& axes, bool keepdims, double correction) {
  using namespace detail;
  const ir::Dims reduced = resolve_axes("std", axes, x);
  const auto count = static_cast<double>(ir::Type{f32, ir::at(x.shape(), reduced)}.size());
  const auto root = [&](const Array& y) { return sqrt(var(y, axes, true, correction)); };
  // Equal elements are a kink, where the derivative is 0.
  const auto tangent = [&](const Array& y, const Array& result, const Array& dy) {
    const Array offset = y - mean(y, axes, true);
    const Array slope = choose(result == 0, kink(offset), offset / result);
    return sum(real(conj(slope) * (dy - mean(dy, axes, true))), axes, true) /
           std::max(count - correction, 0.0);
  };
  const DType dtype = ir::float_of(x.dtype());
  const Array kept = systole::custom_jvp(root, tangent)(astype(x, accumulator(dtype)));
  const Shape rest = ir::at(x.shape(), ir::other_axes(x.shape().size(), reduced));
  return astype(keepdims ? kept : reshape(kept, rest), ir::real_of(dtype));
}

}  // namespace systole
