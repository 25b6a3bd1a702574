#include "cpu/passes/stencils.hpp"

#include <map>
#include <unordered_map>

#include "cpu/passes/fix_starts.hpp"
#include "cpu/passes/formula.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "passes/hiding.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// Whether a window covers most of a large array, in rows that fill several vectors.
bool is_wide(const Type& window, const Type& whole) {
  constexpr std::int64_t kShortestRow = 16;
  return whole.size() > kMostOutlinedElements && window.rank() == whole.rank() &&
         2 * window.size() > whole.size() && window.shape.back() >= kShortestRow &&
         !is_complex(whole.dtype);
}

bool has_wide_window(const Graph& graph, const Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  const Op op = operation.op;
  if (op == Op::slice || op == Op::gather)
    return is_wide(graph.types[results[0]], graph.types[operands[0]]);
  return (op == Op::pad || op == Op::scatter) &&
         is_wide(graph.types[operands[op == Op::pad ? 0 : 2]], graph.types[results[0]]);
}

/// Where the one window of a gather or a scatter lies, if that is known.
std::optional<Slice> window_of(const Rewriting& now, const Instruction& instruction) {
  const Instruction* maker = now.producer(instruction.operands[1]);
  const auto start = maker == nullptr ? std::nullopt : constant_integers(maker->operation);
  if (!start) return std::nullopt;
  const Shape& whole = now.graph.types[instruction.operands[0]].shape;
  const Dims& sizes = instruction.operation.get<Windows>().sizes;
  Slice window{Dims(whole.size(), 0), whole, Dims(whole.size(), 1)};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    window.start[axis] = std::clamp<std::int64_t>((*start)[axis], 0, whole[axis] - sizes[axis]);
    window.stop[axis] = window.start[axis] + sizes[axis];
  }
  return window;
}

/// There is a mask for each axis, because XLA would store one that has the array's shape.
Value select_window(const Slice& window, Value inside, Value outside) {
  const Shape& whole = outside.shape();
  for (std::int64_t axis = 0; axis < std::ssize(whole); ++axis) {
    const std::int64_t start = window.start[axis], size = window.stop[axis] - start;
    if (size == whole[axis]) continue;
    const Value ones = full(*outside.builder, {boolean, {size}}, 1);
    const Value mask = pad(ones, {{start}, {whole[axis] - start - size}, {0}});
    inside = select(broadcast(mask, whole, {axis}), inside, outside);
  }
  return inside;
}

Padding margins_of(const Slice& window, const Shape& whole) {
  Padding margins{window.start, whole, Dims(whole.size(), 0)};
  for (std::size_t axis = 0; axis < whole.size(); ++axis) margins.high[axis] -= window.stop[axis];
  return margins;
}

/// XLA computes the operand of a pad under a branch, and LLVM does not vectorise a branch that
/// loads a scalar. So what is padded must come from stored arrays and constants alone.
Value from_memory(const Rewriting& now, Id id) {
  const Instruction* cut = now.producer(id, Op::slice);
  if (cut == nullptr) return unary(Op::barrier, now.table[id]);
  return append(cut->operation, {unary(Op::barrier, now.table[cut->operands[0]])})[0];
}

/// An array that has a formula's value in the window, and anything around it.
Value in_window(const Rewriting& now, const Formula& formula, const Slice& window,
                const Shape& whole) {
  const Padding margins = margins_of(window, whole);
  const auto input = [&](Id id) {
    const Instruction* cut = now.producer(id, Op::slice);
    const bool is_in_place = cut != nullptr && cut->operation.get<Slice>() == window &&
                             now.graph.types[cut->operands[0]].shape == whole;
    return is_in_place ? now.table[cut->operands[0]] : pad(from_memory(now, id), margins);
  };
  const auto repetition = [&](Value x, const Dims& axes) {
    if (x.shape() != at(whole, axes)) {
      x = pad(x, {at(margins.low, axes), at(margins.high, axes), Dims(axes.size(), 0)});
      x = unary(Op::barrier, x);
    }
    return broadcast(x, whole, axes);
  };
  return formula.evaluate(input, repetition)[0];
}

