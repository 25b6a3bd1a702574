// The steps that compute.
#include <algorithm>
#include "differential/writer.hpp"

namespace systole::testing::differential {
namespace {

using reference::Unary;

struct UnaryRow {
  const char* name;
  Array (*on_device)(const Array&);
};
/// In the order of `Unary`.
const std::array<UnaryRow, 9> kUnary{{{"negative", negative},
                                      {"abs", abs},
                                      {"square", square},
                                      {"floor", floor},
                                      {"sqrt", sqrt},
                                      {"exp", exp},
                                      {"log", log},
                                      {"sin", sin},
                                      {"tanh", tanh}}};

struct BinaryRow {
  const char* name;
  Array (*on_device)(const Operand&, const Operand&);
};
/// In the order of `Binary`.
const std::array<BinaryRow, 14> kBinary{{{"add", add},
                                         {"subtract", subtract},
                                         {"multiply", multiply},
                                         {"divide", divide},
                                         {"maximum", maximum},
                                         {"minimum", minimum},
                                         {"atan2", atan2},
                                         {"less", less},
                                         {"less_equal", less_equal},
                                         {"equal", equal},
                                         {"floor_divide", floor_divide},
                                         {"remainder", remainder},
                                         {"bitwise_and", bitwise_and},
                                         {"bitwise_xor", bitwise_xor}}};

Shape broadcast(Shape x, Shape y) {
  if (x.size() < y.size()) std::swap(x, y);
  for (std::size_t i = 1; i <= y.size(); ++i) x.end()[-i] = std::max(x.end()[-i], y.end()[-i]);
  return x;
}

Tensor cast(const Tensor& x, DType dtype) {
  return Tensor::build(dtype, x.shape,
                       [&](const Position& p) { return convert(x[p], x.dtype, dtype); });
}

Element greatest(const std::vector<Element>& line, DType dtype) {
  Element best = line[0];
  for (std::size_t i = 1; i < line.size(); ++i) best = apply(Binary::maximum, best, line[i], dtype);
  return best;
}

/// Where rounding could change the order, it is unknown.
Element in_order(std::vector<Element> line, std::int64_t index) {
  for (const Element& each : line) {
    if (!std::isfinite(each.number.value + each.number.error)) return Element::unknown();
  }
  std::ranges::stable_sort(line, {}, [](const Element& each) { return each.number.value; });
  const Element& chosen = line[index];
  for (const Element& other : line) {
    if (&other != &chosen && !apply(Binary::less, other, chosen, f64).number.is_exact())
      return Element::unknown();
  }
  return chosen;
}

}  // namespace

Id Writer::constant(const Tensor& tensor) {
  return add(
      describe(tensor), [=](const Arrays&) { return to_array(tensor); },
      [=](const Tensors&) { return tensor; });
}

Id Writer::constant(DType dtype, const Shape& shape) {
  // A larger one would become an argument.
  constexpr std::int64_t kLargestLiteral = 16;
  const Tensor whole = any_tensor(dtype, shape);
  if (whole.size() <= kLargestLiteral && random_.one_in(2)) return constant(whole);
  const Id one = constant(random_.one_in(3) ? Tensor::scalar(dtype, 0) : any_tensor(dtype, {}));
  return moved(
      "broadcast_to", one, shape, [=](const Array& x) { return broadcast_to(x, shape); },
      [](const Position&) { return Position(); });
}

Id Writer::converted(Id x, DType dtype) {
  if (sample(x).dtype == dtype) return x;
  return add(
      fmt::format("astype v{}", x), [=](const Arrays& v) { return astype(v[x], dtype); },
      [=](const Tensors& v) { return cast(v[x], dtype); });
}

Id Writer::combined(Binary operation, Id x, Id y) {
  const BinaryRow row = kBinary.at(static_cast<std::size_t>(operation));
  const bool compares = operation >= Binary::less && operation <= Binary::equal;
  return add(
      fmt::format("{} v{} v{}", row.name, x, y),
      [=](const Arrays& v) { return row.on_device(v[x], v[y]); },
      [=](const Tensors& v) {
        return Tensor::build(
            compares ? boolean : v[x].dtype, broadcast(v[x].shape, v[y].shape),
            [&](const Position& p) { return apply(operation, v[x][p], v[y][p], v[x].dtype); });
      });
}

Id Writer::partner(Id x) {
  if (random_.one_in(8)) return x;
  Shape shape = sample(x).shape;
  if (random_.one_in(3)) shape.erase(shape.begin(), shape.begin() + below(std::ssize(shape) + 1));
  if (!shape.empty() && random_.one_in(6)) shape.back() = 1;
  if (random_.one_in(3)) return constant(sample(x).dtype, shape);
  const Id other = pick();
  return fitted(other, sample(x).dtype, shape);
}

Id Writer::condition(Id x) {
  const Id y = partner(x);
  return combined(random_.pick({Binary::less, Binary::less, Binary::less_equal, Binary::equal}), x,
                  y);
}

Id Writer::add_unary() {
  Id x = pick();
  if (random_.one_in(6))
    return converted(x, sample(x).dtype == f32 ? random_.pick({f64, i32}) : f32);
  const auto step = [&](Unary operation) {
    const UnaryRow row = kUnary.at(static_cast<std::size_t>(operation));
    return add(
        fmt::format("{} v{}", row.name, x), [=](const Arrays& v) { return row.on_device(v[x]); },
        [=](const Tensors& v) {
          return Tensor::build(v[x].dtype, v[x].shape, [&](const Position& p) {
            return apply(operation, v[x][p], v[x].dtype);
          });
        });
  };
  for (int count = random_.integer(1, 2); count > 0; --count) {
    const auto operation =
        static_cast<Unary>(random_.integer(0, is_float(sample(x).dtype) ? 8 : 2));
    if ((operation == Unary::sqrt || operation == Unary::log) && !random_.one_in(6))
      x = step(Unary::abs);
    x = step(operation);
  }
  return x;
}

Id Writer::add_binary() {
  using enum Binary;
  const Id x = pick();
  const DType dtype = sample(x).dtype;
  if (!is_float(dtype) && random_.one_in(4)) {
    const int sign = dtype == u8 || dtype == u64 ? 1 : random_.pick({1, 1, -1});
    const Id divisor = constant(Tensor::scalar(dtype, sign * random_.integer(2, 8)));
    return combined(random_.pick({floor_divide, remainder}), x, divisor);
  }
  const Id y = partner(x);
  const Binary operation =
      is_float(dtype) ? random_.pick({add, add, subtract, subtract, multiply, multiply, divide,
                                      maximum, minimum, atan2})
                      : random_.pick({add, subtract, multiply, maximum, minimum, bit_and, bit_xor});
  return random_.one_in(2) ? combined(operation, x, y) : combined(operation, y, x);
}

// Constants in a row tempt a compiler to gather them.
Id Writer::add_chain() {
  using enum Binary;
  Id x = pick_float();
  const bool sums = random_.one_in(2);
  for (int count = random_.integer(2, 3); count > 0; --count) {
    const Id y = constant(any_tensor(sample(x).dtype, {}));
    const Binary operation =
        sums ? random_.pick({add, subtract}) : random_.pick({multiply, divide});
    x = random_.one_in(4) ? combined(operation, y, x) : combined(operation, x, y);
  }
  return x;
}

Id Writer::add_choice() {
  const Id x = pick(), test = condition(x);
  if (random_.one_in(4)) return combined(Binary::multiply, converted(test, sample(x).dtype), x);
  const Id y = partner(x);
  return add(
      fmt::format("where v{} v{} v{}", test, x, y),
      [=](const Arrays& v) { return where(v[test], v[x], v[y]); },
      [=](const Tensors& v) {
        return Tensor::build(v[x].dtype, v[x].shape, [&](const Position& p) {
          const reference::Number& holds = v[test][p].number;
          return holds.is_exact() ? v[holds.value != 0 ? x : y][p] : Element::unknown();
        });
      });
}

Id Writer::add_reduction() {
  const Id x = pick(1);
  const int axis = any_axis(x), kind = random_.integer(0, 3);
  const bool keepdims = random_.one_in(2);
  const auto on_device = [=](const Arrays& v) {
    return kind == 0   ? sum(v[x], axis, keepdims)
           : kind == 1 ? cumulative_sum(v[x], axis)
           : kind == 2 ? max(v[x], axis, keepdims)
                       : sort(v[x], axis);
  };
  const auto on_host = [=](const Tensors& v) {
    const DType own = v[x].dtype, dtype = kind >= 2 || is_float(own) ? own
                                          : own == u8 || own == u64  ? u64
                                                                     : i64;
    const Tensor wide = cast(v[x], dtype);
    Shape shape = wide.shape;
    if (kind % 2 == 0) shape[axis] = 1;
    Tensor result = Tensor::build(dtype, shape, [&](const Position& p) {
      std::vector<Element> line = wide.line(p, axis);
      if (kind == 1) line.resize(p[axis] + 1);
      return kind < 2    ? sum(line, dtype)
             : kind == 2 ? greatest(line, dtype)
                         : in_order(line, p[axis]);
    });
    if (kind % 2 == 0 && !keepdims) result.shape.erase(result.shape.begin() + axis);
    return result;
  };
  return add(fmt::format("{} v{} axis {}", std::array{"sum", "cumulative_sum", "max", "sort"}[kind],
                         x, axis),
             on_device, on_host);
}

Id Writer::add_product() {
  const Id first = pick();
  const DType dtype = sample(first).dtype;
  const std::int64_t rows = random_.integer(1, 4), inner = random_.integer(1, 9),
                     columns = random_.integer(1, 4);
  const Id x = fitted(first, dtype, {rows, inner});
  const Id y = random_.one_in(3) ? constant(dtype, {inner, columns})
                                 : fitted(pick(), dtype, {inner, columns});
  return add(
      fmt::format("matmul v{} v{}", x, y), [=](const Arrays& v) { return matmul(v[x], v[y]); },
      [=](const Tensors& v) {
        return Tensor::build(dtype, {rows, columns}, [&](const Position& p) {
          std::vector<Element> terms;
          terms.reserve(inner);
          for (std::int64_t k = 0; k < inner; ++k)
            terms.push_back(apply(Binary::multiply, v[x][{p[0], k}], v[y][{k, p[1]}], dtype));
          return sum(terms, dtype);
        });
      });
}

}  // namespace systole::testing::differential
