#include "systole/manipulation.hpp"

#include "array/apply.hpp"
#include "array/arguments.hpp"
#include "array/places.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "systole/elementwise.hpp"
#include "systole/indexing.hpp"

namespace systole {

using namespace detail;

Array reshape(const Array& x, const Shape& shape) {
  Shape resolved = shape;
  const auto unknown = std::find(resolved.begin(), resolved.end(), -1);
  if (std::count(shape.begin(), shape.end(), -1) > 1) {
    fail("reshape: only one extent can be -1, got {}", ir::to_string(shape));
  }
  if (unknown != resolved.end()) *unknown = 1;
  ir::check_shape("reshape", resolved);
  const std::int64_t known = ir::Type{f32, resolved}.size();
  if (unknown == resolved.end() ? known != x.size() : known == 0 || x.size() % known != 0) {
    fail("reshape: the {} elements of {} do not make shape {}", x.size(), type_of(x),
         ir::to_string(shape));
  }
  if (unknown != resolved.end()) *unknown = x.size() / known;
  return apply("reshape", {x}, [&](const ir::Values& v) { return ir::reshape(v[0], resolved); });
}

Array ravel(const Array& x) { return reshape(x, {x.size()}); }

Array permute_dims(const Array& x, const std::vector<int>& axes) {
  const ir::Dims permutation = resolve_axes("permute_dims", axes, x);
  if (permutation.size() != x.shape().size()) {
    fail("permute_dims: needs every axis of {} once, got {}", type_of(x),
         ir::to_string(permutation));
  }
  return apply("permute_dims", {x},
               [&](const ir::Values& v) { return ir::transpose(v[0], permutation); });
}

Array transpose(const Array& x) {
  const ir::Dims axes = ir::sequence(0, x.shape().size());
  return apply("transpose", {x}, [&](const ir::Values& v) {
    return ir::transpose(v[0], {axes.rbegin(), axes.rend()});
  });
}

Array swapaxes(const Array& x, int first, int second) {
  ir::Dims axes = ir::sequence(0, x.shape().size());
  std::swap(axes[resolve_axis("swapaxes", first, x)], axes[resolve_axis("swapaxes", second, x)]);
  return apply("swapaxes", {x}, [&](const ir::Values& v) { return ir::transpose(v[0], axes); });
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2) fail("matrix_transpose: needs at least two axes, got {}", type_of(x));
  return moveaxis(x, -1, -2);
}

Array moveaxis(const Array& x, int source, int destination) {
  const std::int64_t from = resolve_axis("moveaxis", source, x);
  const std::int64_t to = resolve_axis("moveaxis", destination, x);
  return apply("moveaxis", {x}, [&](const ir::Values& v) { return ir::move_axis(v[0], from, to); });
}

Array expand_dims(const Array& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + resolve_axis("expand_dims", axis, x, 1), 1);
  return reshape(x, shape);
}

Array squeeze(const Array& x, const Axes& axes) {
  ir::Dims removed = resolve_axes("squeeze", axes, x);
  const auto is_long = [&](std::int64_t axis) { return x.shape()[axis] != 1; };
  if (axes.list() && std::any_of(removed.begin(), removed.end(), is_long)) {
    fail("squeeze: axes {} of {} must have extent 1", ir::to_string(removed), type_of(x));
  }
  std::erase_if(removed, is_long);
  return reshape(x, ir::at(x.shape(), ir::other_axes(x.shape().size(), removed)));
}

Array broadcast_to(const Array& x, const Shape& shape) {
  ir::check_shape("broadcast_to", shape);
  if (joint_shape(x.shape(), shape) != shape) {
    fail("broadcast_to: {} does not broadcast to {}", type_of(x), ir::to_string(shape));
  }
  return apply("broadcast_to", {x},
               [&](const ir::Values& v) { return ir::broadcast_to(v[0], shape); });
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  const Shape shape = common_shape("broadcast_arrays", arrays);
  return ir::map(arrays, [&](const Array& x) { return broadcast_to(x, shape); });
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes) {
    ir::check_shape("broadcast_shapes", shape);
    const auto wider = joint_shape(all, shape);
    if (!wider)
      fail("broadcast_shapes: {} does not broadcast against {}", ir::to_string(shape),
           ir::to_string(all));
    all = *wider;
  }
  return all;
}

Array flip(const Array& x, const Axes& axes) {
  const ir::Dims resolved = resolve_axes("flip", axes, x);
  return apply("flip", {x}, [&](const ir::Values& v) { return ir::reverse(v[0], resolved); });
}

Array concat(const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) fail("concat: needs at least one array");
  const Array& first = arrays[0];
  const std::int64_t along = resolve_axis("concat", axis, first);
  const ir::Dims others = ir::other_axes(first.shape().size(), {along});
  for (const Array& array : arrays) {
    if (array.ndim() != first.ndim() ||
        ir::at(array.shape(), others) != ir::at(first.shape(), others)) {
      fail("concat: shapes may differ only along axis {}, got {} and {}", along, type_of(first),
           type_of(array));
    }
  }
  const DType dtype = common_dtype({arrays.begin(), arrays.end()});
  // XLA is slow to compile a long list, and equal groups share one program.
  constexpr std::size_t kLongestList = 64;
  if (arrays.size() > kLongestList && !is_tracing()) {
    Arrays groups, group;
    for (const Array& array : arrays) {
      group.push_back(astype(array, dtype));
      if (group.size() == kLongestList || &array == &arrays.back())
        groups.push_back(concat(std::exchange(group, {}), axis));
    }
    return concat(groups, axis);
  }
  return apply("concat", arrays, [&](const ir::Values& v) {
    return ir::concatenate(ir::map(v, [&](ir::Value part) { return ir::convert(part, dtype); }),
                           along);
  });
}

