#include "cpu/passes/product_kernels.hpp"

#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/panel_matmul.hpp"
#include "cpu/kernels/small_matmul.hpp"
#include "cpu/passes/coded_operands.hpp"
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

/// An operand of `kCodedMatmul`.
struct CodedFactor {
  /// `prefers_depth_first` decides if the elements lie in both orders, or in neither.
  CodedFactor(const Rewriting& now, ir::Id id, const Factor& factor, bool prefers_depth_first)
      : depth_first(factor.lies(!prefers_depth_first) && !factor.lies(prefers_depth_first)
                        ? !prefers_depth_first
                        : prefers_depth_first),
        source(coded_source(now.graph, now, id)) {
    const std::int64_t stride = depth_first ? factor.width : factor.depth;
    if (source.scales &&
        (!factor.lies(depth_first) || (source.width > 1 && source.width != stride)))
      source = {id};
    values = now.table[source.values];
    if (source.scales) scales = {now.table[*source.scales]};
    if (!factor.lies(depth_first))
      values = ir::transpose(ir::reshape(values, factor.value.shape()), factor.order(depth_first));
  }

  ir::Dims settings(bool is_transposed) const {
    return {is_transposed, source.is_rounded, source.group, source.width > 1};
  }

  bool depth_first;
  CodedSource source;
  ir::Value values;
  ir::Values scales;
};

/// In f32; or of the type `wanted`, if that is bf16 and the kernel rounds at no cost.
ir::Value multiply_coded(const Rewriting& now, const ir::Ids& ids, const Factor& left,
                         const Factor& right, const std::optional<ir::Type>& wanted) {
  const CodedFactor x(now, ids[0], left, false), y(now, ids[1], right, true);
  const ir::Dims sizes{left.members, left.width, left.depth, right.width};
  const bool rounds = wanted && wanted->dtype == bf16 &&
                      kernels::suits_panels(left.members, left.width, left.depth, x.depth_first);
  return call_kernel(
      {.name = kernels::kCodedMatmul,
       .settings = ir::join(sizes, x.settings(x.depth_first), y.settings(!y.depth_first))},
      ir::join(ir::Values{x.values, y.values}, x.scales, y.scales), rounds ? bf16 : f32,
      rounds ? wanted->shape : Shape{left.members, left.width, right.width});
}

bool is_narrow(const Rewriting& now, ir::Id id) {
  const CodedSource source = coded_source(now.graph, now, id);
  return source.is_rounded || now.graph.types[source.values].dtype != f32;
}

/// Whether the product is of 16-bit floats, or its larger operand comes from narrower numbers.
bool is_coded(const Rewriting& now, const ir::Ids& operands) {
  const auto& types = now.graph.types;
  const DType dtype = types[operands[0]].dtype;
  if (dtype != f32) return dtype != f64;
  const ir::Id larger = operands[types[operands[0]].size() > types[operands[1]].size() ? 0 : 1];
  return is_narrow(now, larger) || is_narrow(now, operands[1]);
}

/// Narrow operands are widened first.
ir::Value multiply_small(Factor left, Factor right) {
  const DType dtype = left.value.dtype();
  const DType wide = kernels::has_small_matmul(dtype) ? dtype : ir::is_float(dtype) ? f32 : i32;
  left.value = ir::convert(left.value, wide);
  right.value = ir::convert(right.value, wide);
  // Transposing the right operand costs more than inner products do, unless several rows read it.
  const bool right_turns = left.depth >= kernels::kLine && left.lies(false) && right.lies(false) &&
                           (left.width <= 2 || right.width == 1);
  const bool left_turns = !left.lies(false) && left.lies(true);
  return call_kernel({.name = kernels::kSmallMatmul, .settings = {left_turns, right_turns}},
                     {left.matrices(left_turns), right.matrices(!right_turns)},
                     {left.members, left.width, right.width});
}

enum class Method : std::uint8_t { xla, packed, coded, small };

constexpr std::int64_t kLeastProduct = 1 << 14, kLeastProductDepth = 8;

/// Vectors run along the columns of a result, so it needs so many.
std::int64_t fewest_columns(DType dtype) {
  return dtype == f64 ? kernels::kLineOf<double> : kernels::kLine;
}

