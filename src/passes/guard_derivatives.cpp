#include "passes/guard_derivatives.hpp"

#include "passes/hiding.hpp"
#include "passes/live_elements.hpp"
#include "passes/plan_masks.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// Values, with their masks in the place of tangents.
using Masked = Dual;

Value is_finite(Value x) { return is_zero(x - x); }

/// `plain` where a term of two live factors is not finite, and elsewhere the sum of the finite
/// terms.
Value careful_product(Builder& builder, const Operation& product, const Masked& in, Value plain) {
  const auto of = [&](Value x, Value y) { return builder.apply(product, {x, y})[0]; };
  Values finite, live, bad;
  for (const std::size_t i : {0, 1}) {
    const Value x = in.primals[i], mask = or_all_live(builder, in.tangents[i], x.shape());
    finite.push_back(select(is_finite(x), x, full_like(x, 0)));
    live.push_back(convert(mask, f32));
    bad.push_back(convert(mask & ~is_finite(x), f32));
  }
  const Value spoilt = of(bad[0], live[1]);
  return select(is_zero(spoilt + of(live[0], bad[1])), of(finite[0], finite[1]), plain);
}

Values with_masks(Builder& builder, Masked values, const Mask& marks) {
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i])
      values.tangents[i] = or_all_live(builder, values.tangents[i], values.primals[i].shape());
  }
  return interleave(builder, values, marks);
}

/// Each entry twice if it is marked.
template <class T>
std::vector<T> doubled(const std::vector<T>& list, const Mask& marks) {
  std::vector<T> out;
  for (std::size_t i = 0; i < list.size(); ++i) out.insert(out.end(), marks[i] ? 2 : 1, list[i]);
  return out;
}

class Guard {
 public:
  explicit Guard(bool guards_sums) : planner_{guards_sums} {}

  Masked run(const Graph& graph, const Masked& arguments, const Mask& wanted,
             Builder& builder) const {
    const Mask needed = planner_.needed(graph, present(arguments.tangents), wanted);
    const Uses uses(graph);
    Values values(graph.types.size()), masks(graph.types.size());
    Graph::write(values, graph.parameters, arguments.primals);
    Graph::write(masks, graph.parameters, arguments.tangents);
    for (const Instruction& each : graph.instructions) {
      Operation operation = each.operation;
      const Attribution attribution(operation.source);
      const Masked in{Graph::read(values, each.operands), Graph::read(masks, each.operands)};
      const Mask marks = Graph::read(needed, each.results);
      const bool is_plain = has_ordinary_factor(uses, each);
      if (operation.op == Op::scale && is_ordinary_number(uses, each.operands[1]))
        operation.op = Op::multiply;
      Masked out = bodies_of(operation).empty()
                       ? apply_alone(operation, in, marks, is_plain, builder)
                       : apply_around(operation, in, marks, builder);
      // A seed was scaled only to mark its zeros.
      if (operation.op == Op::scale && uniform_value(uses, each.operands[0]) == 1.0)
        out.primals[0] = in.primals[1];
      Graph::write(values, each.results, out.primals);
      Graph::write(masks, each.results, out.tangents);
    }
    return {Graph::read(values, graph.results), Graph::read(masks, graph.results)};
  }

 private:
  Masked apply_alone(const Operation& operation, const Masked& in, const Mask& wanted,
                     bool is_plain, Builder& builder) const {
    Masked out{builder.apply(operation, in.primals), Values(wanted.size())};
    if (count(wanted) == 0 || !can_hold_zeros(operation, present(in.tangents))) return out;
    const bool is_guarded = planner_.is_guarded(operation) && !is_plain;
    if (operation.op == Op::fused) {
      out.tangents = kernel_masks(operation, in, out.primals, wanted, builder);
    } else {
      out.tangents[0] = live_elements(builder, operation, in.primals, in.tangents, out.primals[0]);
    }
    if (!is_guarded) return out;
    if (is_one_of(operation.op, {Op::dot, Op::convolution, Op::fused})) {
      out.primals = carefully_if_nan(operation, in, out.primals, builder);
    } else {
      const Value plain =
          operation.op == Op::scale ? in.primals[0] * in.primals[1] : out.primals[0];
      out.primals[0] = select(out.tangents[0], plain, full_like(plain, 0));
    }
    return out;
  }

