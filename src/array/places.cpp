#include "array/places.hpp"

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/structure.hpp"
#include "systole/creation.hpp"
#include "systole/manipulation.hpp"
#include "systole/sorting.hpp"

namespace systole::detail {
namespace {

Range range_of(std::string_view operation, const Slice& part, std::int64_t extent) {
  if (part.step == 0) fail("{}: the step of a slice cannot be 0", operation);
  const bool reversed = part.step < 0;
  const std::int64_t step = std::abs(std::clamp(part.step, -extent - 1, extent + 1));
  // Going down, the ends lie one lower.
  const std::int64_t low = reversed ? -1 : 0;
  const auto bound = [&](std::optional<std::int64_t> given, bool at_top) {
    if (!given) return at_top ? extent + low : low;
    return std::clamp(*given < 0 ? *given + extent : *given, low, extent + low);
  };
  const std::int64_t start = bound(part.start, reversed);
  const std::int64_t stop = bound(part.stop, !reversed);
  const std::int64_t distance = reversed ? start - stop : stop - start;
  if (distance <= 0) return {.count = 0};
  const std::int64_t count = (distance + step - 1) / step;
  return {reversed ? start - (count - 1) * step : start, count, count > 1 ? step : 1, reversed};
}

/// How many axes an index uses up.
std::size_t width(const Index& index) {
  if (const auto* array = std::get_if<Array>(&Access::entry(index))) {
    return array->dtype() == boolean ? array->shape().size() : 1;
  }
  return std::holds_alternative<std::int64_t>(Access::entry(index)) ||
         std::holds_alternative<Slice>(Access::entry(index));
}

Arrays index_arrays(std::string_view operation, const Array& index, const Array& x,
                    std::size_t axis) {
  if (index.dtype() != boolean) {
    require_integers(operation, "the indices", index);
    return {index};
  }
  if (index.ndim() == 0 || index.shape() != ir::take(ir::drop(x.shape(), axis), index.ndim())) {
    fail("{}: a mask must have the shape of the axes that it covers, got {} at axis {} of {}",
         operation, type_of(index), axis, type_of(x));
  }
  if (const auto& origin = Access::cell(index)->origin) {
    fail(
        "{}: the mask ({}) is being traced by {}, so the result's shape is unknown; use where, or "
        "nonzero with a size",
        operation, type_of(index), origin->transform);
  }
  return nonzero(index);
}

/// In a dtype that holds the extent too, and counted from the start.
Array from_start(const Array& indices, std::int64_t extent) {
  Array wide = indices;
  if (itemsize(wide.dtype()) < 4) wide = astype(wide, i32);
  if (itemsize(wide.dtype()) == 4 && !std::in_range<std::int32_t>(extent)) wide = astype(wide, i64);
  return ir::is_signed(wide.dtype()) ? choose(wide < 0, wide + extent, wide) : wide;
}

/// [batch..., rest...] to the result's order.
ir::Dims result_order(const Places& places) {
  const std::size_t rank = places.batch.size();
  return ir::join(
      ir::sequence(rank, places.before_batch), ir::sequence(0, rank),
      ir::sequence(rank + places.before_batch, places.rest.size() - places.before_batch));
}

ir::Dims reversed_axes(const Places& places) {
  return ir::pick(ir::sequence(places.batch.size(), places.ranges.size()),
                  ir::map(places.ranges, [](const Range& range) { return range.reversed; }));
}

}  // namespace

DType index_dtype(const Array& x) { return std::in_range<std::int32_t>(x.size()) ? i32 : i64; }

Array clamped(const Array& indices, std::int64_t extent, std::int64_t last, DType dtype) {
  return astype(clip(from_start(indices, extent), 0, last), dtype);
}

Array is_within(const Array& indices, std::int64_t extent) {
  const Array index = from_start(indices, extent);
  return (index >= 0) & (index < extent);
}

Places::Places(std::string_view operation, const Array& x, const Indices& indices) {
  std::vector<Index> list = Access::list(indices);
  std::size_t used = 0;
  std::size_t ellipses = 0;
  for (const Index& index : list) {
    used += width(index);
    ellipses += std::holds_alternative<Ellipsis>(Access::entry(index)) ? 1 : 0;
  }
  if (used > x.shape().size())
    fail("{}: the indices cover {} axes, which is too many for {}", operation, used, type_of(x));
  if (ellipses > 1) fail("{}: there can be only one ellipsis", operation);
  if (ellipses == 0) list.emplace_back(ellipsis);

  // The batch stands where the index arrays and integers do, or in front if they are apart.
  std::vector<std::size_t> pointed;
  Arrays arrays;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const auto& entry = Access::entry(list[i]);
    const std::size_t axis = ranges.size();
    if (std::holds_alternative<NewAxis>(entry)) {
      rest.push_back(1);
    } else if (std::holds_alternative<Ellipsis>(entry)) {
      for (const std::int64_t extent :
           ir::take(ir::drop(x.shape(), axis), x.shape().size() - used)) {
        ranges.push_back({.count = extent});
        rest.push_back(extent);
      }
    } else if (const auto* part = std::get_if<Slice>(&entry)) {
      rest.push_back(ranges.emplace_back(range_of(operation, *part, x.shape()[axis])).count);
    } else if (const auto* position = std::get_if<std::int64_t>(&entry)) {
      const std::int64_t extent = x.shape()[axis];
      if (*position < -extent || *position >= extent) {
        fail("{}: index {} is out of range for axis {} of {}", operation, *position, axis,
             type_of(x));
      }
      ranges.push_back({.first = *position < 0 ? *position + extent : *position});
      pointed.push_back(i);
    } else {
      for (const Array& index : index_arrays(operation, std::get<Array>(entry), x, axis)) {
        ranges.push_back({.index = arrays.emplace_back(index)});
      }
      may_stray = may_stray || std::get<Array>(entry).dtype() != boolean;
      pointed.push_back(i);
    }
    if (pointed.size() == 1 && pointed[0] == i) before_batch = rest.size();
  }
  if (!pointed.empty() && pointed.back() - pointed.front() >= pointed.size()) before_batch = 0;
  batch = common_shape(operation, arrays);
}