Method method_for(const Factor& x, const Factor& y, bool is_coded) {
  constexpr std::int64_t kMostSmallDepth = 256;
  const DType dtype = x.value.dtype();
  const std::int64_t each = x.width * x.depth * y.width, line = fewest_columns(dtype);
  if (x.members * each < kLeastProduct || x.depth == 1) return Method::xla;
  // XLA does well with a single matrix and a vector, and may fuse them with their neighbours.
  const bool has_vector = x.members == 1 && std::min(x.width, y.width) == 1;
  if (!ir::is_float(dtype)) return has_vector ? Method::xla : Method::small;
  // It unrolls a product with one tiny matrix.
  if (x.members == 1 && x.depth < kLeastProductDepth &&
      x.depth * std::min(x.width, y.width) < kernels::kLine)
    return Method::xla;
  // The other kernels would make such a result of inner products, which are too short to sum well.
  if (y.width < line && x.depth <= 2 * line && !has_vector) return Method::small;
  if (each >= kLeastProduct && x.depth >= kLeastProductDepth) {
    if (is_coded && x.width * y.width > 1) return Method::coded;
    if (y.width >= line || (x.width >= line && y.width <= kernels::kThinRows))
      return Method::packed;
  }
  // That kernel has one running sum for each element.
  return has_vector || x.depth > kMostSmallDepth ? Method::xla : Method::small;
}

Replacement product_by_kernel(const Rewriting& now, const ir::Instruction& product) {
  const ir::Values v = now.operands(product);
  const auto& c = product.operation.get<ir::Contraction>();
  const ir::Type& type = now.graph.types[product.results[0]];
  if (ir::is_complex(type.dtype)) return std::nullopt;
  const Factor x(v[0], c.lhs_batch, c.lhs_contracted), y(v[1], c.rhs_batch, c.rhs_contracted);
  const ir::Ids& ids = product.operands;
  const Method method = method_for(x, y, ir::is_float(type.dtype) && is_coded(now, ids));
  if (method == Method::xla) return std::nullopt;
  const bool swaps =
      method != Method::small && y.width < fewest_columns(type.dtype) && x.width > y.width;
  const Factor &left = swaps ? y : x, &right = swaps ? x : y;
  ir::Value result = method == Method::small ? multiply_small(left, right)
                     : method == Method::packed
                         ? multiply_factors(left, right)
                         : multiply_coded(now, swaps ? ir::Ids{ids[1], ids[0]} : ids, left, right,
                                          swaps ? std::nullopt : std::optional(type));
  if (swaps) result = ir::transpose(result, {0, 2, 1});
  return ir::Values{ir::convert(ir::reshape(result, type.shape), type.dtype)};
}

/// As four real products, where those are far more work than taking the operands apart.
Replacement by_real_products(const Rewriting& now, const ir::Instruction& product) {
  if (product.operation.op != ir::Op::dot) return std::nullopt;
  const ir::Values v = now.operands(product);
  const auto& c = product.operation.get<ir::Contraction>();
  const Factor x(v[0], c.lhs_batch, c.lhs_contracted), y(v[1], c.rhs_batch, c.rhs_contracted);
  if (!ir::is_complex(v[0].dtype()) || x.members * x.width * x.depth * y.width < kLeastProduct ||
      std::min({x.width, x.depth, y.width}) < kLeastProductDepth)
    return std::nullopt;
  const auto parts = [](ir::Value z) {
    return ir::Values{ir::unary(ir::Op::real, z), ir::unary(ir::Op::imag, z)};
  };
  const ir::Values left = parts(v[0]), right = parts(v[1]);
  ir::Values terms;
  terms.reserve(4);
  for (const int i : {0, 1, 2, 3}) terms.push_back(ir::dot(left[i / 2], right[i % 2], c));
  const ir::Value real = terms[0] - terms[3];
  return ir::Values{ir::binary(ir::Op::complex, real, terms[1] + terms[2])};
}

bool has_complex_product(const ir::Graph& graph) {
  return std::ranges::any_of(graph.instructions, [&](const ir::Instruction& each) {
    return (each.operation.op == ir::Op::dot &&
            ir::is_complex(graph.types[each.results[0]].dtype)) ||
           std::ranges::any_of(each.operation.regions, [](const ir::Region& region) {
             return has_complex_product(*region);
           });
  });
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
  return op == ir::Op::dot ? product_by_kernel(now, instruction) : std::nullopt;
}

}  // namespace

ir::Region use_product_kernels(const ir::Region& graph) {
  const bool has_regions = has_loop(*graph) || ir::contains(*graph, ir::Op::cond);
  const bool may_sink = has_regions && ir::contains(*graph, ir::Op::convert);
  ir::Region near = may_sink ? sink_widenings(*graph) : graph;
  if (has_complex_product(*near)) near = rewrite_graph(*near, &by_real_products);
  const ir::Region tuned = with_kernels(near, by_kernel);
  return tuned == near ? graph : tuned;
}

}  // namespace systole::detail::cpu
