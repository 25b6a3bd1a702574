// Changing a copy of an array at indices.
#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "array/places.hpp"
#include "systole/creation.hpp"
#include "systole/cumulative.hpp"
#include "systole/manipulation.hpp"
#include "systole/reduction.hpp"
#include "systole/sorting.hpp"

namespace systole {
namespace {

using namespace detail;
using Join = ir::Windows::Update;
using Elementwise = Array (*)(const Operand&, const Operand&);

/// A kind of update. Those that `scatter` cannot join itself are `replace`.
struct Update {
  std::string_view name;
  ir::Change change;
  Elementwise combine;
  Join join = Join::replace;
};

Array second(const Operand& /*old*/, const Operand& values) { return *Access::array(values); }

/// The windows of an update: a single one, or a list.
struct Windows {
  Array starts;  // [k], or [windows, k]
  Array valid;   // [], or [windows]
  Shape sizes;

  /// A flag for each window, to broadcast against their values.
  static Array spread(const Array& flags, const Array& values) {
    return reshape(flags, ir::join(flags.shape(), Shape(values.ndim() - flags.ndim(), 1)));
  }

  Array read(std::string_view name, const Array& x) const {
    return apply(name, {x, starts},
                 [&](const ir::Values& v) { return ir::gather(v[0], v[1], {.sizes = sizes}); });
  }

  Array write(std::string_view name, const Array& x, const Array& values, Join join) const {
    return apply(name, {x, starts, values}, [&](const ir::Values& v) {
      return ir::scatter(v[0], v[1], v[2], {0, sizes, join});
    });
  }
};

/// For a list of windows: a number below `count` that is equal just for those at the same place.
/// Those that are not valid get `count`.
struct Identities {
  /// Whether no later window has the same place. It compares all pairs, or fills a table.
  Array are_last() const {
    const std::int64_t size = ids.size();
    const Array order = arange(size, ids.dtype());
    if (size <= std::max<std::int64_t>(count, 1024) / size) {
      return !any((expand_dims(ids, 1) == ids) & (expand_dims(order, 1) < order), 1);
    }
    return take_clamped(zeros({count}, ids.dtype()).at(ids).max(order), ids) == order;
  }

