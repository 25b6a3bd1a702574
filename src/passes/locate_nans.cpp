// Every value gets a shadow, an i32 scalar that names the first source of a NaN in it. Regions take
// and return each value followed by its shadow.
#include "passes/locate_nans.hpp"

#include <map>

#include "primitives/loop.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

Value code(Builder& builder, std::size_t number) {
  return full(builder, {i32, {}}, static_cast<double>(number));
}

/// `shadow` if any of the flags is set.
Value only_if(Value flags, Value shadow) {
  return select(any(flags), shadow, code(*shadow.builder, kNoNan));
}

Values zip(Builder& builder, const Dual& values) {
  return interleave(builder, values, Mask(values.primals.size(), true));
}
Dual unzip(const Values& values) { return deinterleave(values, Mask(values.size() / 2, true)); }

/// The first source among the operands' NaNs that can reach the result.
Value inherited(Builder& builder, const Operation& operation, const Dual& in) {
  Values shadows = in.tangents;
  const Values& v = in.primals;
  if (operation.op == Op::select) {
    shadows = {only_if(v[0] & is_nan(v[1]), shadows[1]), only_if(~v[0] & is_nan(v[2]), shadows[2])};
  } else if (operation.op == Op::scale) {
    shadows[0] = only_if(is_nan(v[0]) & ~is_zero(v[1]), shadows[0]);
  }
  Value first = code(builder, kNoNan);
  for (const Value shadow : shadows) first = minimum(first, shadow);
  return first;
}

class Locator {
 public:
  explicit Locator(std::size_t parameters) : suspects(parameters) {}

  Dual run(const Graph& graph, const Dual& arguments, const std::string& place, Builder& builder) {
    Dual table{Values(graph.types.size()), Values(graph.types.size())};
    Graph::write(table.primals, graph.parameters, arguments.primals);
    Graph::write(table.tangents, graph.parameters, arguments.tangents);
    for (const auto& [operation, operands, results] : graph.instructions) {
      const Dual out = apply(
          operation, {Graph::read(table.primals, operands), Graph::read(table.tangents, operands)},
          place, builder);
      Graph::write(table.primals, results, out.primals);
      Graph::write(table.tangents, results, out.tangents);
    }
    return {Graph::read(table.primals, graph.results), Graph::read(table.tangents, graph.results)};
  }

  std::vector<std::string> suspects;

 private:
  Dual apply(const Operation& operation, Dual in, const std::string& place, Builder& builder) {
    if (operation.regions.empty() || operation.op == Op::fused || operation.op == Op::shard_map)
      return apply_plain(operation, in, place, builder);
    const std::string_view name = operation.source.function;
    const std::string inside =
        fmt::format(", inside {}{}", name.empty() ? to_string(operation.op) : name, place);
    if (!is_loop(operation) && operation.op != Op::cond) {
      return run(*operation.regions[0], in, inside, builder);
    }

    Operation wider = operation;
    for (std::size_t i = 0; i < wider.regions.size(); ++i) {
      const Graph& graph = *operation.regions[i];
      const bool is_test = operation.op == Op::while_loop && i == 0;
      Types types;
      for (const Type& type : graph.parameter_types()) types = join(types, Types{type, {i32, {}}});
      wider.regions[i] = make_region(types, [&](Builder& inner, const Values& v) {
        const Dual out = run(graph, unzip(v), inside, inner);
        return is_test ? out.primals : zip(inner, out);
      });
    }
    if (auto* scan = std::get_if<Scan>(&wider.attributes)) {
      for (std::size_t i = scan->constants + scan->carried; i < in.tangents.size(); ++i)
        in.tangents[i] = repeat(in.tangents[i], scan->length);
      scan->constants *= 2;
      scan->carried *= 2;
    } else if (auto* loop = std::get_if<While>(&wider.attributes)) {
      loop->constants *= 2;
    }
    Values operands = zip(builder, in);
    if (operation.op == Op::cond) operands.erase(operands.begin() + 1);
    Dual out = unzip(builder.apply(wider, operands));
    // The ys of a scan have a shadow for each row.
    for (Value& shadow : out.tangents)
      shadow = reduce(Op::reduce_min, shadow, sequence(0, shadow.rank()));
    return out;
  }

  Dual apply_plain(const Operation& operation, const Dual& in, const std::string& place,
                   Builder& builder) {
    const Values results = builder.apply(operation, in.primals);
    const Value before = inherited(builder, operation, in);
    const Value own = code(builder, suspects.size());
    const Value blamed = select(equal(before, code(builder, kNoNan)), own, before);
    suspects.push_back(describe(operation, in.primals) + place);
    return {results, map(results, [&](Value x) {
              return is_inexact(x.dtype()) ? only_if(is_nan(x), blamed) : code(builder, kNoNan);
            })};
  }

  std::string describe(const Operation& operation, const Values& operands) {
    const auto& [function, derivative] = operation.source;
    const std::string_view op = to_string(operation.op);
    std::string text = fmt::format("{}{}", derivative ? "the derivative of " : "",
                                   function.empty() ? op : function);
    const int number = ++seen_[{text, operation.op}];
    text += fmt::format(" ({} number {}", op, number);
    for (std::size_t i = 0; i < std::min<std::size_t>(operands.size(), 3); ++i)
      text += fmt::format("{} {}", i == 0 ? ", of" : " and", operands[i].type());
    return text + ')';
  }

  std::map<std::pair<std::string, Op>, int> seen_;
};

}  // namespace

Located locate_nans(const Graph& graph) {
  Locator locator(graph.parameters.size());
  const Region located =
      make_region(graph.parameter_types(), [&](Builder& builder, const Values& v) {
        const Values shadows = map(sequence(0, v.size()), [&](std::int64_t i) {
          return only_if(is_nan(v[i]), code(builder, i));
        });
        const Dual out = locator.run(graph, {v, shadows}, "", builder);
        Value first = code(builder, kNoNan);
        for (const Value shadow : out.tangents) first = minimum(first, shadow);
        return join(out.primals, Values{first});
      });
  return {located, std::move(locator.suspects)};
}

}  // namespace systole::detail::passes
