// The backward pass of a while_loop, as the steps that reversal.cpp schedules. That copies the
// carry about once for each step. So where the carry is far larger than an iteration's residuals, a
// step is a block of iterations, which stores their residuals as a scan does.
//
// Under vmap all members go through the iterations of the longest loop. Each region's first
// constant is `steps`, the member's own number.
#include "primitives/reverse_while.hpp"

#include "primitives/excerpt.hpp"
#include "primitives/lineage.hpp"
#include "primitives/regions.hpp"
#include "primitives/residuals.hpp"
#include "primitives/reversal.hpp"
#include "primitives/rewinding.hpp"

namespace systole::detail::ir {
namespace {

/// `step` of the arguments in the iterations before `steps`, and `otherwise` in any later one,
/// where null stands for zeros. It is built apart, so that nothing is computed outside the branch.
Values if_running(Builder& builder, Value iteration, Value steps, const Values& arguments,
                  Body step, Values otherwise) {
  const Region apart = make_region(types_of(arguments), step);
  otherwise.resize(apart->results.size());
  return cond(
      builder, less(iteration, steps),
      [&](Builder& taken, const Values&) { return taken.inline_graph(*apart, arguments); },
      [&](Builder& skipped, const Values&) {
        // Nothing reads these zeros, so they need no masks.
        const Attribution attribution({"while_loop", false});
        return or_zeros(skipped, otherwise, apart->result_types());
      });
}

/// `step` maps (counter, carry) to the carry, for a counter from 0 to `trips` - 1.
Values count_up(Builder& builder, Value trips, const Values& carry, Body step) {
  return drop(
      while_loop(
          builder, join(Values{zeros(builder, trips.type())}, carry),
          [&](Builder&, const Values& v) { return Values{less(v[0], trips)}; },
          [&](Builder& inner, const Values& v) { return join(Values{v[0] + 1}, step(inner, v)); }),
      1);
}

/// One iteration of a graph that maps (constants, carry) to (carry, anything else).
Values step_forth(Builder& builder, const Graph& graph, Value iteration, Value steps,
                  const Values& constants, const Values& carry, bool must_stop) {
  const auto step = [&](Builder& inner, const Values& v) { return inner.inline_graph(graph, v); };
  // A member that has ended may run on, since nothing is taken from those iterations.
  if (!must_stop && !may_hang_or_fail(graph)) return step(builder, join(constants, carry));
  return if_running(builder, iteration, steps, join(constants, carry), step, carry);
}

/// A loop's body, and its derivative.
struct Iteration {
  Region pure;
  Scan layout;
  Rewinding parts;

  Values one_by_one(Builder& builder, Value steps, const Values& operands,
                    const Values& totals) const {
    constexpr std::int64_t kBudget = std::int64_t{256} << 20;
    const Region whole =
        make_region(types_of(join(operands, totals)), [&](Builder& own, const Values& v) {
          const Values out = own.inline_graph(*parts.primal, take(v, operands.size()));
          return parts.step_back(own, drop(out, layout.carried), drop(v, operands.size()), {});
        });
    const Mask is_kept = needed_operands(*whole);
    const Region advance = excerpt(*pure, pick(pure->parameters, is_kept),
                                   pick(pure->results, drop(is_kept, layout.constants)));
    const Region retreat = excerpt(
        *whole, pick(whole->parameters, join(is_kept, Mask(totals.size(), true))), whole->results);
    const Values start = join(Values{unary(Op::batch_max, steps), steps}, pick(operands, is_kept));
    const Region forth = make_region(types_of(start), [&](Builder& inner, const Values& v) {
      const auto [counters, constants, carry] = cut(v, 2, layout.constants);
      return step_forth(inner, *advance, v[0], v[1], constants, carry, false);
    });
    const Values all = join(start, totals);
    const auto step = [&](Builder& own, const Values& v) { return own.inline_graph(*retreat, v); };
    const Region back = make_region(types_of(all), [&](Builder& inner, const Values& v) {
      return if_running(inner, v[0], v[1], drop(v, 2), step, drop(v, start.size()));
    });
    return apply_reversal(builder, forth, back, all, kBudget);
  }

  /// Marks the constants, and the parts of the carry that a step back reads or that lead to those.
  /// The others, such as a sum, need be neither stored nor computed again.
  Mask needed_operands(const Graph& step_back) const {
    const auto parameters_behind = [](const Graph& graph, const Ids& values) {
      Mask marked(graph.types.size());
      for (const Id id : values) marked[id] = true;
      return Graph::read(with_ancestors(graph, std::move(marked)), graph.parameters);
    };
    Mask needed = take(parameters_behind(step_back, step_back.results), pure->parameters.size());
    std::fill_n(needed.begin(), layout.constants, true);
    for (std::size_t before = 0; std::exchange(before, count(needed)) != count(needed);) {
      const Mask more =
          parameters_behind(*pure, pick(pure->results, drop(needed, layout.constants)));
      for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || more[i];
    }
    return needed;
  }

