// Primitives that work along axes: reductions and sorting.
#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

Types reduced_shape(const ShapeCall& call) {
  call.require_arity(1);
  const Type& x = call.operands[0];
  const auto& axes = call.operation.get<Dims>();
  call.require(are_axes(axes, x.rank()));
  return {{x.dtype, at(x.shape, other_axes(x.rank(), axes))}};
}

Batch batch_along_axes(const BatchCall& call) {
  return mapped(append({call.operation.op, shifted(call.operation.get<Dims>())}, call.operands)[0]);
}

auto lower_reduction(Op combine, std::string (*identity)(DType)) {
  return [=](const LowerCall& call) {
    const Type scalar{call.results[0].dtype, {}};
    const Symbol initial = call.emitter.emit(Literal{scalar, identity(scalar.dtype)});
    const Region body = make_region({scalar, scalar}, [&](Builder&, const Values& v) {
      return Values{binary(combine, v[0], v[1])};
    });
    return call.emitter.emit("stablehlo.reduce", {call.operands[0], initial}, call.results,
                             "dimensions = " + dense_array(call.operation.get<Dims>()), {{body}});
  };
}

Primitive extremum(Op combine, std::string (*identity)(DType)) {
  return {
      .kind = OpKind::reduction,
      .cost = kExpensive,
      .shape = reduced_shape,
      // Tied elements share the slope equally.
      .jvp = [](const JvpCall& call) -> Dual {
        const auto& axes = call.operation.get<Dims>();
        const Value x = call.primals[0];
        const Value y = call.primal();
        const Value wins = equal(x, broadcast(y, x.shape(), other_axes(x.rank(), axes)));
        const Value dx = call.tangents[0];
        const Value total = sum(select(wins, dx, full_like(dx, 0)), axes);
        return {{y}, {total / sum(convert(wins, x.dtype()), axes)}};
      },
      .transpose = not_linear,
      .batch = batch_along_axes,
      .lower = lower_reduction(combine, identity),
  };
}

Symbols lower_argsort(const LowerCall& call) {
  const std::int64_t axis = call.operation.get<Dims>()[0];
  const Type& keys = call.operands[0].type;
  const Type& order = call.results[0];
  const Symbols positions = call.expand(
      [&](Builder& builder, const Values&) { return Values{iota(builder, order, axis)}; });
  const Type key{keys.dtype, {}};
  const Type position{order.dtype, {}};
  const Region before = make_region({key, key, position, position}, [](Builder&, const Values& v) {
    return Values{comes_before(v[0], v[1])};
  });
  return {call.emitter.emit("stablehlo.sort", join(call.operands, positions), {keys, order},
                            fmt::format("dimension = {} : i64, is_stable = true", axis),
                            {{before}})[1]};
}

}  // namespace

Primitive reduce_sum_primitive() {
  return {
      .kind = OpKind::reduction,
      .cost = kExpensive,
      .shape = reduced_shape,
      .jvp = linear,
      .transpose = [](const TransposeCall& call) -> Values {
        const Shape& shape = call.operand_types[0].shape;
        return {broadcast(call.cotangents[0], shape,
                          other_axes(shape.size(), call.operation.get<Dims>()))};
      },
      .batch = batch_along_axes,
      .lower = lower_reduction(Op::add, [](DType dtype) { return encode_real(0, dtype); }),
  };
}

Primitive reduce_max_primitive() { return extremum(Op::maximum, encode_lowest); }
Primitive reduce_min_primitive() { return extremum(Op::minimum, encode_highest); }

// An integer scalar as it is, but under vmap the greatest of the batch. A loop that runs up to it
// stays in step for all members.
Primitive batch_max_primitive() {
  return {
      .kind = OpKind::collective,
      .cost = kExpensive,
      .shape =
          [](const ShapeCall& call) {
            call.require(call.operands.size() == 1 && call.operands[0].rank() == 0);
            return call.operands;
          },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = [](const BatchCall& call) -> Batch {
        return {{unary(Op::batch_max, reduce(Op::reduce_max, call.operands[0], {0}))}, {false}};
      },
      .lower = [](const LowerCall& call) { return call.operands; },
  };
}

// The positions of the k greatest along the last axis, from the greatest down. A NaN counts as the
// greatest if its sign is clear.
Primitive argtop_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kExpensive,
      .shape = [](const ShapeCall& call) -> Types {
        const std::int64_t k = call.operation.get<Dims>().at(0);
        call.require(call.operands.size() == 1 && call.operands[0].rank() > 0 && k > 0 &&
                     k <= call.operands[0].shape.back());
        Type result{i32, call.operands[0].shape};
        result.shape.back() = k;
        return {result};
      },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = [](const LowerCall& call) -> Symbols {
        const Type& order = call.results[0];
        return {call.emitter.emit("chlo.top_k", call.operands,
                                  {{call.operands[0].type.dtype, order.shape}, order},
                                  fmt::format("k = {} : i64", order.shape.back()), {})[1]};
      },
  };
}

// Stable and ascending, with NaN last.
Primitive argsort_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kExpensive,
      .shape = [](const ShapeCall& call) -> Types {
        const auto& axes = call.operation.get<Dims>();
        call.require(call.operands.size() == 1 && axes.size() == 1 &&
                     are_axes(axes, call.operands[0].rank()));
        return {{i32, call.operands[0].shape}};
      },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_along_axes,
      .lower = lower_argsort,
  };
}

}  // namespace systole::detail::ir
