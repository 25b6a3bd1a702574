#include "passes/avoid_xla_faults.hpp"

#include "passes/hiding.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// XLA counts these rightly. It reads a u64 as signed.
bool counts_up_by_one(const Graph& body, const Uses& uses, Id counter, Id next) {
  const Instruction* sum = uses.producer(next, Op::add);
  return is_signed(body.types[counter].dtype) && sum != nullptr && sum->operands[0] == counter &&
         uniform_value(uses, sum->operands[1]) == 1.0;
}

bool may_be_miscounted(const Operation& loop) {
  const Graph &test = *loop.regions[0], &body = *loop.regions[1];
  const std::size_t constants = loop.get<While>().constants;
  const Uses in_test(test), in_body(body);
  for (std::size_t i = constants; i < body.parameters.size(); ++i) {
    const Type& type = body.types[body.parameters[i]];
    if (is_integer(type.dtype) && in_test.readers(test.parameters[i]) > 0 &&
        !counts_up_by_one(body, in_body, body.parameters[i], body.results[i - constants]))
      return true;
  }
  return false;
}

/// Whether XLA may give the value the memory of another, under a new shape or dtype.
bool is_view(const Rewriting& now, Id id) {
  const Instruction* maker = now.producer(id);
  if (maker == nullptr) return false;
  const Op op = maker->operation.op;
  if (op == Op::stop_gradient) return is_view(now, maker->operands[0]);
  return (op == Op::reshape || op == Op::transpose || op == Op::broadcast || op == Op::bitcast) &&
         now.graph.types[maker->operands[0]].size() == now.graph.types[id].size();
}

}  // namespace

Region hide_trip_counts(const Graph& graph, Unknown zero) {
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& each) -> Replacement {
    if (each.operation.op != Op::while_loop || !may_be_miscounted(each.operation))
      return std::nullopt;
    Operation loop = each.operation;
    const Graph& test = *each.operation.regions[0];
    loop.regions[0] = make_region(test.parameter_types(), [&](Builder& inner, const Values& v) {
      return Values{opaque(inner.inline_graph(test, v)[0], zero)};
    });
    return now.builder.apply(loop, now.operands(each));
  });
}

Region hide_angles(const Graph& graph, Unknown zero) {
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& each) -> Replacement {
    const Op op = each.operation.op;
    const bool is_polar = is_one_of(op, {Op::log, Op::log1p, Op::power, Op::sqrt, Op::rsqrt}) &&
                          is_complex(now.graph.types[each.results[0]].dtype);
    if (op != Op::atan2 && !is_polar) return std::nullopt;
    Values operands = now.operands(each);
    operands[0] = opaque(operands[0], zero);
    return now.builder.apply(each.operation, operands);
  });
}

Region separate_updates(const Graph& graph) {
  return rewrite_graph(graph, [](const Rewriting& now, const Instruction& each) -> Replacement {
    if (each.operation.op != Op::scatter || !is_view(now, each.operands[0])) return std::nullopt;
    Values operands = now.operands(each);
    // Several windows are written by a loop or a kernel of their own.
    if (operands[1].type().size() > std::ssize(each.operation.get<Windows>().sizes))
      return std::nullopt;
    for (const std::size_t i : {1, 2}) {
      if (operands[i].type().size() > 0) operands[i] = unary(Op::unfused, operands[i]);
    }
    return now.builder.apply(each.operation, operands);
  });
}

Region avoid_xla_faults(const Region& graph, bool for_cpu) {
  const Unknown zero = for_cpu ? Unknown::replica : Unknown::barrier;
  Region safe = keep_roundings(*graph, zero);
  if (contains(*safe, Op::while_loop)) safe = hide_trip_counts(*safe, zero);
  safe = hide_angles(*safe, zero);
  if (!for_cpu) return keep_grouping(*safe, zero);
  return contains(*safe, Op::scatter) ? separate_updates(*safe) : safe;
}

}  // namespace systole::detail::passes