  /// Only the masks are taken from the definition. A loop in it would compute the values too, so
  /// there a zero counts as exact if any that went in was.
  Values kernel_masks(const Operation& kernel, const Masked& in, const Values& results,
                      const Mask& wanted, Builder& builder) const {
    const Graph& definition = *kernel.regions[0];
    if (!contains(definition, Op::scan)) {
      const Mask all = join(wanted, Mask(definition.results.size() - wanted.size()));
      return take(Guard(false).run(definition, in, all, builder).tangents, wanted.size());
    }
    Value found = zeros(builder, {boolean, {}});
    for (const Value mask : pick(in.tangents, present(in.tangents))) found = found | any(~mask);
    return spread(map(pick(results, wanted),
                      [&](Value x) { return ~(is_zero(x) & broadcast(found, x.shape(), {})); }),
                  wanted);
  }

  Values carefully_if_nan(const Operation& operation, const Masked& in, const Values& plain,
                          Builder& builder) const {
    Value found = zeros(builder, {boolean, {}});
    for (const Value result : plain) found = found | any(is_nan(result));
    const Mask marks = present(in.tangents);
    const Values operands = join(interleave(builder, in, marks), plain);
    const Region careful = make_region(types_of(operands), [&](Builder& inner, const Values& v) {
      const Masked own = deinterleave(v, marks);
      if (operation.op != Op::fused)
        return Values{careful_product(inner, operation, own, v.back())};
      const Graph& definition = *operation.regions[0];
      return take(run(definition, own, Mask(definition.results.size()), inner).primals,
                  plain.size());
    });
    return cond(
        builder, found,
        [&](Builder& inner, const Values&) { return inner.inline_graph(*careful, operands); },
        [&](Builder&, const Values&) -> const Values& { return plain; });
  }

  /// A loop, a branch or a call, in which each marked value is followed by its mask.
  Masked apply_around(Operation operation, const Masked& in, const Mask& wanted,
                      Builder& builder) const {
    const Marks marks = planner_.passed(operation, present(in.tangents), wanted);
    // No derivative is taken after this pass, so the rules have served.
    if (is_one_of(operation.op, {Op::custom_jvp, Op::custom_vjp, Op::reverse_loop}))
      return run(*operation.regions[0], in, wanted, builder);
    const Values operands = with_masks(builder, in, marks.parameters);
    for (Region& region : operation.regions) {
      const bool is_test = operation.op == Op::while_loop && &region == operation.regions.data();
      const Mask given = drop(marks.parameters, in.primals.size() - region->parameters.size());
      const Mask returned = is_test ? Mask(1) : marks.results;
      Builder inner;
      const Values parameters = inner.parameters(region->parameter_types());
      const Masked own{parameters,
                       spread(map(pick(parameters, given),
                                  [&](Value x) { return inner.parameter({boolean, x.shape()}); }),
                              given)};
      region = inner.finish(interleave(inner, own, given),
                            with_masks(inner, run(*region, own, returned, inner), returned));
    }
    if (auto* scan = std::get_if<Scan>(&operation.attributes)) {
      const auto parts = cut(marks.parameters, scan->constants, scan->carried);
      scan->constants += count(parts[0]);
      scan->carried += count(parts[1]);
    } else if (auto* loop = std::get_if<While>(&operation.attributes)) {
      loop->constants += count(take(marks.parameters, loop->constants));
    } else if (auto* blocks = std::get_if<Blocks>(&operation.attributes)) {
      blocks->operands = doubled(blocks->operands, marks.parameters);
      blocks->results = doubled(blocks->results, marks.results);
    } else if (auto* batching = std::get_if<Batching>(&operation.attributes)) {
      batching->axes = doubled(batching->axes, marks.parameters);
    }
    return deinterleave(builder.apply(operation, operands), marks.results);
  }

  MaskPlanner planner_;
};

bool is_select(const Operation& operation, Selection why) {
  return operation.op == Op::select && operation.get<Selection>() == why;
}

bool has_select(const Graph& graph, Selection why) {
  return contains(graph, [&](const Operation& each) { return is_select(each, why); });
}

Region without_redundant_selects(const Region& graph) {
  if (!has_select(*graph, Selection::redundant)) return graph;
  return rewrite_graph(*graph, [](const Rewriting& now, const Instruction& each) -> Replacement {
    if (!is_select(each.operation, Selection::redundant)) return std::nullopt;
    return Values{now.operands(each)[1]};
  });
}

}  // namespace

Region guard_derivatives(const Region& graph) {
  if (!contains(*graph, [](const Operation& each) { return each.source.derivative; })) return graph;
  const bool has_branches = has_select(*graph, Selection::masking);
  const Region needed = has_branches ? graph : without_redundant_selects(graph);
  return make_region(graph->parameter_types(), [&](Builder& builder, const Values& v) {
    return Guard(has_branches)
        .run(*needed, {v, Values(v.size())}, Mask(graph->results.size()), builder)
        .primals;
  });
}

}  // namespace systole::detail::passes