  /// The regions take (block, steps, the longest loop's steps, constants, carry).
  Values by_blocks(Builder& builder, Value steps, const Values& operands, const Values& totals,
                   std::int64_t block) const {
    // There are seldom many blocks, and every place has to be filled first.
    constexpr std::int64_t kBudget = std::int64_t{1} << 20;
    const Value longest = unary(Op::batch_max, steps);
    const auto length = static_cast<double>(block);
    const Value blocks = (longest + (length - 1)) / full_like(longest, length);
    const Values all = join(Values{blocks, steps, longest}, operands, totals);
    const auto span_of = [&](const Values& v) {
      const Value first = length * v[0];
      return Span{first, minimum(v[2] - first, full_like(first, length)), v[1]};
    };
    const Region forth =
        make_region(types_of(take(all, 3 + operands.size())), [&](Builder& outer, const Values& v) {
          const Span span = span_of(v);
          const Values constants = take(drop(v, 3), layout.constants);
          return count_up(outer, span.trips, drop(v, 3 + layout.constants),
                          [&](Builder& inner, const Values& w) {
                            return step_forth(inner, *pure, span.first + w[0], span.steps,
                                              constants, drop(w, 1), false);
                          });
        });
    const Region back = make_region(types_of(all), [&](Builder& outer, const Values& v) {
      const auto [constants, carry, so_far] = cut(drop(v, 3), layout.constants, layout.carried);
      return unwind(outer, span_of(v), constants,
                    record(outer, span_of(v), constants, carry, block), so_far);
    });
    return apply_reversal(builder, forth, back, all, kBudget);
  }

  /// The iterations of one block, and the member's `steps`.
  struct Span {
    Value first, trips, steps;
  };

  /// Which of the values that are kept change from one iteration to the next.
  Mask varying() const {
    return Graph::read(varying_values(*parts.primal, layout.constants),
                       drop(parts.primal->results, layout.carried));
  }

  /// Runs a block. Returns the rewound parts of the carry, and the rows that were kept.
  Values record(Builder& builder, const Span& span, const Values& constants, const Values& carry,
                std::int64_t block) const {
    const Graph& primal = *parts.primal;
    const Ids kept = pick(drop(primal.results, layout.carried), varying());
    const Region step =
        excerpt(primal, primal.parameters, join(take(primal.results, layout.carried), kept));
    const Attribution attribution({"while_loop", false});
    const Values empty =
        map(kept, [&](Id id) { return zeros(builder, stacked(primal.types[id], block)); });
    const Values out =
        count_up(builder, span.trips, join(carry, empty), [&](Builder& inner, const Values& v) {
          Values next = step_forth(inner, *step, span.first + v[0], span.steps, constants,
                                   take(drop(v, 1), carry.size()), count(parts.rewound) > 0);
          for (std::size_t i = carry.size(); i < next.size(); ++i)
            next[i] = set_row(v[1 + i], v[0], next[i]);
          return next;
        });
    return join(pick(take(out, carry.size()), parts.rewound), drop(out, carry.size()));
  }

  /// The totals before a block.
  Values unwind(Builder& builder, const Span& span, const Values& constants, const Values& recorded,
                const Values& totals) const {
    const Graph& primal = *parts.primal;
    const Mask changes = varying();
    const Region fixed = excerpt(primal, take(primal.parameters, layout.constants),
                                 pick(drop(primal.results, layout.carried), invert(changes)));
    const auto step = [&](Builder& own, const Values& v) {
      const auto [given, rows, state] = cut(v, constants.size(), count(changes));
      return parts.step_back(own, merge(changes, rows, own.inline_graph(*fixed, given)), state, {});
    };
    const std::size_t arrays = count(parts.rewound);
    const auto iterate = [&](Builder& inner, const Values& v) {
      const Value row = span.trips - v[0] - 1;
      const Values rows = map(drop(recorded, arrays), [&](Value all) { return get_row(all, row); });
      return if_running(inner, span.first + row, span.steps, join(constants, rows, drop(v, 1)),
                        step, drop(v, 1));
    };
    return drop(count_up(builder, span.trips, join(take(recorded, arrays), totals), iterate),
                arrays);
  }
};

}  // namespace

Values reverse_while(Builder& builder, const Graph& body, Value steps, const Values& operands,
                     const Mask& perturbed, const Values& totals) {
  const std::size_t carried = body.results.size(), constants = operands.size() - carried;
  const Region pure = without_effects(body);
  Linearization plain = linearize(body, perturbed, drop(perturbed, constants));
  plain.primal = without_effects(*plain.primal);

  if (std::ranges::any_of(body.result_types(), is_large)) {
    // A block's residuals take the room of a few carries, which pays for copying some.
    constexpr double kCarries = 4, kShortestBlock = 8, kLeastRow = 8;
    constexpr std::int64_t kManySteps = 1 << 20;
    const Scan layout{kManySteps, constants, carried};
    const Rewinding parts =
        with_rewinding(with_fewer_residuals(plain, layout, carried), layout, carried);
    const double block = kCarries * bytes_of(body.result_types()) /
                         std::max(stored_bytes(*parts.primal, layout, carried), kLeastRow);
    if (block >= kShortestBlock) {
      return Iteration{pure, layout, parts}.by_blocks(builder, steps, operands, totals,
                                                      static_cast<std::int64_t>(block));
    }
  }
  const Scan layout{1, constants, carried};
  return Iteration{pure, layout, without_rewinding(plain, layout, carried)}.one_by_one(
      builder, steps, operands, totals);
}

}  // namespace systole::detail::ir
