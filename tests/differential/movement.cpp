// The steps that move elements.
#include <numeric>

#include "differential/writer.hpp"

namespace systole::testing::differential {
namespace {

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::vector<Index> as_indices(const auto& strides) {
  std::vector<Index> indices;
  for (const auto& [first, count, step] : strides) {
    const std::int64_t stop = first + count * step;
    indices.emplace_back(slice(first, stop < 0 ? std::nullopt : std::optional(stop), step));
  }
  return indices;
}

std::string as_text(const auto& strides) {
  std::string text;
  for (const auto& [first, count, step] : strides)
    text += fmt::format("[{} from {} by {}]", count, first, step);
  return text;
}

Shape counts_of(const auto& strides) {
  Shape counts;
  for (const auto& stride : strides) counts.push_back(stride.count);
  return counts;
}

Position along(const auto& strides, Position p) {
  for (std::size_t axis = 0; axis < p.size(); ++axis)
    p[axis] = strides[axis].first + p[axis] * strides[axis].step;
  return p;
}

/// Counted from the start. It is nothing if the index is unknown.
std::optional<std::int64_t> as_position(const Element& index, std::int64_t extent) {
  if (!index.number.is_exact()) return std::nullopt;
  const auto given = static_cast<std::int64_t>(index.number.value);
  return given < 0 ? given + extent : given;
}

/// `x` with each of `values` put at `place` of its position, or added there.
Tensor written(Tensor x, const Tensor& values, bool adds,
               const std::function<std::optional<Position>(Position)>& place) {
  std::vector<std::vector<Element>> terms(x.elements.size());
  Tensor::build(x.dtype, values.shape, [&](const Position& p) {
    if (const auto to = place(p)) terms[x.offset(*to)].push_back(values[p]);
    return Element();
  });
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].empty()) continue;
    if (adds) terms[i].push_back(x.elements[i]);
    x.elements[i] = !adds                  ? terms[i].back()
                    : terms[i].size() == 2 ? apply(Binary::add, terms[i][0], terms[i][1], x.dtype)
                                           : sum(terms[i], x.dtype);
  }
  return x;
}

}  // namespace

Id Writer::moved(const std::string& text, Id x, const Shape& shape,
                 const std::function<Array(const Array&)>& on_device,
                 const std::function<Position(Position)>& source) {
  return add(
      fmt::format("{} v{}", text, x), [=](const Arrays& v) { return on_device(v[x]); },
      [=](const Tensors& v) {
        return Tensor::build(v[x].dtype, shape, [&](const Position& p) { return v[x][source(p)]; });
      });
}

Id Writer::reshaped(Id x, const Shape& shape) {
  if (sample(x).shape == shape) return x;
  return add(
      fmt::format("reshape v{}", x), [=](const Arrays& v) { return reshape(v[x], shape); },
      [=](const Tensors& v) { return Tensor{v[x].dtype, shape, v[x].elements}; });
}

Id Writer::any_reshaped(Id x) {
  const std::int64_t size = sample(x).size();
  std::int64_t rows = 1 + below(size);
  while (size % rows != 0) --rows;
  Shape shape = random_.one_in(2)   ? sample(x).shape
                : random_.one_in(2) ? Shape{size}
                                    : Shape{rows, size / rows};
  if (shape == sample(x).shape) shape.insert(shape.begin() + below(std::ssize(shape) + 1), 1);
  return reshaped(x, shape);
}

Id Writer::fitted(Id x, DType dtype, const Shape& shape) {
  x = converted(x, dtype);
  const std::int64_t size = count_of(shape);
  if (sample(x).size() != size) {
    x = reshaped(x, {sample(x).size()});
    while (sample(x).size() < size) x = joined(x, x, 0);
    x = sliced(x, any_strides(sample(x).shape, {size}));
  }
  return reshaped(x, shape);
}