  Array ids;
  std::int64_t count = 1;
};

Identities identities_of(const Array& x, const Places& places, const Windows& windows) {
  Array ids = zeros(windows.valid.shape(), windows.starts.dtype());
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < windows.sizes.size(); ++axis) {
    if (!places.ranges[axis].index) continue;
    ids = ids * x.shape()[axis] + windows.starts[{slice(), axis}];
    count *= x.shape()[axis];
  }
  return {choose(windows.valid, ids, count), count};
}

/// Each of the values times those before it that have the same id. The ids are sorted.
Array running_products(const Array& ids, const Array& values) {
  const auto product = [](const Arrays& early, const Arrays& late) {
    const Array same = Windows::spread(early[0] == late[0], late[1]);
    return Arrays{late[0], choose(same, early[1], true) * late[1]};
  };
  return associative_scan(product, Arrays{ids, values})[1];
}

Array replace_many(const Update& update, const Array& x, Identities identities, Windows windows,
                   Array values) {
  if (update.combine != second) {
    const Array order = argsort(identities.ids);
    const auto sorted = [&](const Array& list) { return take_clamped(list, order); };
    identities.ids = sorted(identities.ids);
    windows = {sorted(windows.starts), sorted(windows.valid), windows.sizes};
    values = update.combine(windows.read(update.name, x),
                            running_products(identities.ids, sorted(values)));
  }
  // A window that starts beyond the end is skipped.
  const Array wanted = windows.valid & identities.are_last();
  windows.starts = choose(expand_dims(wanted, 1), windows.starts, x.size());
  return windows.write(update.name, x,
                       astype(choose(Windows::spread(wanted, values), values, false), x.dtype()),
                       Join::replace);
}

/// For a list of windows.
Array update_many(const Update& update, const Array& x, const Identities& identities,
                  const Windows& windows, Array values) {
  if (update.join == Join::replace) return replace_many(update, x, identities, windows, values);
  const DType dtype = x.dtype();
  const Array neutral = update.join == Join::add       ? zeros({}, dtype)
                        : update.join == Join::maximum ? lowest(dtype)
                                                       : highest(dtype);
  if (update.combine == subtract) values = -values;
  const Join join = dtype == boolean && update.join == Join::add ? Join::maximum : update.join;
  return windows.write(update.name, x,
                       choose(Windows::spread(windows.valid, values), values, neutral), join);
}

/// For windows that have an index for each of the first `indexed` axes, and all of the others.
std::optional<Arrays> update_by_kernel(const Update& update, const Array& x, std::size_t indexed,
                                       const Identities& identities, const Array& values) {
  const auto definition = [&](const Arrays& v) {
    Arrays starts(indexed);
    Array rest = minimum(v[1], identities.count - 1);
    for (std::size_t axis = indexed - 1; axis > 0; --axis) {
      starts[axis] = rest % x.shape()[axis];
      rest = floor_divide(rest, x.shape()[axis]);
    }
    starts[0] = rest;
    const Windows windows{stack(starts, 1), v[1] < identities.count, Shape(indexed, 1)};
    return Arrays{update_many(update, v[0], {v[1], identities.count}, windows, v[2])};
  };
  return by_kernel(update.name, ir::Layer::update, definition, {x, identities.ids, values},
                   {static_cast<std::int64_t>(update.change)});
}

/// For places without steps, and `values` in the form of their windows.
Array update_windows(const Update& update, const Array& x, const Places& places, Array values) {
  Windows windows{places.starts(x), places.in_range(x)};
  windows.sizes = ir::take(places.counts(), windows.starts.shape(-1));
  if (places.batch.empty()) {
    const Array old = windows.read(update.name, x);
    const Array changed = astype(update.combine(old, values), x.dtype());
    return windows.write(update.name, x,
                         places.has_arrays() ? choose(windows.valid, changed, old) : changed,
                         Join::replace);
  }

  const std::int64_t count = windows.valid.size();
  windows = {reshape(windows.starts, {count, -1}), reshape(windows.valid, {count}), windows.sizes};
  values = reshape(values, ir::join(Shape{count}, places.counts()));
  const Identities identities = identities_of(x, places, windows);
  const bool are_rows =
      std::ranges::all_of(ir::take(places.ranges, windows.sizes.size()),
                          [](const Range& each) { return each.index.has_value(); });
  const auto result = are_rows
                          ? update_by_kernel(update, x, windows.sizes.size(), identities, values)
                          : std::nullopt;
  return result ? result->front() : update_many(update, x, identities, windows, values);
}

/// The inverse of `narrow`: `x` with `part` in the ranges.
Array widen(std::string_view name, const Array& x, const Array& part, const Places& places) {
  ir::Padding padding;
  for (std::size_t axis = 0; axis < places.ranges.size(); ++axis) {
    const Range& range = places.ranges[axis];
    padding.low.push_back(range.first);
    padding.high.push_back(range.index ? 0 : x.shape()[axis] - range.stop());
    padding.interior.push_back(range.step - 1);
  }
  return apply(name, {x, part}, [&](const ir::Values& v) {
    const ir::Value covered = ir::pad(ir::full(*v[0].builder, {boolean, part.shape()}, 1), padding);
    return ir::select(covered, ir::pad(v[1], padding), v[0]);
  });
}

/// The mask, if the indices are only that.
const Array* only_mask(const Array& x, const Indices& indices) {
  const Array* mask = Access::list(indices).size() == 1
                          ? std::get_if<Array>(&Access::entry(Access::list(indices)[0]))
                          : nullptr;
  const bool fits = mask != nullptr && mask->dtype() == boolean && mask->ndim() <= x.ndim() &&
                    mask->shape() == ir::take(x.shape(), mask->ndim());
  return fits ? mask : nullptr;
}

Array updated(const Update& update, const Array& x, const Indices& indices,
              const Operand& operand) {
  const DType dtype = x.dtype();
  const DType given =
      update.combine == divide ? ir::float_of(common_dtype({operand})) : common_dtype({operand});
  // 0 and 1 may stand for the bools.
  const bool is_flag = dtype == boolean && Access::array(operand) == nullptr && kind(given) == 1;
  if (kind(given) > kind(dtype) && !is_flag) {
    fail("{}: {} cannot hold values of {}; convert one with astype", update.name, type_of(x),
         given);
  }
  if (update.combine == subtract && dtype == boolean)
    fail("{}: needs numbers, got {}", update.name, type_of(x));
  if (update.join == Join::maximum || update.join == Join::minimum)
    require_real(update.name, dtype);
  Array values = astype(as_array(update.name, operand, dtype), dtype);
  if (const Array* mask = only_mask(x, indices); mask != nullptr && values.ndim() == 0) {
    return where(Windows::spread(*mask, x), update.combine(x, values), x);
  }

  const Places places(update.name, x, indices);
  const Shape shape = places.result_shape();
  while (values.shape().size() > shape.size() && values.shape(0) == 1) values = squeeze(values, 0);
  if (joint_shape(values.shape(), shape) != shape) {
    fail("{}: the values ({}) must broadcast to the shape of the places, {}", update.name,
         type_of(values), ir::to_string(shape));
  }
  if (x.size() == 0 || ir::contains(shape, 0)) return x;
  values = apply(update.name, {values}, [&](const ir::Values& v) {
    return places.to_windows(ir::broadcast_to(v[0], shape));
  });
  if (x.ndim() == 0) return update.combine(x, values);
  if (!places.has_steps()) return update_windows(update, x, places, values);
  Places narrowed = places;
  const Array part = narrowed.narrow(x);
  return widen(update.name, x, update_windows(update, part, narrowed, values), places);
}

}  // namespace

