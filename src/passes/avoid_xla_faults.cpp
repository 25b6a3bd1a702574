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

}  // namespace systole::detail::passes