bool Places::has_arrays() const {
  return std::any_of(ranges.begin(), ranges.end(),
                     [](const Range& range) { return range.index.has_value(); });
}

bool Places::has_steps() const {
  return std::any_of(ranges.begin(), ranges.end(),
                     [](const Range& range) { return range.step > 1; });
}

Shape Places::counts() const {
  return ir::map(ranges, [](const Range& range) { return range.count; });
}

Shape Places::result_shape() const { return ir::at(ir::join(batch, rest), result_order(*this)); }

Array Places::narrow(const Array& x) {
  ir::Slice bounds;
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    Range& range = ranges[axis];
    bounds.stop.push_back(range.index ? x.shape()[axis] : range.stop());
    bounds.start.push_back(std::exchange(range.first, 0));
    bounds.step.push_back(std::exchange(range.step, 1));
  }
  return apply("operator[]", {x}, [&](const ir::Values& v) { return ir::slice(v[0], bounds); });
}

Array Places::starts(const Array& x) const {
  std::size_t k = ranges.size();
  while (k > 1 && !ranges[k - 1].index && ranges[k - 1].count == x.shape()[k - 1]) --k;
  Arrays columns;
  for (std::size_t axis = 0; axis < k; ++axis) {
    const Range& range = ranges[axis];
    const std::int64_t extent = x.shape()[axis];
    columns.push_back(range.index ? clamped(*range.index, extent, extent - 1, index_dtype(x))
                                  : as_array("operator[]", range.first, index_dtype(x)));
  }
  return apply("operator[]", columns, [&](const ir::Values& v) {
    const auto as_column = [&](ir::Value start) {
      return ir::reshape(ir::broadcast_to(start, batch), ir::join(batch, Shape{1}));
    };
    return ir::concatenate(ir::map(v, as_column), std::ssize(batch));
  });
}

Array Places::in_range(const Array& x) const {
  Array all = ones(batch, boolean);
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    if (const auto& given = ranges[axis].index) all &= is_within(*given, x.shape()[axis]);
  }
  return all;
}

ir::Value Places::to_result(ir::Value windows) const {
  return ir::transpose(
      ir::reshape(ir::reverse(windows, reversed_axes(*this)), ir::join(batch, rest)),
      result_order(*this));
}

ir::Value Places::to_windows(ir::Value result) const {
  const ir::Value batch_first = ir::transpose(result, ir::inverse_permutation(result_order(*this)));
  return ir::reverse(ir::reshape(batch_first, ir::join(batch, counts())), reversed_axes(*this));
}

}  // namespace systole::detail