Replacement widen_update(const Rewriting& now, const Instruction& scatter) {
  const std::optional<Slice> window = window_of(now, scatter);
  if (!window) return std::nullopt;
  const Value old = now.table[scatter.operands[0]];
  Value values = in_window(now, Formula(now, {scatter.operands[2]}), *window, old.shape());
  const Windows::Update update = scatter.operation.get<Windows>().update;
  if (update == Windows::Update::add) values = old + values;
  if (update == Windows::Update::maximum) values = maximum(old, values);
  if (update == Windows::Update::minimum) values = minimum(old, values);
  return Values{select_window(*window, values, old)};
}

/// The derivative of a stencil is a sum of such pads. A single one is left to XLA.
Replacement widen_pad(const Rewriting& now, const Instruction& instruction) {
  const Type& whole = now.graph.types[instruction.results[0]];
  const auto is_term = [&](const Instruction& each) {
    return each.operation.op == Op::pad && now.graph.types[each.results[0]] == whole &&
           has_wide_window(now.graph, each);
  };
  const auto& [low, high, interior] = instruction.operation.get<Padding>();
  if (interior != Dims(whole.rank(), 0) ||
      std::ranges::count_if(now.graph.instructions, is_term) < 2)
    return std::nullopt;

  const Formula formula(now, instruction.operands);
  const Shape& inner = now.graph.types[instruction.operands[0]].shape;
  const auto padded = [&](Value x) { return append(instruction.operation, {x}); };
  // Storing the result once is cheaper than storing each input.
  const auto is_at_hand = [&](Id id) {
    return now.producer(id, Op::slice) != nullptr ||
           (now.producer(id) == nullptr && !formula.repeats_variables());
  };
  if (!std::ranges::all_of(formula.inputs(), is_at_hand))
    return padded(unary(Op::barrier, now.table[instruction.operands[0]]));
  if (!formula.repeats_variables()) {
    return padded(
        formula.evaluate([&](Id id) { return from_memory(now, id); },
                         [&](Value x, const Dims& axes) { return broadcast(x, inner, axes); })[0]);
  }
  Slice window{low, whole.shape, Dims(whole.rank(), 1)};
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) window.stop[axis] -= high[axis];
  return Values{select_window(window, in_window(now, formula, window, whole.shape),
                              zeros(now.builder, whole))};
}

Replacement widen_window(const Rewriting& now, const Instruction& instruction) {
  if (!has_wide_window(now.graph, instruction)) return std::nullopt;
  if (instruction.operation.op == Op::scatter) return widen_update(now, instruction);
  if (instruction.operation.op == Op::pad) return widen_pad(now, instruction);
  return std::nullopt;
}

Replacement gather_as_slice(const Rewriting& now, const Instruction& instruction) {
  if (instruction.operation.op != Op::gather || !has_wide_window(now.graph, instruction))
    return std::nullopt;
  const std::optional<Slice> window = window_of(now, instruction);
  if (!window) return std::nullopt;
  return Values{slice(now.table[instruction.operands[0]], *window)};
}

/// Whether the values of a scatter are made from several slices of the array that it updates.
bool reads_neighbours(const Graph& graph, const Instruction& scatter) {
  Mask is_read(graph.types.size());
  is_read[scatter.operands[2]] = true;
  int slices = 0;
  for (auto it = graph.instructions.rbegin(); it != graph.instructions.rend(); ++it) {
    if (count(Graph::read(is_read, it->results)) == 0) continue;
    if (it->operation.op == Op::slice && it->operands[0] == scatter.operands[0]) ++slices;
    if (!is_elementwise(it->operation.op)) continue;
    for (const Id id : it->operands) is_read[id] = true;
  }
  return slices > 1;
}

/// Whether a term is made from a window of the array, other than through a result of the graph.
bool reads_window_of(const Graph& graph, Id term, Id array) {
  Mask is_read(graph.types.size());
  is_read[term] = true;
  const Mask before = with_ancestors(graph, is_read, graph.results);
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    return is_one_of(each.operation.op, {Op::slice, Op::gather}) && each.operands[0] == array &&
           before[each.results[0]];
  });
}

