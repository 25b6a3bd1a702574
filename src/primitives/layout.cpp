// Primitives that move elements without computing. All of them are linear.
#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

const Type& only_operand(const ShapeCall& call) {
  call.require_arity(1);
  return call.operands[0];
}

}  // namespace

Primitive broadcast_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kFree,
      .shape = [](const ShapeCall& call) -> Types {
        const Type& x = only_operand(call);
        const auto& [shape, axes] = call.operation.get<Broadcast>();
        call.require(are_axes(axes, shape.size()) && std::is_sorted(axes.begin(), axes.end()) &&
                     at(shape, axes) == x.shape);
        return {{x.dtype, shape}};
      },
      .jvp = linear,
      .transpose = [](const TransposeCall& call) -> Values {
        const auto& [shape, axes] = call.operation.get<Broadcast>();
        return {sum(call.cotangents[0], other_axes(shape.size(), axes))};
      },
      .batch =
          [](const BatchCall& call) {
            const auto& [shape, axes] = call.operation.get<Broadcast>();
            return mapped(broadcast(call.operands[0], join(Shape{call.size}, shape),
                                    join(Dims{0}, shifted(axes))));
          },
      .lower =
          [](const LowerCall& call) {
            return call.as(
                "stablehlo.broadcast_in_dim",
                "broadcast_dimensions = " + dense_array(call.operation.get<Broadcast>().axes));
          },
  };
}

Primitive reshape_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kFree,
      .shape = [](const ShapeCall& call) -> Types {
        const Type& x = only_operand(call);
        const Type result{x.dtype, call.operation.get<Shape>()};
        call.require(result.size() == x.size());
        return {result};
      },
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) {
            return Values{reshape(call.cotangents[0], call.operand_types[0].shape)};
          },
      .batch =
          [](const BatchCall& call) {
            return mapped(
                reshape(call.operands[0], join(Shape{call.size}, call.operation.get<Shape>())));
          },
      .lower = [](const LowerCall& call) { return call.as("stablehlo.reshape"); },
  };
}

Primitive transpose_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kExpensive,
      .shape = [](const ShapeCall& call) -> Types {
        const Type& x = only_operand(call);
        const auto& permutation = call.operation.get<Dims>();
        call.require(permutation.size() == x.rank() && are_axes(permutation, x.rank()));
        return {{x.dtype, at(x.shape, permutation)}};
      },
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) {
            return Values{
                transpose(call.cotangents[0], inverse_permutation(call.operation.get<Dims>()))};
          },
      .batch =
          [](const BatchCall& call) {
            return mapped(
                transpose(call.operands[0], join(Dims{0}, shifted(call.operation.get<Dims>()))));
          },
      .lower =
          [](const LowerCall& call) {
            return call.as("stablehlo.transpose",
                           "permutation = " + dense_array(call.operation.get<Dims>()));
          },
  };
}

Primitive reverse_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kIndexing,
      .shape = [](const ShapeCall& call) -> Types {
        const Type& x = only_operand(call);
        call.require(are_axes(call.operation.get<Dims>(), x.rank()));
        return {x};
      },
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) { return append(call.operation, call.cotangents); },
      .batch =
          [](const BatchCall& call) {
            return mapped(reverse(call.operands[0], shifted(call.operation.get<Dims>())));
          },
      .lower =
          [](const LowerCall& call) {
            return call.as("stablehlo.reverse",
                           "dimensions = " + dense_array(call.operation.get<Dims>()));
          },
  };
}

