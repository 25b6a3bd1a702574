// The state is (clock, logs...). It is passed through every region that has an effect in it.
#include "passes/record_watches.hpp"

#include "primitives/ops.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

constexpr std::int64_t kMostRows = 10'000;
constexpr std::int64_t kMostBytes = std::int64_t{64} << 20;
/// More runs than any log could hold.
constexpr std::int64_t kEndless = std::int64_t{1} << 31;

/// The regions that run, which leaves out derivative rules.
std::vector<Region> running(const Operation& operation) {
  const bool is_custom = operation.op == Op::custom_jvp || operation.op == Op::custom_vjp;
  return is_custom ? take(operation.regions, 1) : operation.regions;
}

/// One log for each effect, in the order of the text. `runs` bounds how often the graph runs.
void plan(const Graph& graph, std::int64_t runs, const Dims& given, std::vector<WatchLog>& logs) {
  for (const auto& [operation, operands, results] : graph.instructions) {
    if (operation.op == Op::watch) {
      std::int64_t bytes = 1;
      for (const Type& type : graph.types_of(operands))
        bytes += static_cast<std::int64_t>(type.bytes());
      const std::int64_t room = std::clamp<std::int64_t>(kMostBytes / bytes, 2, kMostRows);
      const std::int64_t rows =
          given.empty() ? std::clamp<std::int64_t>(runs, 1, room) : given.at(logs.size());
      const Types values =
          map(graph.types_of(operands), [&](const Type& type) { return stacked(type, rows); });
      logs.push_back({operation.get<Watch>(), join(Types{{i64, {}}, {i64, {rows}}}, values), runs});
    } else if (operation.op == Op::check) {
      logs.push_back({operation.get<Watch>(), {{i64, {}}, {i64, {1}}, {i32, {1}}}});
    }
    const std::int64_t repeats = operation.op == Op::scan
                                     ? std::min(operation.get<Scan>().length, kEndless)
                                 : operation.op == Op::while_loop ? kEndless
                                                                  : 1;
    for (const Region& region : running(operation))
      plan(*region, std::min(runs * repeats, kEndless), given, logs);
  }
}

std::size_t state_size(const std::vector<WatchLog>& logs) {
  std::size_t size = 0;
  for (const WatchLog& log : logs) size += log.types.size();
  return size;
}

/// How many entries of the state belong to the effects of a graph.
std::size_t state_size(const Graph& graph) {
  std::vector<WatchLog> logs;
  plan(graph, 1, {}, logs);
  return state_size(logs);
}

/// Writes to the log that starts at `state[first]`.
Values logged(Values state, std::size_t first, const Values& operands) {
  const Value count = state[first];
  const std::int64_t rows = state[first + 1].shape()[0];
  const std::int64_t half = rows / 2;
  const Value kept = full_like(count, static_cast<double>(half));
  const Value later = kept + binary(Op::remainder, count - kept, static_cast<double>(rows) - kept);
  const Value row = select(less(count, kept), count, later);
  state[0] = state[0] + 1;
  state[first] = count + 1;
  const Values entries = join(Values{state[0]}, operands);
  for (std::size_t i = 0; i < entries.size(); ++i)
    state[first + 1 + i] = set_row(state[first + 1 + i], row, entries[i]);
  return state;
}

/// The same for a check. Its one row is written over until it holds a failure.
Values checked(Values state, std::size_t first, Value codes) {
  // Unsigned, so that 0 is the least of all, and also the largest of none.
  const Value largest = reduce(Op::reduce_max, bitcast(codes, u32), sequence(0, codes.rank()));
  const Value is_free = is_zero(state[first + 2]);
  state[0] = state[0] + 1;
  state[first + 1] = select(is_free, repeat(state[0], 1), state[first + 1]);
  state[first + 2] = select(is_free, repeat(bitcast(largest, i32), 1), state[first + 2]);
  state[first] = convert(~is_zero(reshape(state[first + 2], {})), i64);
  return state;
}

/// These return (state, results). The first effect's log starts at `state[first]`.
Values run(const Graph& graph, const Values& arguments, Values state, std::size_t first,
           Builder& builder);

