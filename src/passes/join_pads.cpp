#include "passes/join_pads.hpp"

#include <cstring>
#include <map>

#include "passes/hiding.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// An array that is zero but for `part`, which starts at `low`.
struct PaddedTerm {
  Id part;
  Dims low;
};

/// The term of a scatter that adds one window at a constant place, as the gradient of a small slice
/// does.
std::optional<PaddedTerm> added_window(const Uses& uses, const Instruction& scatter) {
  const auto* windows = std::get_if<Windows>(&scatter.operation.attributes);
  if (scatter.operation.op != Op::scatter || windows->update != Windows::Update::add)
    return std::nullopt;
  const Instruction* starts = uses.producer(scatter.operands[1], Op::constant);
  if (starts == nullptr) return std::nullopt;
  const auto& [type, bytes] = starts->operation.get<Literal>();
  if (type.dtype != i64 || type.rank() != 1) return std::nullopt;
  PaddedTerm term{scatter.operands[2], Dims(type.size())};
  std::memcpy(term.low.data(), bytes.data(), bytes.size());
  return term;
}

/// Appends what an instruction adds up, and tells whether that is only padded arrays.
bool find_terms(const Uses& uses, const Instruction& sum, std::vector<PaddedTerm>& terms) {
  // Each link of a chain of scatters is asked in turn, which must not take quadratic time.
  constexpr std::size_t kMostTerms = 256;
  for (std::vector open{&sum}; !open.empty();) {
    if (terms.size() > kMostTerms) return false;
    const auto& [operation, operands, results] = *open.back();
    const auto window = added_window(uses, *open.back());
    open.pop_back();
    if (operation.op == Op::pad) {
      const auto& padding = operation.get<Padding>();
      if (padding.interior != Dims(padding.interior.size())) return false;
      terms.push_back({operands[0], padding.low});
      continue;
    }
    if (window) terms.push_back(*window);
    if (!window && operation.op != Op::add) return false;
    for (const Id id : take(operands, window ? 1 : 2)) {
      const Instruction* maker = uses.producer(id);
      if (uniform_value(uses, id) == 0.0) continue;
      if (maker == nullptr || (maker->operation.op != Op::pad && uses.readers(id) > 1))
        return false;
      open.push_back(maker);
    }
  }
  return true;
}

Replacement join_terms(const Rewriting& now, const Instruction& sum) {
  const auto is_pad = [&](Id id) { return now.producer(id, Op::pad) != nullptr; };
  const bool may_be_last = sum.operation.op == Op::add ? std::ranges::any_of(sum.operands, is_pad)
                                                       : sum.operation.op == Op::scatter;
  std::vector<PaddedTerm> terms;
  if (!may_be_last || !find_terms(now, sum, terms) || terms.size() < 2) return std::nullopt;
  const Shape& whole = now.graph.types[sum.results[0]].shape;
  const std::size_t axis =
      std::ranges::mismatch(whole, now.graph.types[terms[0].part].shape).in1 - whole.begin();
  if (axis == whole.size()) return std::nullopt;

  std::multimap<std::int64_t, Value> by_start;
  for (auto& [part, low] : terms) {
    Shape widened = now.graph.types[part].shape;
    widened[axis] = whole[axis];
    low.resize(whole.size());
    const std::int64_t start = std::exchange(low[axis], 0);
    if (widened != whole || low != Dims(low.size())) return std::nullopt;
    by_start.emplace(start, now.table[part]);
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