Array stack(const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) fail("stack: needs at least one array");
  resolve_axis("stack", axis, arrays[0], 1);
  return concat(ir::map(arrays,
                        [&](const Array& array) {
                          if (array.shape() != arrays[0].shape()) {
                            fail("stack: shapes must be equal, got {} and {}", type_of(arrays[0]),
                                 type_of(array));
                          }
                          return expand_dims(array, axis);
                        }),
                axis);
}

std::vector<Array> split(const Array& x, std::int64_t sections, int axis) {
  const std::int64_t extent = x.shape()[resolve_axis("split", axis, x)];
  if (sections <= 0 || extent % sections != 0) {
    fail("split: axis {} of {} does not divide into {} equal parts", axis, type_of(x), sections);
  }
  const std::int64_t size = extent / sections;
  return ir::map(ir::sequence(0, sections),
                 [&](std::int64_t i) { return slice_in_dim(x, i * size, (i + 1) * size, axis); });
}

std::vector<Array> split_at(const Array& x, const std::vector<std::int64_t>& positions, int axis) {
  const std::int64_t extent = x.shape()[resolve_axis("split_at", axis, x)];
  std::int64_t start = 0;
  return ir::map(ir::join(positions, Shape{extent}), [&](std::int64_t stop) {
    return slice_in_dim(x, std::exchange(start, stop), stop, axis);
  });
}

std::vector<Array> unstack(const Array& x, int axis) {
  return ir::map(ir::sequence(0, x.shape()[resolve_axis("unstack", axis, x)]),
                 [&](std::int64_t i) { return squeeze(slice_in_dim(x, i, i + 1, axis), axis); });
}

Array tile(const Array& x, const Shape& counts) {
  const std::size_t rank = std::max(counts.size(), x.shape().size());
  const auto aligned = [&](const Shape& shape) {
    return ir::join(Shape(rank - shape.size(), 1), shape);
  };
  const Shape times = aligned(counts);
  const Shape extents = aligned(x.shape());
  Shape once;
  Shape many;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    once.insert(once.end(), {1, extents[axis]});
    many.insert(many.end(), {times[axis], extents[axis]});
  }
  ir::check_shape("tile", many);
  return reshape(broadcast_to(reshape(x, once), many),
                 ir::map(ir::sequence(0, rank),
                         [&](std::int64_t axis) { return times[axis] * extents[axis]; }));
}

Array roll(const Array& x, const Operand& shift, std::optional<int> axis) {
  if (!axis) return reshape(roll(ravel(x), shift, 0), x.shape());
  const std::int64_t along = resolve_axis("roll", *axis, x);
  const DType dtype = common_dtype({shift});
  const Array amount = as_array("roll", shift, dtype == i32 ? i64 : dtype);
  require_integers("roll", "the shift", amount);
  if (amount.ndim() != 0)
    fail("roll: the shift must be a scalar, got {}; use vmap for many", type_of(amount));
  const std::int64_t extent = x.shape()[along];
  if (extent == 0) return x;
  if (Access::array(shift) == nullptr) {
    const std::int64_t cut = (extent - amount.item<std::int64_t>() % extent) % extent;
    return concat({slice_in_dim(x, cut, extent, *axis), slice_in_dim(x, 0, cut, *axis)}, *axis);
  }
  std::vector<Operand> starts(x.shape().size(), 0);
  starts[along] = extent - astype(amount, amount.dtype() == u64 ? u64 : i64) % extent;
  return dynamic_slice(concat({x, x}, *axis), starts, x.shape());
}

Array repeat(const Array& x, const Operand& counts, std::optional<int> axis) {
  if (!axis) return repeat(ravel(x), counts, 0);
  const std::int64_t along = resolve_axis("repeat", *axis, x);
  const Array given = as_array("repeat", counts, common_dtype({counts}));
  require_integers("repeat", "the counts", given);
  if (given.size() != 1 && given.shape() != Shape{x.shape()[along]}) {
    fail("repeat: needs one count, or one for each entry of axis {} of {}, got {}", along,
         type_of(x), type_of(given));
  }
  require_concrete("repeat", flatten(given));
  const Shape times = given.to_vector<std::int64_t>();
  for (const std::int64_t count : times) {
    if (count < 0 || count > INT32_MAX)
      fail("repeat: a count must be from 0 to 2^31 - 1, got {}", count);
  }
  if (times.size() != 1) {
    ir::Dims sources;
    for (std::int64_t i = 0; i < std::ssize(times); ++i) sources.insert(sources.end(), times[i], i);
    return take_clamped(x, array(sources), *axis);
  }
  Shape many = x.shape();
  many.insert(many.begin() + along + 1, times[0]);
  ir::check_shape("repeat", many);
  Shape shape = x.shape();
  shape[along] *= times[0];
  return reshape(broadcast_to(expand_dims(x, static_cast<int>(along) + 1), many), shape);
}

}  // namespace systole