Primitive slice_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kCheap,
      .shape = [](const ShapeCall& call) -> Types {
        Type x = only_operand(call);
        const auto& [start, stop, step] = call.operation.get<Slice>();
        call.require(start.size() == x.rank() && stop.size() == x.rank() &&
                     step.size() == x.rank());
        for (std::size_t i = 0; i < x.rank(); ++i) {
          call.require(0 <= start[i] && start[i] <= stop[i] && stop[i] <= x.shape[i] &&
                       step[i] > 0);
          x.shape[i] = (stop[i] - start[i] + step[i] - 1) / step[i];
        }
        return {x};
      },
      .jvp = linear,
      .transpose = [](const TransposeCall& call) -> Values {
        const auto& bounds = call.operation.get<Slice>();
        const Value cotangent = call.cotangents[0];
        Padding padding{bounds.start, call.operand_types[0].shape, bounds.step};
        for (std::size_t i = 0; i < cotangent.rank(); ++i) {
          padding.interior[i] -= 1;
          padding.high[i] -= padding.low[i] + dilated(cotangent.shape()[i], bounds.step[i]);
        }
        return {pad(cotangent, padding)};
      },
      .batch =
          [](const BatchCall& call) {
            const auto& [start, stop, step] = call.operation.get<Slice>();
            return mapped(
                slice(call.operands[0],
                      {join(Dims{0}, start), join(Dims{call.size}, stop), join(Dims{1}, step)}));
          },
      .lower =
          [](const LowerCall& call) {
            const auto& [start, stop, step] = call.operation.get<Slice>();
            return call.as("stablehlo.slice",
                           fmt::format("start_indices = {}, limit_indices = {}, strides = {}",
                                       dense_array(start), dense_array(stop), dense_array(step)));
          },
  };
}

Primitive pad_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kIndexing,
      .shape = [](const ShapeCall& call) -> Types {
        Type x = only_operand(call);
        const auto& [low, high, interior] = call.operation.get<Padding>();
        call.require(low.size() == x.rank() && high.size() == x.rank() &&
                     interior.size() == x.rank());
        for (std::size_t i = 0; i < x.rank(); ++i) {
          call.require(low[i] >= 0 && high[i] >= 0 && interior[i] >= 0);
          x.shape[i] = low[i] + dilated(x.shape[i], interior[i] + 1) + high[i];
        }
        return {x};
      },
      .jvp = linear,
      .transpose = [](const TransposeCall& call) -> Values {
        const auto& [low, high, interior] = call.operation.get<Padding>();
        Slice bounds{low, call.cotangents[0].shape(), shifted(interior)};
        for (std::size_t i = 0; i < high.size(); ++i) bounds.stop[i] -= high[i];
        return {slice(call.cotangents[0], bounds)};
      },
      .batch =
          [](const BatchCall& call) {
            const auto& [low, high, interior] = call.operation.get<Padding>();
            return mapped(pad(call.operands[0],
                              {join(Dims{0}, low), join(Dims{0}, high), join(Dims{0}, interior)}));
          },
      .lower =
          [](const LowerCall& call) {
            const auto& [low, high, interior] = call.operation.get<Padding>();
            const DType dtype = call.results[0].dtype;
            const Symbol zero = call.emitter.emit(Literal{Type{dtype, {}}, encode_real(0, dtype)});
            return call.emitter.emit(
                "stablehlo.pad", {call.operands[0], zero}, call.results,
                fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}",
                            dense_array(low), dense_array(high), dense_array(interior)),
                {});
          },
  };
}

Primitive concatenate_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kExpensive,
      .shape = [](const ShapeCall& call) -> Types {
        const auto& axes = call.operation.get<Dims>();
        call.require(!call.operands.empty() && axes.size() == 1 &&
                     are_axes(axes, call.operands[0].rank()));
        Type result = call.operands[0];
        std::int64_t total = 0;
        for (const Type& part : call.operands) {
          call.require(part.rank() == result.rank());
          total += result.shape[axes[0]] = part.shape[axes[0]];
          call.require(part == result);
        }
        result.shape[axes[0]] = total;
        return {result};
      },
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) {
            const std::int64_t axis = call.operation.get<Dims>()[0];
            std::int64_t stop = 0;
            return map(call.operand_types, [&](const Type& part) {
              stop += part.shape[axis];
              return slice_axis(call.cotangents[0], axis, stop - part.shape[axis], stop);
            });
          },
      .batch =
          [](const BatchCall& call) {
            return mapped(concatenate(call.all_batched(), call.operation.get<Dims>()[0] + 1));
          },
      .lower =
          [](const LowerCall& call) {
            return call.as("stablehlo.concatenate",
                           fmt::format("dimension = {} : i64", call.operation.get<Dims>()[0]));
          },
  };
}

}  // namespace systole::detail::ir
