#include "cpu/passes/reduction_kernels.hpp"

#include <unordered_map>

#include "cpu/kernels/cumulative.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/reduce_rows.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "cpu/passes/repetitions.hpp"
#include "cpu/passes/split_reductions.hpp"
#include "primitives/cumulative.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement totals_by_kernel(ir::Value x, const ir::Accumulation& how) {
  if (!how.reverse && ir::scans_in_pairs(x.type(), how.axis))
    return ir::Values{ir::cumulative(how.combine, x, how.axis)};
  if (!kernels::can_accumulate(x.dtype()) || x.type().size() == 0) return std::nullopt;
  const std::int64_t lines = extent_of(x, ir::sequence(0, how.axis)), steps = x.shape()[how.axis];
  const Shape shape{lines, steps, x.type().size() / lines / steps};
  const ir::Value totals = call_kernel(
      {.name = kernels::kCumulative, .settings = {static_cast<int>(how.combine), how.reverse}},
      {ir::reshape(x, shape)}, shape);
  return ir::Values{ir::reshape(totals, x.shape())};
}

/// Its terms as [batch, rows, columns], if it reduces adjacent axes.
std::optional<Shape> as_columns(ir::Value x, const ir::Dims& axes) {
  const std::int64_t first = std::ranges::min(axes), last = std::ranges::max(axes);
  const std::int64_t batch = extent_of(x, ir::sequence(0, first)), rows = extent_of(x, axes);
  if (extent_of(x, ir::sequence(first, last + 1 - first)) != rows) return std::nullopt;
  return Shape{batch, rows, x.type().size() / batch / rows};
}

/// The kernels read bf16 as it is.
ir::Id before_widening(const Rewriting& now, ir::Id id) {
  const ir::Instruction* widening = now.producer(id, ir::Op::convert);
  const auto& types = now.graph.types;
  return widening != nullptr && types[id].dtype == f32 && types[widening->operands[0]].dtype == bf16
             ? widening->operands[0]
             : id;
}

/// The two arrays in memory, of one dtype, whose elementwise product it is. There may be none.
ir::Ids stored_factors(const Rewriting& now, ir::Id id) {
  if (const ir::Instruction* hiding = now.producer(id, ir::Op::opaque)) id = hiding->operands[0];
  const ir::Instruction* product = now.producer(id, ir::Op::multiply);
  if (product == nullptr) return {};
  const ir::Id x = before_widening(now, product->operands[0]);
  const ir::Id y = before_widening(now, product->operands[1]);
  const bool are_alike = now.graph.types[x] == now.graph.types[y];
  return are_alike && is_stored(now, x) && is_stored(now, y) ? ir::Ids{x, y} : ir::Ids();
}

/// Zeros and ones in bf16, without a rounding.
ir::Value as_numbers(ir::Value mask) {
  constexpr int kBitsOfOne = 0x3f80;
  return ir::bitcast(kBitsOfOne * ir::convert(mask, u16), bf16);
}

/// For the terms, or their two factors, in the sizes of `as_columns`.
ir::Value call_reduction(ir::Op op, const ir::Values& terms, const Shape& sizes) {
  const kernels::Reducer how = op == ir::Op::reduce_sum   ? kernels::Reducer::sum
                               : op == ir::Op::reduce_max ? kernels::Reducer::maximum
                                                          : kernels::Reducer::minimum;
  const bool has_columns = sizes[2] > 1;
  const Shape shape = has_columns ? sizes : ir::take(sizes, 2);
  return call_kernel({.name = has_columns        ? kernels::kReduceColumns
                              : terms.size() > 1 ? kernels::kRowProducts
                                                 : kernels::kReduceRows,
                      .settings = {static_cast<int>(how)}},
                     ir::map(terms, [&](ir::Value x) { return ir::reshape(x, shape); }),
                     terms[0].dtype() == f64 ? f64 : f32,
                     ir::at(shape, ir::other_axes(shape.size(), {1})));
}

Replacement reduction_by_kernel(const ir::Graph& program, const Rewriting& now,
                                const ir::Instruction& instruction,
                                FunctionRef<bool(ir::Id)> expands) {
  constexpr std::int64_t kLeastSize = 1 << 12, kFewestTerms = 8, kMostFusedTerms = 16;
  const auto& [operation, operands, results] = instruction;
  const auto& axes = operation.get<ir::Dims>();
  const ir::Type& result = now.graph.types[results[0]];
  const bool is_sum = operation.op == ir::Op::reduce_sum,
             is_mask = result.dtype == boolean && !is_sum;
  if ((!is_mask && !has_float_operands(now, instruction)) ||
      !repays_call(program, now, operands[0], kLeastSize))
    return std::nullopt;
  const std::optional<Shape> sizes = as_columns(now.table[operands[0]], axes);
  if (!sizes || (*sizes)[1] < kFewestTerms) return std::nullopt;
  const std::int64_t rows = (*sizes)[1], columns = (*sizes)[2];
  const auto reduced = [&](const ir::Values& terms) {
    const ir::Value totals = call_reduction(operation.op, terms, *sizes);
    return ir::Values{ir::convert(ir::reshape(totals, result.shape), result.dtype)};
  };
  const ir::Ids factors = is_sum && columns == 1 ? stored_factors(now, operands[0]) : ir::Ids();
  if (!factors.empty()) return reduced(ir::Graph::read(now.table, factors));
  const ir::Id terms = before_widening(now, operands[0]);
  if (!is_mask && is_stored(now, terms)) return reduced({now.table[terms]});
  // XLA combines the terms one at a time, which is slower than storing them unless they are few.
  const bool is_slow =
      is_mask ? columns > 1 && rows > 4 * kMostFusedTerms : !is_sum || rows > kMostFusedTerms;
  if (!is_slow || can_split(now.graph.types[terms], axes)) return std::nullopt;
  // XLA stores them too, if an axis is longer than this.
  constexpr std::int64_t kLongestFused = 32;
  if (std::ranges::max(ir::at(now.graph.types[terms].shape, axes)) <= kLongestFused &&
      expands(terms))
    return std::nullopt;
  return reduced({is_mask ? as_numbers(now.table[terms]) : now.table[terms]});
}

}  // namespace

ir::Region use_reduction_kernels(const ir::Region& graph) {
  std::unordered_map<const ir::Graph*, ir::Mask> known;
  return with_kernels(graph, [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
    if (each.operation.op == ir::Op::cumulative)
      return totals_by_kernel(now.table[each.operands[0]], each.operation.get<ir::Accumulation>());
    if (kind_of(each.operation.op) != ir::OpKind::reduction) return std::nullopt;
    return reduction_by_kernel(*graph, now, each, [&](ir::Id id) -> bool {
      ir::Mask& own = known[&now.graph];
      if (own.empty()) own = expansions(now.graph);
      return own[id];
    });
  });
}

}  // namespace systole::detail::cpu