Array At::set(const Operand& values) const {
  return updated({"at().set", ir::Change::set, second}, x_, indices_, values);
}
Array At::add(const Operand& values) const {
  return updated({"at().add", ir::Change::add, systole::add, Join::add}, x_, indices_, values);
}
Array At::subtract(const Operand& values) const {
  return updated({"at().subtract", ir::Change::subtract, systole::subtract, Join::add}, x_,
                 indices_, values);
}
Array At::multiply(const Operand& values) const {
  return updated({"at().multiply", ir::Change::multiply, systole::multiply}, x_, indices_, values);
}
Array At::divide(const Operand& values) const {
  return updated({"at().divide", ir::Change::divide, systole::divide}, x_, indices_, values);
}
Array At::min(const Operand& values) const {
  return updated({"at().min", ir::Change::minimum, minimum, Join::minimum}, x_, indices_, values);
}
Array At::max(const Operand& values) const {
  return updated({"at().max", ir::Change::maximum, maximum, Join::maximum}, x_, indices_, values);
}

Array segment_sum(const Array& x, const Array& ids, std::int64_t segments) {
  require_integers("segment_sum", "the ids", ids);
  if (ids.ndim() != 1 || x.ndim() == 0 || ids.size() != x.shape(0)) {
    fail("segment_sum: needs one id for each row of {}, got {}", type_of(x), type_of(ids));
  }
  const Shape shape = ir::join(Shape{segments}, ir::drop(x.shape(), 1));
  ir::check_shape("segment_sum", shape);
  const Array wide = astype(ids, i64);
  const Array sums =
      zeros(shape, accumulator(total_dtype(x))).at(choose(wide < 0, segments, wide)).add(x);
  return astype(sums, total_dtype(x));
}

}  // namespace systole