/// Whether a step changes each large array that it carries only by writes and sums that can be in
/// place.
bool works_in_place(const Graph& body, const Scan& loop) {
  const Uses uses(body);
  for (std::size_t i = 0; i < loop.carried; ++i) {
    Id id = body.results[i];
    if (body.types[id].size() <= kMostOutlinedElements) continue;
    const Id old = body.parameters[loop.constants + i];
    while (const Instruction* maker = uses.producer(id)) {
      const Op op = maker->operation.op;
      if (op == Op::scatter ? reads_neighbours(body, *maker)
                            : op != Op::add || reads_window_of(body, maker->operands[1], old))
        return false;
      id = maker->operands[0];
    }
    if (id != old) return false;
  }
  return true;
}

/// Whether a scan's body is short, and has a wide window of an array like one that it carries.
bool is_stencil_step(const Graph& body, const Scan& loop) {
  constexpr std::size_t kLongestStep = 250;
  const Types carry = take(body.result_types(), loop.carried);
  const auto is_plain = [](const Instruction& each) {
    return each.operation.regions.empty() && kind_of(each.operation.op) != OpKind::routine;
  };
  const auto shifts = [&](const Instruction& each) {
    return is_one_of(each.operation.op, {Op::slice, Op::gather}) && has_wide_window(body, each) &&
           std::ranges::count(carry, body.types[each.operands[0]]) > 0;
  };
  return body.instructions.size() <= kLongestStep &&
         std::ranges::all_of(body.instructions, is_plain) &&
         std::ranges::any_of(body.instructions, shifts);
}

/// Arrays that take turns need a step each to come round, and a single one needs a way out and
/// back.
std::int64_t steps_per_iteration(const Graph& body, const Scan& loop) {
  const auto is_field = [](const Type& type) {
    return type.size() > kMostOutlinedElements && type.dtype != boolean;
  };
  return std::clamp<std::int64_t>(
      std::ranges::count_if(take(body.result_types(), loop.carried), is_field), 2, 4);
}

/// The scatter that makes a carry by clearing a wide window, or null. In the derivative of a step
/// that overwrites a buffer, it leaves only the margin.
const Instruction* clearing_of(const Graph& body, const Uses& uses, Id carry) {
  const Instruction* last = uses.producer(carry, Op::scatter);
  const bool clears = last != nullptr && uses.readers(carry) == 1 && has_wide_window(body, *last) &&
                      uses.producer(last->operands[1], Op::constant) != nullptr &&
                      uniform_value(uses, last->operands[2]).has_value();
  return clears ? last : nullptr;
}

/// A step that leaves those clearings to the next one, where they need no array of their own.
struct UnclearedStep {
  UnclearedStep(const Graph& whole, std::size_t carried) : body(whole) {
    const Uses uses(whole);
    for (std::size_t i = 0; i < carried; ++i) {
      const Instruction* last = clearing_of(whole, uses, whole.results[i]);
      if (last == nullptr) continue;
      body.results[i] = last->operands[0];
      clearings[i] = excerpt(whole, {last->operands[0]}, last->results);
    }
  }

  /// `state` is a counter and then the carry.
  Values cleared(Values state) const {
    for (const auto& [i, clearing] : clearings)
      state[1 + i] = state[0].builder->inline_graph(*clearing, {state[1 + i]})[0];
    return state;
  }

  Graph body;
  std::map<std::size_t, Region> clearings;
};

