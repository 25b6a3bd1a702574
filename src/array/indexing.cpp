// Reading at indices.
#include "systole/indexing.hpp"

#include <limits>
#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/places.hpp"
#include "array/trace.hpp"
#include "primitives/watcher.hpp"
#include "systole/creation.hpp"
#include "systole/manipulation.hpp"

namespace systole {
namespace {

using namespace detail;

/// In a trace it is no error yet, since the code may lie in a loop or a branch that never runs.
void require_entries(std::string_view operation, const Array& x, std::int64_t axis) {
  if (x.shape()[axis] == 0 && !is_tracing())
    fail("{}: axis {} of {} is empty, and has nothing to take", operation, axis, type_of(x));
}

/// `values` that were read from `x`, with a mark wherever the index was not `valid`. Bools and
/// bytes have no value to spare for that, so the program throws.
Array mark_strays(std::string_view operation, const Array& x, const Array& values,
                  const Array& valid) {
  const DType dtype = x.dtype();
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  if (ir::is_complex(dtype)) return choose(valid, values, std::complex(kNaN, kNaN));
  if (ir::is_float(dtype)) return choose(valid, values, kNaN);
  if (itemsize(dtype) > 1 || trace_options().blocks_of != nullptr)
    return choose(valid, values, ir::is_signed(dtype) ? lowest(dtype) : highest(dtype));
  const std::string message =
      fmt::format("{}: an index is out of range for {}", operation, type_of(x));
  apply_operation(operation, {ir::Op::check, ir::thrower({message})}, {astype(!valid, i32)});
  return values;
}

Array read_clamped(std::string_view operation, Array x, Places places) {
  const ir::Type result{x.dtype(), places.result_shape()};
  ir::check_shape(operation, result.shape);
  if (result.size() == 0) return zeros(result.shape, result.dtype);
  for (int axis = 0; axis < x.ndim(); ++axis) require_entries(operation, x, axis);
  if (x.size() == 0) return zeros(result.shape, result.dtype);

  // Outside jit the starts are arguments, so that a loop over them compiles once.
  const bool fixed = !places.has_arrays() && (is_tracing() || places.has_steps() || x.ndim() == 0);
  if (fixed || places.has_steps()) x = places.narrow(x);
  if (fixed)
    return apply(operation, {x}, [&](const ir::Values& v) { return places.to_result(v[0]); });
  return apply(operation, {x, places.starts(x)}, [&](const ir::Values& v) {
    return places.to_result(
        ir::gather(v[0], v[1], {.sizes = ir::take(places.counts(), v[1].shape().back())}));
  });
}

Array read_places(std::string_view operation, const Array& x, const Indices& indices) {
  const Places places(operation, x, indices);
  Array values = read_clamped(operation, x, places);
  if (!places.may_stray || values.size() == 0) return values;
  const Shape around = ir::join(Shape(places.before_batch, 1), places.batch,
                                Shape(places.rest.size() - places.before_batch, 1));
  return mark_strays(operation, x, values, reshape(places.in_range(x), around));
}

Indices along_axis(std::int64_t axis, Index index) {
  std::vector<Index> list(axis, slice());
  list.push_back(std::move(index));
  return list;
}

/// The start of a block, as `gather` wants it.
Array block_start(std::string_view operation, const Array& x, const std::vector<Operand>& starts,
                  const Shape& sizes) {
  if (starts.size() != x.shape().size() || sizes.size() != x.shape().size()) {
    fail("{}: needs a start and a size for each axis of {}, got {} starts and shape {}", operation,
         type_of(x), starts.size(), ir::to_string(sizes));
  }
  Arrays clamped_starts;
  for (std::size_t axis = 0; axis < starts.size(); ++axis) {
    const std::int64_t extent = x.shape()[axis];
    if (sizes[axis] < 0 || sizes[axis] > extent) {
      fail("{}: a block of shape {} does not fit in {}", operation, ir::to_string(sizes),
           type_of(x));
    }
    const DType dtype = common_dtype({starts[axis]});
    const Array start = as_array(operation, starts[axis], dtype == i32 ? i64 : dtype);
    require_integers(operation, "the starts", start);
    if (start.ndim() != 0)
      fail("{}: each start must be a scalar, got {}; use vmap for many", operation, type_of(start));
    clamped_starts.push_back(clamped(start, extent, extent - sizes[axis], index_dtype(x)));
  }
  return starts.empty() ? zeros({0}, i32) : stack(clamped_starts);
}

}  // namespace

Array Array::operator[](std::int64_t index) const {
  return read_places("operator[]", *this, index);
}
Array Array::operator[](const Array& indices) const {
  return read_places("operator[]", *this, indices);
}
Array Array::operator[](const Indices& indices) const {
  return read_places("operator[]", *this, indices);
}
At Array::at(const Indices& indices) const { return {*this, indices}; }

Array slice_in_dim(const Array& x, std::int64_t start, std::int64_t stop, int axis) {
  return read_places("slice_in_dim", x,
                     along_axis(resolve_axis("slice_in_dim", axis, x), slice(start, stop)));
}

Array take(const Array& x, const Array& indices, std::optional<int> axis) {
  if (!axis) return take(reshape(x, {x.size()}), indices, 0);
  require_integers("take", "the indices", indices);
  return read_places("take", x, along_axis(resolve_axis("take", *axis, x), indices));
}

Array dynamic_slice(const Array& x, const std::vector<Operand>& starts, const Shape& sizes) {
  return apply("dynamic_slice", {x, block_start("dynamic_slice", x, starts, sizes)},
               [&](const ir::Values& v) { return ir::gather(v[0], v[1], {.sizes = sizes}); });
}

Array dynamic_update_slice(const Array& x, const Array& block, const std::vector<Operand>& starts) {
  if (kind(block.dtype()) > kind(x.dtype())) {
    fail("dynamic_update_slice: {} cannot hold {}; convert one with astype", type_of(x),
         type_of(block));
  }
  return apply(
      "dynamic_update_slice",
      {x, block_start("dynamic_update_slice", x, starts, block.shape()), astype(block, x.dtype())},
      [&](const ir::Values& v) { return ir::scatter(v[0], v[1], v[2], {.sizes = block.shape()}); });
}

Array take_along_axis(const Array& x, const Array& indices, int axis) {
  Array values = take_clamped_along(x, indices, axis);
  if (values.size() == 0) return values;
  return mark_strays("take_along_axis", x, values, is_within(indices, x.shape(axis)));
}

Array detail::take_clamped(const Array& x, const Array& indices, int axis) {
  return read_clamped("take", x,
                      Places("take", x, along_axis(resolve_axis("take", axis, x), indices)));
}

Array detail::take_clamped_along(const Array& x, const Array& indices, int axis) {
  const std::int64_t along = resolve_axis("take_along_axis", axis, x);
  require_integers("take_along_axis", "the indices", indices);
  const ir::Dims others = ir::other_axes(x.shape().size(), {along});
  const auto batch = indices.ndim() == x.ndim()
                         ? joint_shape(ir::at(x.shape(), others), ir::at(indices.shape(), others))
                         : std::nullopt;
  if (!batch) {
    fail(
        "take_along_axis: apart from axis {}, the array and the indices must have the same axes, "
        "got {} and {}",
        along, type_of(x), type_of(indices));
  }
  const auto last = static_cast<std::int64_t>(others.size());
  const std::int64_t extent = x.shape()[along];
  const Shape shape = ir::join(*batch, Shape{indices.shape()[along]});
  if (!ir::contains(shape, 0)) require_entries("take_along_axis", x, along);
  if (ir::contains(shape, 0) || extent == 0) return moveaxis(zeros(shape, x.dtype()), -1, axis);
  const Shape table_shape = ir::join(*batch, Shape{extent});
  return apply(
      "take_along_axis", {x, expand_dims(clamped(indices, extent, extent - 1, index_dtype(x)), -1)},
      [&](const ir::Values& v) {
        const ir::Value table = ir::broadcast_to(ir::move_axis(v[0], along, last), table_shape);
        const ir::Value places =
            ir::broadcast_to(ir::move_axis(v[1], along, last), ir::join(shape, Shape{1}));
        return ir::move_axis(ir::reshape(ir::gather(table, places, {others.size(), {1}}), shape),
                             last, along);
      });
}

}  // namespace systole
