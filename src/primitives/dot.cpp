#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

/// The roles of one operand's axes.
struct Side {
  Side(std::size_t rank, const Dims& contracted_axes, const Dims& batch_axes)
      : contracted(contracted_axes),
        batch(batch_axes),
        free(other_axes(rank, join(contracted_axes, batch_axes))) {}
  Dims contracted, batch, free;
};

std::pair<Side, Side> sides(const Operation& operation, std::size_t lhs_rank,
                            std::size_t rhs_rank) {
  const auto& c = operation.get<Contraction>();
  return {{lhs_rank, c.lhs_contracted, c.lhs_batch}, {rhs_rank, c.rhs_contracted, c.rhs_batch}};
}

Types dot_shape(const ShapeCall& call) {
  call.require_arity(2);
  const Type& x = call.operands[0];
  const Type& y = call.operands[1];
  const auto [lhs, rhs] = sides(call.operation, x.rank(), y.rank());
  call.require(x.dtype == y.dtype && x.dtype != boolean &&
               are_axes(join(lhs.contracted, lhs.batch), x.rank()) &&
               are_axes(join(rhs.contracted, rhs.batch), y.rank()) &&
               at(x.shape, lhs.contracted) == at(y.shape, rhs.contracted) &&
               at(x.shape, lhs.batch) == at(y.shape, rhs.batch));
  return {{x.dtype, join(at(x.shape, lhs.batch), at(x.shape, lhs.free), at(y.shape, rhs.free))}};
}

/// The linear operand's contracted axes, in the order in which the known operand holds their twins.
Dims twins_in_order(const Side& linear, const Side& known) {
  Dims order = sequence(0, known.contracted.size());
  std::sort(order.begin(), order.end(),
            [&](auto a, auto b) { return known.contracted[a] < known.contracted[b]; });
  return at(linear.contracted, order);
}

Values dot_transpose(const TransposeCall& call) {
  const auto [lhs, rhs] =
      sides(call.operation, call.operand_types[0].rank(), call.operand_types[1].rank());
  const Value cotangent = call.cotangents[0];
  const Dims batch = sequence(0, lhs.batch.size());
  const Dims from_lhs = sequence(batch.size(), lhs.free.size());
  const Dims from_rhs = sequence(batch.size() + from_lhs.size(), rhs.free.size());
  // The known operand keeps its side, so that plain matrix products need no transposition.
  if (call.operands[1]) {
    const Value product = dot(cotangent, call.operands[1], {from_rhs, rhs.free, batch, rhs.batch});
    const Dims axes = join(lhs.batch, lhs.free, twins_in_order(lhs, rhs));
    return {transpose(product, inverse_permutation(axes)), {}};
  }
  const Value product = dot(call.operands[0], cotangent, {lhs.free, from_lhs, lhs.batch, batch});
  const Dims axes = join(rhs.batch, twins_in_order(rhs, lhs), rhs.free);
  return {{}, transpose(product, inverse_permutation(axes))};
}

Batch dot_batch(const BatchCall& call) {
  Contraction c = call.operation.get<Contraction>();
  const Value x = call.operands[0];
  if (call.mapped[0]) {
    c.lhs_contracted = shifted(c.lhs_contracted);
    c.lhs_batch = shifted(c.lhs_batch);
  }
  if (call.mapped[1]) {
    c.rhs_contracted = shifted(c.rhs_contracted);
    c.rhs_batch = shifted(c.rhs_batch);
  }
  if (call.mapped[0] && call.mapped[1]) {
    c.lhs_batch = join(Dims{0}, c.lhs_batch);
    c.rhs_batch = join(Dims{0}, c.rhs_batch);
    return mapped(dot(x, call.operands[1], c));
  }
  // The batch is the first free axis of its operand.
  const std::size_t axis = call.mapped[0] ? c.lhs_batch.size() : x.rank() - c.lhs_contracted.size();
  return mapped(move_axis(dot(x, call.operands[1], c), static_cast<std::int64_t>(axis), 0));
}

}  // namespace

Primitive dot_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kHeavy,
      .shape = dot_shape,
      .jvp = bilinear,
      .transpose = dot_transpose,
      .batch = dot_batch,
      .lower =
          [](const LowerCall& call) {
            const auto& c = call.operation.get<Contraction>();
            return call.as(
                "stablehlo.dot_general",
                fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {}, "
                            "rhs_batching_dimensions = {}, lhs_contracting_dimensions = {}, "
                            "rhs_contracting_dimensions = {}>, {}",
                            to_string(c.lhs_batch), to_string(c.rhs_batch),
                            to_string(c.lhs_contracted), to_string(c.rhs_contracted),
                            precision(c.coarse)));
          },
  };
}

}  // namespace systole::detail::ir