/// The new loops carry (counter, carry, ys), and find the rows of the xs and ys by that counter.
/// So the next passes see that a row is not a stored array.
Replacement unroll_stencil(const Rewriting& now, const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  if (operation.op != Op::scan) return std::nullopt;
  const Scan& loop = operation.get<Scan>();
  const Graph& body = *operation.regions[0];
  if (loop.length == 0 || !is_stencil_step(body, loop)) return std::nullopt;
  const UnclearedStep uncleared(body, loop.carried);
  const std::int64_t together =
      works_in_place(uncleared.body, loop) ? 1 : steps_per_iteration(body, loop);

  const auto parts = cut(now.operands(instruction), loop.constants, loop.carried);
  const auto step = [&](Builder& builder, const Values& state) {
    const Value row = loop.reverse ? static_cast<double>(loop.length - 1) - state[0] : state[0];
    const Values old = drop(state, 1);
    const Values x = map(parts[2], [&](Value all) { return get_row(all, row); });
    Values next = builder.inline_graph(uncleared.body, join(parts[0], take(old, loop.carried), x));
    for (std::size_t i = loop.carried; i < next.size(); ++i)
      next[i] = set_row(old[i], row, next[i]);
    return join(Values{state[0] + 1}, next);
  };
  const Types ys = drop(now.graph.types_of(instruction.results), loop.carried);
  Values state = join(Values{zeros(now.builder, {i64, {}})}, parts[1],
                      or_zeros(now.builder, Values(ys.size()), ys));
  const auto run = [&](std::int64_t iterations, std::int64_t steps) {
    if (iterations == 0) return;
    state = scan(now.builder, iterations, state, {}, [&](Builder& inner, Values values) {
      for (std::int64_t i = 0; i < steps; ++i) values = step(inner, uncleared.cleared(values));
      return values;
    });
  };
  // The first step has nothing to clear.
  const std::int64_t first = uncleared.clearings.empty() ? 0 : 1, rest = loop.length - first;
  if (first > 0) state = step(now.builder, state);
  run(rest / together, together);
  run(rest % together, 1);
  return drop(uncleared.cleared(state), 1);
}

/// The values to store: those before a barrier, arithmetic on padded windows that is read twice,
/// and arithmetic on windows that is itself read through one.
Mask values_behind_barriers(const Graph& graph) {
  const Uses uses(graph);
  const std::size_t size = graph.types.size();
  Mask stored(size), is_sliced(size), has_pads(size), has_windows(size);
  for (const Instruction& each : graph.instructions) {
    if (each.operation.op == Op::barrier) stored[each.operands[0]] = true;
    if (each.operation.op == Op::slice && has_wide_window(graph, each))
      is_sliced[each.operands[0]] = true;
  }
  for (const Instruction& each : graph.instructions) {
    const Op op = each.operation.op;
    if (each.results.size() != 1) continue;
    const Id id = each.results[0];
    if (op == Op::pad || op == Op::slice) {
      has_windows[id] = has_wide_window(graph, each);
      has_pads[id] = op == Op::pad && has_windows[id];
    }
    if (!is_elementwise(op) && op != Op::concatenate) continue;
    const bool pads = count(Graph::read(has_pads, each.operands)) > 0;
    const bool windows = count(Graph::read(has_windows, each.operands)) > 0;
    stored[id] = stored[id] || (pads && uses.readers(id) > 1) || (windows && is_sliced[id]);
    has_pads[id] = pads && !stored[id];
    has_windows[id] = windows && !stored[id];
  }
  return stored;
}

Region place_barriers(const Graph& graph) {
  std::unordered_map<const Graph*, Mask> stored;
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& each) -> Replacement {
    const Op op = each.operation.op;
    // A value gets one barrier, for all its readers. See `Workaround::no_barriers`.
    if (op == Op::barrier) return now.operands(each);
    if (kind_of(op) >= OpKind::routine) return std::nullopt;
    Mask& own = stored[&now.graph];
    if (own.empty()) own = values_behind_barriers(now.graph);
    if (!own[each.results[0]]) return std::nullopt;
    return append({Op::barrier}, now.builder.apply(each.operation, now.operands(each)));
  });
}

}  // namespace

bool has_wide_windows(const Graph& graph) {
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    return has_wide_window(graph, each) ||
           (kind_of(each.operation.op) == OpKind::control &&
            std::ranges::any_of(each.operation.regions,
                                [](const Region& region) { return has_wide_windows(*region); }));
  });
}

Region widen_windows(const Graph& graph) {
  return place_barriers(*rewrite_graph(*rewrite_graph(graph, &gather_as_slice), &widen_window));
}

Region unroll_stencils(const Graph& graph) { return rewrite_graph(graph, &unroll_stencil); }

}  // namespace systole::detail::cpu