Values run_scan(const Operation& operation, const Values& operands, const Values& state,
                std::size_t first, Builder& builder) {
  Scan scan = operation.get<Scan>();
  const Graph& body = *operation.regions[0];
  const Types types = body.parameter_types();
  const Region region =
      make_region(join(take(types, scan.constants), types_of(state), drop(types, scan.constants)),
                  [&](Builder& inner, const Values& v) {
                    const auto [constants, own, rest] = cut(v, scan.constants, state.size());
                    return run(body, join(constants, rest), own, first, inner);
                  });
  scan.carried += state.size();
  return builder.apply({Op::scan, scan, {region}},
                       join(take(operands, scan.constants), state, drop(operands, scan.constants)));
}

// A test cannot change the state, so it runs before the loop and at the end of the body.
Values run_while(const Operation& operation, const Values& operands, const Values& state,
                 std::size_t first, Builder& builder) {
  const Values constants = take(operands, operation.get<While>().constants);
  const Graph& test = *operation.regions[0];
  const std::size_t size = state.size();
  // (state, carry) -> (state, whether to go on, carry)
  const auto tested = [&](Builder& at, const Values& v) {
    return join(run(test, join(constants, drop(v, size)), take(v, size), first, at), drop(v, size));
  };
  const Values last = while_loop(
      builder, tested(builder, join(state, drop(operands, constants.size()))),
      [&](Builder&, const Values& v) { return Values{v[size]}; },
      [&](Builder& inner, const Values& v) {
        return tested(inner, run(*operation.regions[1], join(constants, drop(v, size + 1)),
                                 take(v, size), first + state_size(test), inner));
      });
  return join(take(last, size), drop(last, size + 1));
}

Values run_cond(const Operation& operation, const Values& operands, const Values& state,
                std::size_t first, Builder& builder) {
  const Values arguments = join(state, drop(operands, 1));
  const auto branches = map(operation.regions, [&](const Region& branch) {
    const std::size_t own = std::exchange(first, first + state_size(*branch));
    return make_region(types_of(arguments), [&](Builder& inner, const Values& v) {
      return run(*branch, drop(v, state.size()), take(v, state.size()), own, inner);
    });
  });
  return builder.apply({Op::cond, {}, branches}, join(take(operands, 1), arguments));
}

Values run(const Graph& graph, const Values& arguments, Values state, std::size_t first,
           Builder& builder) {
  Values table(graph.types.size());
  Graph::write(table, graph.parameters, arguments);
  for (const auto& [operation, operands, results] : graph.instructions) {
    const Values values = Graph::read(table, operands);
    if (!has_effects(operation)) {
      Graph::write(table, results, builder.apply(operation, values));
    } else if (is_effect(operation)) {
      state = operation.op == Op::watch ? logged(state, first, values)
                                        : checked(state, first, values[0]);
      first += 2 + values.size();
    } else {
      const Values out =
          operation.op == Op::scan         ? run_scan(operation, values, state, first, builder)
          : operation.op == Op::while_loop ? run_while(operation, values, state, first, builder)
          : operation.op == Op::cond       ? run_cond(operation, values, state, first, builder)
                                     : run(*operation.regions.at(0), values, state, first, builder);
      Graph::write(table, results, drop(out, state.size()));
      state = take(out, state.size());
      for (const Region& region : running(operation)) first += state_size(*region);
    }
  }
  return join(state, Graph::read(table, graph.results));
}

}  // namespace

Recorded record_watches(const Region& graph, const Dims& rows) {
  if (!has_effects(*graph)) return {graph, {}};
  std::vector<WatchLog> logs;
  plan(*graph, 1, rows, logs);
  Types types{{i64, {}}};
  for (const WatchLog& log : logs) types = join(types, log.types);
  return {make_region(graph->parameter_types(),
                      [&](Builder& builder, const Values& v) {
                        const Values out = run(
                            *graph, v, or_zeros(builder, Values(types.size()), types), 1, builder);
                        return join(drop(out, types.size()), drop(take(out, types.size()), 1));
                      }),
          logs};
}

Region keep_failure_codes(const Region& graph, const std::vector<WatchLog>& logs) {
  if (logs.empty()) return graph;
  std::int64_t next = std::ssize(graph->results);
  for (const WatchLog& log : logs) next -= std::ssize(log.types);
  Dims wanted = sequence(0, next);
  for (const WatchLog& log : logs) {
    next += std::ssize(log.types);
    wanted.push_back(next - 1);
  }
  return make_region(graph->parameter_types(), [&](Builder& builder, const Values& v) {
    return at(builder.inline_graph(*graph, v), wanted);
  });
}

}  // namespace systole::detail::passes
