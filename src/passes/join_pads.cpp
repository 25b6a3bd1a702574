#include "passes/join_pads.hpp"

#include <map>

#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// What a sum adds up, or none if that is not only pads.
std::vector<const Instruction*> padded_terms(const Uses& uses, const Instruction& sum) {
  std::vector<const Instruction*> pads;
  for (Ids open = sum.operands; !open.empty();) {
    const Id id = open.back();
    open.pop_back();
    if (const Instruction* pad = uses.producer(id, Op::pad)) {
      pads.push_back(pad);
    } else if (const Instruction* add = uses.producer(id, Op::add);
               add != nullptr && uses.readers(id) == 1) {
      open.insert(open.end(), add->operands.begin(), add->operands.end());
    } else {
      return {};
    }
  }
  return pads;
}

Replacement join_terms(const Rewriting& now, const Instruction& sum) {
  const auto is_pad = [&](Id id) { return now.producer(id, Op::pad) != nullptr; };
  if (sum.operation.op != Op::add || std::ranges::none_of(sum.operands, is_pad))
    return std::nullopt;
  const std::vector<const Instruction*> pads = padded_terms(now, sum);
  if (pads.empty()) return std::nullopt;
  const Shape& whole = now.graph.types[sum.results[0]].shape;
  const std::size_t axis =
      std::ranges::mismatch(whole, now.operands(*pads[0])[0].shape()).in1 - whole.begin();
  if (axis == whole.size()) return std::nullopt;

  std::multimap<std::int64_t, Value> by_start;
  for (const Instruction* pad : pads) {
    const Value part = now.operands(*pad)[0];
    const auto& padding = pad->operation.get<Padding>();
    Shape widened = part.shape();
    widened[axis] = whole[axis];
    if (widened != whole || padding.interior[axis] != 0) return std::nullopt;
    by_start.emplace(padding.low[axis], part);
  }
  Values parts;
  std::int64_t end = 0;
  for (const auto& [start, part] : by_start) {
    if (start != end) return std::nullopt;
    end += parts.emplace_back(part).shape()[axis];
  }
  if (end != whole[axis]) return std::nullopt;
  return Values{concatenate(parts, static_cast<std::int64_t>(axis))};
}

}  // namespace

Region join_pads(const Region& graph) { return rewrite_graph(*graph, &join_terms); }

}  // namespace systole::detail::passes