Writer::Strides Writer::any_strides(const Shape& shape, const Shape& counts) {
  Strides strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t extent = shape[axis];
    const std::int64_t count = !counts.empty()     ? counts[axis]
                               : random_.one_in(2) ? std::max<std::int64_t>(extent - below(2), 1)
                                                   : 1 + below(extent);
    const std::int64_t step = 2 * count - 1 <= extent && random_.one_in(4) ? 2 : 1;
    const std::int64_t span = (count - 1) * step, first = below(extent - span);
    strides.push_back(random_.one_in(8) ? Stride{first + span, count, -step}
                                        : Stride{first, count, step});
  }
  return strides;
}

Id Writer::sliced(Id x, const Strides& strides) {
  return moved(
      "slice " + as_text(strides), x, counts_of(strides),
      [=](const Array& a) { return a[as_indices(strides)]; },
      [=](const Position& p) { return along(strides, p); });
}

Id Writer::joined(Id x, Id y, int axis) {
  return add(
      fmt::format("concat v{} v{} axis {}", x, y, axis),
      [=](const Arrays& v) { return concat({v[x], v[y]}, axis); },
      [=](const Tensors& v) {
        Shape shape = v[x].shape;
        shape[axis] += v[y].shape[axis];
        return Tensor::build(v[x].dtype, shape, [&](Position p) {
          if (p[axis] < v[x].shape[axis]) return v[x][p];
          p[axis] -= v[x].shape[axis];
          return v[y][p];
        });
      });
}

Id Writer::add_rearrangement() {
  const Id x = pick(1);
  const Shape shape = sample(x).shape;
  const int axis = any_axis(x), other = any_axis(x);
  const std::int64_t extent = shape[axis], shift = below(extent);
  const auto swapped = [=](Position p) { return std::swap(p[axis], p[other]), p; };
  switch (random_.integer(0, 6)) {
    case 0:
      return moved(
          fmt::format("swapaxes {} {}", axis, other), x, swapped(shape),
          [=](const Array& a) { return swapaxes(a, axis, other); }, swapped);
    case 1:
      return moved(
          fmt::format("flip {}", axis), x, shape, [=](const Array& a) { return flip(a, axis); },
          [=](Position p) { return p[axis] = extent - 1 - p[axis], p; });
    case 2:
      return moved(
          fmt::format("roll {} by {}", axis, shift), x, shape,
          [=](const Array& a) { return roll(a, shift, axis); },
          [=](Position p) { return p[axis] = (p[axis] + extent - shift) % extent, p; });
    case 3:
    case 4:
      return any_reshaped(x);
    default:
      return sliced(x, any_strides(shape));
  }
}

Id Writer::add_join() {
  const Id x = pick(1);
  const int axis = any_axis(x);
  Shape shape = sample(x).shape;
  shape[axis] = random_.integer(1, 3);
  const DType dtype = sample(x).dtype;
  const Id y = random_.one_in(2) ? constant(dtype, shape) : fitted(pick(), dtype, shape);
  return random_.one_in(2) ? joined(x, y, axis) : joined(y, x, axis);
}

// Often the new values come from the array itself, perhaps under another shape.
Id Writer::add_update() {
  const Id source = pick(1), x = random_.one_in(2) ? source : any_reshaped(source);
  const Tensor like = sample(x);
  const Strides strides = any_strides(like.shape);
  const Shape counts = counts_of(strides);
  const Id values = random_.one_in(3)
                        ? sliced(x, any_strides(like.shape, counts))
                        : fitted(random_.one_in(3) ? pick() : source, like.dtype, counts);
  const bool adds = random_.one_in(3);
  return add(
      fmt::format("v{} at {} {} v{}", x, as_text(strides), adds ? "add" : "set", values),
      [=](const Arrays& v) {
        const At places = v[x].at(as_indices(strides));
        return adds ? places.add(v[values]) : places.set(v[values]);
      },
      [=](const Tensors& v) {
        return written(v[x], v[values], adds, [&](const Position& p) { return along(strides, p); });
      });
}

