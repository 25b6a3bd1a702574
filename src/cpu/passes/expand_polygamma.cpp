#include "cpu/passes/expand_polygamma.hpp"

#include <cmath>
#include <limits>

#include "passes/hiding.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// Bernoulli's numbers B2, B4, and so on.
constexpr std::array kBernoulli{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

Value raised(Value x, int power) { return power == 1 ? x : x * raised(x, power - 1); }

/// For x from -1 up. The recurrence takes x to where the asymptotic series holds.
Value by_series(int order, Value x) {
  const bool is_wide = x.dtype() == f64;
  const int steps = is_wide ? 11 : 7, terms = is_wide ? 8 : 4;
  const Value far = x + steps, inverse = 1 / far, square = inverse * inverse;
  Value tail = full_like(x, 0);
  for (int k = terms; k > 0; --k) {
    const double weight = std::tgamma(2 * k + order) / std::tgamma(2 * k + 1);
    tail = (tail + kBernoulli[k - 1] * weight) * square;
  }
  const double factorial = std::tgamma(order + 1);
  tail = tail + factorial / 2 * inverse;
  Value sum =
      order == 0 ? tail - unary(Op::log, far) : (tail + factorial / order) * raised(inverse, order);
  for (int k = steps - 1; k >= 0; --k) sum = sum + factorial * raised(1 / (x + k), order + 1);
  return order % 2 == 0 ? -sum : sum;
}

/// Further down, the terms for the poles between x and 0 are those between their mirror images.
Value polygamma_of(int order, Value x) {
  const Value is_mirrored = less(x, full_like(x, -1)), one = full_like(x, 1);
  const Value fraction = x - unary(Op::floor, x);
  const Value near = by_series(order, select(is_mirrored, fraction, x));
  const Value between = by_series(order, select(is_mirrored, 1 - fraction, one)) -
                        by_series(order, select(is_mirrored, 1 - x, one));
  if (order % 2 != 0) return near + between;
  const Value is_pole = is_zero(fraction) & less(x, one);
  return select(is_pole, full_like(x, std::numeric_limits<double>::quiet_NaN()), near - between);
}

/// Each derivative adds 1 to it.
std::optional<double> order_in(const Uses& uses, Id id) {
  const Instruction* maker = uses.producer(id);
  if (maker != nullptr && is_one_of(maker->operation.op, {Op::opaque, Op::broadcast}))
    return order_in(uses, maker->operands[0]);
  if (maker == nullptr || maker->operation.op != Op::add) return uniform_value(uses, id);
  const auto first = order_in(uses, maker->operands[0]),
             second = order_in(uses, maker->operands[1]);
  return first && second ? std::optional(*first + *second) : std::nullopt;
}

Replacement polygamma_by_series(const Rewriting& now, const Instruction& instruction) {
  constexpr std::int64_t kFewestElements = 1 << 9, kHighestOrder = 4;
  const Op op = instruction.operation.op;
  if (op != Op::digamma && op != Op::polygamma) return std::nullopt;
  const Value x = now.table[instruction.operands.back()];
  const auto order = op == Op::digamma ? 0 : order_in(now, instruction.operands[0]);
  if (!order || *order > kHighestOrder || x.type().size() < kFewestElements ||
      (x.dtype() != f32 && x.dtype() != f64))
    return std::nullopt;
  return Values{polygamma_of(static_cast<int>(*order), x)};
}

}  // namespace

Region expand_polygamma(const Region& graph) { return rewrite_graph(*graph, &polygamma_by_series); }

}  // namespace systole::detail::cpu
