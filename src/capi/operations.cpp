// The operations that have signatures of their own.
#include <cmath>

#include "array/arguments.hpp"
#include "capi/handles.hpp"
#include "systole/creation.hpp"
#include "systole/elementwise.hpp"
#include "systole/indexing.hpp"
#include "systole/linalg.hpp"
#include "systole/nn.hpp"

using namespace systole::detail::capi;
namespace sy = systole;

namespace {

std::vector<sy::Operand> starts_of(systole_array* const* starts, size_t rank) {
  const std::vector<sy::Array> arrays = get(starts, rank, "starts");
  return {arrays.begin(), arrays.end()};
}

sy::Array slice_axis(const sy::Array& x, int axis, const sy::Slice& part) {
  std::vector<sy::Index> indices(sy::detail::resolve_axis("slice", axis, x), sy::slice());
  indices.emplace_back(part);
  return x[indices];
}

/// Whole numbers are counted as integers, since not every device is good at f64.
sy::Array range_of(double start, double stop, double step, sy::DType dtype) {
  const auto is_whole = [](double x) { return x == std::trunc(x) && std::abs(x) <= 0x1p53; };
  if (!is_whole(start) || !is_whole(stop) || !is_whole(step))
    return sy::arange(start, stop, step, dtype);
  return sy::arange(std::llround(start), std::llround(stop), std::llround(step), dtype);
}

}  // namespace

systole_status systole_scalar(systole_array** out, systole_dtype dtype, double value) {
  return make(__func__, out, [&] { return sy::full({}, value, dtype_from_c(dtype)); });
}

systole_status systole_full(systole_array** out, systole_dtype dtype, const int64_t* shape,
                            size_t rank, double value) {
  return make(__func__, out,
              [&] { return sy::full(list_of(shape, rank, "shape"), value, dtype_from_c(dtype)); });
}

systole_status systole_arange(systole_array** out, systole_dtype dtype, double start, double stop,
                              double step) {
  return make(__func__, out, [&] { return range_of(start, stop, step, dtype_from_c(dtype)); });
}

systole_status systole_linspace(systole_array** out, systole_dtype dtype, double start, double stop,
                                int64_t count) {
  return make(__func__, out, [&] { return sy::linspace(start, stop, count, dtype_from_c(dtype)); });
}

systole_status systole_eye(systole_array** out, systole_dtype dtype, int64_t size) {
  return make(__func__, out, [&] { return sy::eye(size, dtype_from_c(dtype)); });
}

systole_status systole_astype(systole_array** out, const systole_array* x, systole_dtype dtype) {
  return make(__func__, out, [&] { return sy::astype(get(x, "x"), dtype_from_c(dtype)); });
}

systole_status systole_where(systole_array** out, const systole_array* condition,
                             const systole_array* x, const systole_array* y) {
  return make(__func__, out,
              [&] { return sy::where(get(condition, "condition"), get(x, "x"), get(y, "y")); });
}

systole_status systole_clip(systole_array** out, const systole_array* x, const systole_array* low,
                            const systole_array* high) {
  return make(__func__, out,
              [&] { return sy::clip(get(x, "x"), get(low, "low"), get(high, "high")); });
}

systole_status systole_einsum(systole_array** out, const char* subscripts,
                              systole_array* const* arrays, size_t count) {
  return make(__func__, out, [&] {
    return sy::einsum(required(subscripts, "subscripts"), get(arrays, count, "arrays"));
  });
}

systole_status systole_reshape(systole_array** out, const systole_array* x, const int64_t* shape,
                               size_t rank) {
  return make(__func__, out,
              [&] { return sy::reshape(get(x, "x"), list_of(shape, rank, "shape")); });
}

systole_status systole_broadcast_to(systole_array** out, const systole_array* x,
                                    const int64_t* shape, size_t rank) {
  return make(__func__, out,
              [&] { return sy::broadcast_to(get(x, "x"), list_of(shape, rank, "shape")); });
}

systole_status systole_permute_dims(systole_array** out, const systole_array* x,
                                    const int32_t* axes, size_t count) {
  return make(__func__, out,
              [&] { return sy::permute_dims(get(x, "x"), list_of(axes, count, "axes")); });
}

systole_status systole_concat(systole_array** out, systole_array* const* arrays, size_t count,
                              int32_t axis) {
  return make(__func__, out, [&] { return sy::concat(get(arrays, count, "arrays"), axis); });
}

systole_status systole_stack(systole_array** out, systole_array* const* arrays, size_t count,
                             int32_t axis) {
  return make(__func__, out, [&] { return sy::stack(get(arrays, count, "arrays"), axis); });
}

systole_status systole_split(systole_array** parts, size_t count, const systole_array* x,
                             int32_t axis) {
  return make_many(__func__, parts, count,
                   [&] { return sy::split(get(x, "x"), static_cast<int64_t>(count), axis); });
}

systole_status systole_slice(systole_array** out, const systole_array* x, int32_t axis,
                             int64_t start, int64_t stop, int64_t step) {
  return make(__func__, out, [&] { return slice_axis(get(x, "x"), axis, {start, stop, step}); });
}

systole_status systole_take(systole_array** out, const systole_array* x,
                            const systole_array* indices, int32_t axis) {
  return make(__func__, out, [&] { return sy::take(get(x, "x"), get(indices, "indices"), axis); });
}

systole_status systole_take_along_axis(systole_array** out, const systole_array* x,
                                       const systole_array* indices, int32_t axis) {
  return make(__func__, out,
              [&] { return sy::take_along_axis(get(x, "x"), get(indices, "indices"), axis); });
}

systole_status systole_dynamic_slice(systole_array** out, const systole_array* x,
                                     systole_array* const* starts, const int64_t* sizes,
                                     size_t rank) {
  return make(__func__, out, [&] {
    return sy::dynamic_slice(get(x, "x"), starts_of(starts, rank), list_of(sizes, rank, "sizes"));
  });
}

systole_status systole_dynamic_update_slice(systole_array** out, const systole_array* x,
                                            const systole_array* block,
                                            systole_array* const* starts, size_t rank) {
  return make(__func__, out, [&] {
    return sy::dynamic_update_slice(get(x, "x"), get(block, "block"), starts_of(starts, rank));
  });
}

systole_status systole_nn_one_hot(systole_array** out, const systole_array* labels, int64_t classes,
                                  systole_dtype dtype) {
  return make(__func__, out,
              [&] { return sy::nn::one_hot(get(labels, "labels"), classes, dtype_from_c(dtype)); });
}

systole_status systole_nn_cross_entropy(systole_array** out, const systole_array* logits,
                                        const systole_array* labels) {
  return make(__func__, out,
              [&] { return sy::nn::cross_entropy(get(logits, "logits"), get(labels, "labels")); });
}