Id Writer::add_dynamic() {
  const Id x = pick(1);
  const Tensor like = sample(x);
  const Shape sizes = counts_of(any_strides(like.shape));
  std::vector<Id> starts(like.rank());
  for (Id& start : starts) start = random_.one_in(3) ? constant(i32, {}) : fitted(pick(), i32, {});
  const auto on_device = [=](const Arrays& v) {
    return map(starts, [&](Id start) { return Operand(v[start]); });
  };
  const auto on_host = [=](const Tensors& v) -> std::optional<Strides> {
    Strides strides;
    for (int axis = 0; axis < like.rank(); ++axis) {
      const auto start = as_position(v[starts[axis]].elements[0], like.shape[axis]);
      if (!start) return std::nullopt;
      strides.push_back(
          {std::clamp<std::int64_t>(*start, 0, like.shape[axis] - sizes[axis]), sizes[axis], 1});
    }
    return strides;
  };
  if (random_.one_in(2)) {
    return add(
        fmt::format("dynamic_slice v{} at v{}", x, fmt::join(starts, " v")),
        [=](const Arrays& v) { return dynamic_slice(v[x], on_device(v), sizes); },
        [=](const Tensors& v) {
          const auto strides = on_host(v);
          return Tensor::build(like.dtype, sizes, [&](const Position& p) {
            return strides ? v[x][along(*strides, p)] : Element::unknown();
          });
        });
  }
  const Id block = fitted(random_.one_in(2) ? x : pick(), like.dtype, sizes);
  return add(
      fmt::format("dynamic_update_slice v{} with v{} at v{}", x, block, fmt::join(starts, " v")),
      [=](const Arrays& v) { return dynamic_update_slice(v[x], v[block], on_device(v)); },
      [=](const Tensors& v) {
        const auto strides = on_host(v);
        if (!strides) return like.unknown();
        return written(v[x], v[block], false,
                       [&](const Position& p) { return along(*strides, p); });
      });
}

Id Writer::add_lookup() {
  const Id x = pick(1);
  const Tensor like = sample(x);
  const std::int64_t extent = like.shape[0];
  Shape shape = like.shape;
  shape[0] = random_.integer(1, 4);
  Id indices = random_.one_in(2) ? constant(i32, {shape[0]}) : fitted(pick(), i32, {shape[0]});
  const bool reads = random_.one_in(2), adds = random_.one_in(2);
  if ((reads && !is_float(like.dtype)) || !random_.one_in(6))
    indices = combined(Binary::remainder, indices,
                       constant(Tensor::scalar(i32, static_cast<long double>(extent))));
  const auto are_known = [=](const Tensors& v) {
    return std::ranges::all_of(v[indices].elements,
                               [](const Element& each) { return each.number.is_exact(); });
  };
  const auto place = [=](const Tensors& v, Position p) {
    p[0] = as_position(v[indices].elements[p[0]], extent).value_or(-1);
    return p[0] >= 0 && p[0] < extent ? std::optional(p) : std::nullopt;
  };
  if (reads) {
    return add(
        fmt::format("v{}[v{}]", x, indices), [=](const Arrays& v) { return v[x][v[indices]]; },
        [=](const Tensors& v) {
          return Tensor::build(like.dtype, shape, [&](const Position& p) {
            const auto from = place(v, p);
            return !are_known(v) ? Element::unknown() : from ? v[x][*from] : Element{{NAN}};
          });
        });
  }
  const Id values = fitted(random_.one_in(2) ? x : pick(), like.dtype, shape);
  return add(
      fmt::format("v{} at v{} {} v{}", x, indices, adds ? "add" : "set", values),
      [=](const Arrays& v) {
        return adds ? v[x].at(v[indices]).add(v[values]) : v[x].at(v[indices]).set(v[values]);
      },
      [=](const Tensors& v) {
        if (!are_known(v)) return like.unknown();
        return written(v[x], v[values], adds, [&](const Position& p) { return place(v, p); });
      });
}

}  // namespace systole::testing::differential
