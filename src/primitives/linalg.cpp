// The one primitive of linear algebra. The factorisations are loops in src/linalg, and their
// derivatives are made of products and of this, which reverse mode must be able to transpose.
#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::ir {
namespace {

Value solve(Value a, Value b, Triangle triangle) {
  return append({Op::triangular_solve, triangle}, {a, b})[0];
}

Types solve_shape(const ShapeCall& call) {
  call.require_arity(2);
  const Type& a = call.operands[0];
  const Type& b = call.operands[1];
  call.require(a.dtype == b.dtype && is_inexact(a.dtype) && a.rank() >= 2 && a.rank() == b.rank() &&
               a.shape.back() == a.shape[a.rank() - 2] &&
               take(a.shape, a.rank() - 1) == take(b.shape, b.rank() - 1));
  return {b};
}

std::int64_t row_axis(Value x) { return std::ssize(x.shape()) - 2; }

/// The part of `a` that the solve reads, as it stands in the equation, with zeros around it.
Value coefficients(Builder& builder, Value a, Triangle triangle) {
  const Value row = iota(builder, {i32, a.shape()}, row_axis(a));
  const Value column = iota(builder, {i32, a.shape()}, row_axis(a) + 1);
  const Value is_read = compare(triangle.unit_diagonal ? Comparison::lt : Comparison::le,
                                triangle.lower ? column : row, triangle.lower ? row : column);
  const Value part = select(is_read, a, full_like(a, 0));
  return triangle.transpose ? move_axis(part, row_axis(a) + 1, row_axis(a)) : part;
}

Value product(Value a, Value x) {
  const Dims stack = sequence(0, row_axis(a));
  return dot(a, x, {{row_axis(a) + 1}, {row_axis(a)}, stack, stack});
}

Dual solve_jvp(const JvpCall& call) {
  const auto& triangle = call.operation.get<Triangle>();
  const Value x = call.primal();
  const Value from_a =
      call.tangents[0] ? -product(coefficients(call.primal_builder, call.tangents[0], triangle), x)
                       : Value{};
  return {{x}, {solve(call.primals[0], accumulate(call.tangents[1], from_a), triangle)}};
}

Values solve_transpose(const TransposeCall& call) {
  Triangle triangle = call.operation.get<Triangle>();
  triangle.transpose = !triangle.transpose;
  return {{}, solve(call.operands[0], call.cotangents[0], triangle)};
}

Batch solve_batch(const BatchCall& call) {
  if (call.mapped[0]) return batch_elementwise(call);
  // Members that share the matrix are just more columns.
  const std::int64_t last = std::ssize(call.operands[1].shape()) - 1;
  const Value b = move_axis(call.operands[1], 0, last);
  const Value columns =
      reshape(b, join(take(b.shape(), last - 1), Shape{b.shape()[last - 1] * call.size}));
  const Value x = append(call.operation, {call.operands[0], columns})[0];
  return mapped(move_axis(reshape(x, b.shape()), last, 0));
}

/// The starts of a window at `first` along an axis.
Value corner(Value first, std::int64_t axis) {
  return pad(reshape(first, {1}), {{axis}, {0}, {0}});
}

Value window(Value x, std::int64_t axis, Value first, std::int64_t size) {
  return gather(x, corner(first, axis), {.sizes = join(take(x.shape(), axis), Dims{size})});
}

/// Forward substitution with a lower triangle, one row at a time.
Value substitute(Builder& builder, Value a, Value b, bool unit_diagonal) {
  const std::int64_t rows = row_axis(a);
  const auto step = [&](Builder& inner, const Values& v) {
    const Value k = v[0];
    const Value x = v[1];
    const auto spread = [&](Value part) { return broadcast_to(part, x.shape()); };
    const Value column = window(a, rows + 1, k, 1);
    Value known = spread(window(x, rows, k, 1));
    if (!unit_diagonal) known = known / spread(window(column, rows, k, 1));
    const Value row = iota(inner, {i32, x.shape()}, rows);
    return Values{k + 1, select(less(spread(k), row), x - spread(column) * known,
                                select(equal(spread(k), row), known, x))};
  };
  return scan(builder, b.shape()[rows], {zeros(builder, {i32, {}}), b}, {}, step)[1];
}

/// The same in strips of rows, so that most of the work is matrix products. The last strip may be
/// padded, and what comes out there is dropped.
Value substitute_in_strips(Builder& builder, Value a, Value b, bool unit_diagonal) {
  constexpr std::int64_t kTallest = 32;
  const std::int64_t rows = row_axis(a);
  const std::int64_t n = a.shape().back();
  const std::int64_t strips = (n + kTallest - 1) / kTallest;
  if (strips == 1) return substitute(builder, a, b, unit_diagonal);

  const std::int64_t height = (n + strips - 1) / strips;
  const std::int64_t extra = strips * height - n;
  const Dims none(a.rank(), 0);
  a = pad(a, {none, join(Dims(rows, 0), Dims{extra, extra}), none});
  b = pad(b, {none, join(Dims(rows, 0), Dims{extra, 0}), none});
  const auto step = [&](Builder& inner, const Values& v) {
    const Value first = v[0];
    const Value x = v[1];
    const Value strip = window(a, rows, first, height);
    const Value solved =
        substitute(inner, window(strip, rows + 1, first, height),
                   window(b, rows, first, height) - product(strip, x), unit_diagonal);
    return Values{
        first + static_cast<double>(height),
        scatter(x, corner(first, rows), solved, {.sizes = take(solved.shape(), rows + 1)})};
  };
  const Value x = scan(builder, strips, {zeros(builder, {i32, {}}), full_like(b, 0)}, {}, step)[1];
  return slice_axis(x, rows, 0, n);
}

// XLA expands stablehlo.triangular_solve by inverting blocks of 128 rows, which is not backward
// stable: for an ill-conditioned matrix the residual can be as large as b.
Symbols lower_solve(const LowerCall& call) {
  if (call.results[0].size() == 0) return call.zeros();
  const auto& triangle = call.operation.get<Triangle>();
  return call.expand([&](Builder& builder, const Values& v) {
    // An upper triangle is a lower one with both axes reversed.
    const auto upright = [&](Value x, std::size_t axes) {
      return triangle.lower != triangle.transpose ? x : reverse(x, sequence(row_axis(x), axes));
    };
    const Value a = upright(coefficients(builder, v[0], triangle), 2);
    return Values{
        upright(substitute_in_strips(builder, a, upright(v[1], 1), triangle.unit_diagonal), 1)};
  });
}

}  // namespace

Primitive triangular_solve_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kHeavy,
      .shape = solve_shape,
      .jvp = solve_jvp,
      .transpose = solve_transpose,
      .batch = solve_batch,
      .lower = lower_solve,
  };
}

}  // namespace systole::detail::ir
