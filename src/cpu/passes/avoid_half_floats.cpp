#include "cpu/passes/avoid_half_floats.hpp"

#include "cpu/passes/repetitions.hpp"
#include "passes/hiding.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

bool touches(DType dtype, const Graph& graph, const Instruction& instruction) {
  return std::ranges::any_of(join(instruction.operands, instruction.results),
                             [&](Id id) { return graph.types[id].dtype == dtype; });
}

/// Whether its code looks at the values of its operands.
bool computes(const Operation& operation) {
  const Op op = operation.op;
  if (op == Op::scatter) return operation.get<Windows>().update != Windows::Update::replace;
  return kind_of(op) != OpKind::movement && operation.regions.empty() &&
         !is_one_of(op, {Op::constant, Op::convert, Op::bitcast, Op::select, Op::stop_gradient,
                         Op::kernel, Op::barrier, Op::unfused, Op::store});
}

Value as_bits(Value x) { return is_float(x.dtype()) ? bitcast(x, u16) : x; }

/// For an f32 that is exactly a bf16.
Value upper_half(Value x) { return bitcast(convert(bitcast(x, u32) >> 16, u16), bf16); }

Value in_f32(const Operation& operation, const Values& operands, DType half, DType result) {
  const auto widened = [&](Value x) { return x.dtype() == half ? convert(x, f32) : x; };
  const Value wide = append(operation, map(operands, widened))[0];
  return result == bf16 && kind_of(operation.op) == OpKind::selection ? upper_half(wide)
                                                                      : convert(wide, result);
}

/// It converts only the window, so that the array stays in place.
Value with_window_updated(Windows windows, const Values& v) {
  const Windows::Update update = std::exchange(windows.update, Windows::Update::replace);
  const Op combine = update == Windows::Update::add       ? Op::add
                     : update == Windows::Update::maximum ? Op::maximum
                                                          : Op::minimum;
  const Value changed = in_f32({combine}, {gather(v[0], v[1], windows), v[2]}, bf16, bf16);
  return scatter(v[0], v[1], changed, windows);
}

Replacement without_bf16(const Rewriting& now, const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  if (operation.op == Op::convert)
    return before_repeating(now, instruction, [&](Value x) { return append(operation, {x})[0]; });
  if (is_one_of(operation.op, {Op::select, Op::pad})) {
    const Value bits = append(operation, map(now.operands(instruction), as_bits))[0];
    // LLVM would make a pad's branches give bf16 again, and without AVX-512 join them in f32.
    return Values{bitcast(operation.op == Op::pad ? opaque(bits, Unknown::replica) : bits, bf16)};
  }
  if (!computes(operation) || operation.op == Op::next_after) return std::nullopt;
  const Values v = now.operands(instruction);
  const Type& type = now.graph.types[instruction.results[0]];
  if (operation.op == Op::iota)
    return Values{convert(iota(now.builder, {f32, type.shape}, operation.get<Iota>().axis), bf16)};
  if (operation.op == Op::scatter) {
    // With several windows, each step must be rounded. That is left to XLA.
    if (v[1].rank() > 1) return std::nullopt;
    return Values{with_window_updated(operation.get<Windows>(), v)};
  }
  return Values{in_f32(operation, v, bf16, type.dtype)};
}

Replacement without_f16(const Rewriting& now, const Instruction& instruction) {
  constexpr std::int64_t kFewestElements = 1 << 10;
  const Operation& operation = instruction.operation;
  if (!is_one_of(operation.op, {Op::reduce_max, Op::reduce_min, Op::remainder, Op::cumulative}) ||
      now.graph.types[instruction.operands[0]].size() < kFewestElements)
    return std::nullopt;
  return Values{in_f32(operation, now.operands(instruction), f16, f16)};
}

/// `visit` sees each instruction that touches bf16, but for those in the definitions of kernels.
bool any_with_bf16(const Graph& graph, FunctionRef<bool(const Operation&)> visit) {
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    const auto enter = [&](const Region& region) { return any_with_bf16(*region, visit); };
    return (touches(bf16, graph, each) && visit(each.operation)) ||
           (each.operation.op != Op::fused && std::ranges::any_of(each.operation.regions, enter));
  });
}

}  // namespace

Region avoid_half_floats(const Region& graph) {
  return rewrite_graph(*graph, [](const Rewriting& now, const Instruction& each) -> Replacement {
    if (touches(bf16, now.graph, each)) return without_bf16(now, each);
    return touches(f16, now.graph, each) ? without_f16(now, each) : std::nullopt;
  });
}

bool only_moves_bf16(const Graph& graph) {
  return any_with_bf16(graph, [](const Operation&) { return true; }) &&
         !any_with_bf16(graph, &computes);
}

}  // namespace systole::detail::cpu
