#include "cpu/passes/product_kernels.hpp"

#include "cpu/kernels/matmul.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;
using kernels::Form;

/// An operand of a product.
struct Factor {
  Factor(ir::Value x, const ir::Dims& batch_axes, const ir::Dims& contracted_axes)
      : value(x),
        batch(batch_axes),
        contracted(contracted_axes),
        free(ir::other_axes(x.rank(), ir::join(batch, contracted))),
        members(extent_of(x, batch)),
        depth(extent_of(x, contracted)),
        width(extent_of(x, free)) {}

  ir::Dims order(bool depth_first) const {
    return depth_first ? ir::join(batch, contracted, free) : ir::join(batch, free, contracted);
  }

  /// Whether the elements already lie in that order.
  bool lies(bool depth_first) const {
    ir::Dims axes = order(depth_first);
    std::erase_if(axes, [&](std::int64_t axis) { return value.shape()[axis] == 1; });
    return std::ranges::is_sorted(axes);
  }

  /// [members, depth, width], or [members, width, depth].
  ir::Value matrices(bool depth_first) const {
    return ir::reshape(lies(depth_first) ? value : ir::transpose(value, order(depth_first)),
                       {members, depth_first ? depth : width, depth_first ? width : depth});
  }

  ir::Value value;
  ir::Dims batch, contracted, free;
  std::int64_t members, depth, width;
};

ir::Value multiply_factors(const Factor& left, const Factor& right) {
  const bool left_is_transposed =
      left.width > kernels::kThinRows && !left.lies(false) && left.lies(true);
  const Form form = !right.lies(true) && right.lies(false) ? Form::transposed : Form::plain;
  return call_kernel(
      {.name = kernels::kMatmul, .settings = {left_is_transposed, static_cast<int>(form)}},
      {left.matrices(left_is_transposed), right.matrices(form == Form::plain)},
      {left.members, left.width, right.width});
}

Replacement product_by_kernel(const ir::Values& v, const ir::Contraction& c, const Shape& shape) {
  constexpr std::int64_t kLeastWork = 1 << 14, kLeastDepth = 8;
  const Factor x(v[0], c.lhs_batch, c.lhs_contracted), y(v[1], c.rhs_batch, c.rhs_contracted);
  if (x.members == 0 || x.depth < kLeastDepth || x.width * x.depth * y.width < kLeastWork)
    return std::nullopt;
  // Vectors run along the columns of the result.
  const std::int64_t line = v[0].dtype() == f64 ? kernels::kLineOf<double> : kernels::kLine;
  if (y.width >= line) return ir::Values{ir::reshape(multiply_factors(x, y), shape)};
  if (x.width < line || y.width > kernels::kThinRows) return std::nullopt;
  return ir::Values{ir::reshape(ir::transpose(multiply_factors(y, x), {0, 2, 1}), shape)};
}

ir::Region with_constants_packed(const ir::Graph& body, std::size_t constants) {
  const ir::Mask varies = ir::dependents(
      body, ir::join(ir::Mask(constants), ir::Mask(body.parameters.size() - constants, true)));
  return rewrite_graph(body, [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
    if (&now.graph != &body || each.operation.op != ir::Op::kernel) return std::nullopt;
    auto [kernel, result] = each.operation.get<ir::KernelCall>();
    const Shape& shape = result.shape;
    if (kernel.name != kernels::kMatmul || varies[each.operands[1]] || shape[0] != 1 ||
        shape[1] <= kernels::kThinRows)
      return std::nullopt;
    const ir::Values v = now.operands(each);
    const bool is_transposed = static_cast<Form>(kernel.settings[1]) == Form::transposed;
    const auto size = result.dtype == f64 ? kernels::PackedOf<double>::size : kernels::Packed::size;
    const ir::Value packed = call_kernel({.name = kernels::kPack, .settings = {is_transposed}},
                                         {ir::reshape(v[1], ir::drop(v[1].shape(), 1))},
                                         {size(v[1].type().size() / shape[2], shape[2])});
    kernel.settings[1] = static_cast<int>(Form::packed);
    return ir::Values{call_kernel(kernel, {v[0], packed}, shape)};
  });
}

Replacement by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  const ir::Op op = operation.op;
  if (is_loop(operation) && ir::contains(operation, ir::Op::kernel)) {
    ir::Operation loop = operation;
    loop.regions.back() = with_constants_packed(
        *loop.regions.back(),
        op == ir::Op::scan ? loop.get<ir::Scan>().constants : loop.get<ir::While>().constants);
    return now.builder.apply(loop, now.operands(instruction));
  }
  if (op != ir::Op::dot || !has_float_operands(now, instruction)) return std::nullopt;
  return product_by_kernel(now.operands(instruction), operation.get<ir::Contraction>(),
                           now.graph.types[results[0]].shape);
}

}  // namespace

ir::Region use_product_kernels(const ir::Region& graph) { return with_kernels(graph, by_kernel); }

}  // namespace systole::detail::cpu
