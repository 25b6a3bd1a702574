#include "lift/raise/limits.hpp"

#include <bit>

namespace systole::detail::lift {

bool varies_in(const AffineForm& form, const TermLoop& loop) {
  return std::ranges::any_of(form.factors,
                             [&](const auto& each) { return varies_in(each.first, loop); });
}

// A bound that is a word may be anything. No loop can tell it from one that is merely huge.
Term LimitSearch::with_small_bound(Term condition) {
  if (!(condition->is(Opcode::less) || condition->is(Opcode::unsigned_less))) return condition;
  Term bound = condition->operands[1];
  if (bound->kind != kWord || varies_in(bound, loop_) ||
      domain_.exact(bound, condition->is(Opcode::less)))
    return condition;
  const AffineForm x = domain_.modular(condition->operands[0]);
  const Term k = terms_.counter(loop_);
  if (x.factor(k) <= 0 || !domain_.is_within(x.without(k), {0, kLargestCount / 2}))
    return condition;
  if (condition->is(Opcode::less))
    bound =
        terms_.select(terms_.binary(Opcode::less, bound, terms_.word(0)), terms_.word(0), bound);
  return terms_.binary(Opcode::less, condition->operands[0], at_most(terms_, bound, kLargestCount));
}

// What the test says, if nothing wraps.
std::optional<CounterLimit> LimitSearch::limit_from(const AffineTest& test) {
  const Term k = terms_.counter(loop_);
  const bool is_inequality = test.kind == AffineTest::Kind::nonnegative;
  const AffineForm form = !is_inequality && test.form.factor(k) > 0 ? -test.form : test.form;
  CounterLimit limit{form.without(k) + (is_inequality ? 1 : 0), -form.factor(k)};
  if (test.kind == AffineTest::Kind::zero || limit.step <= 0 || limit.step > kLargestCount ||
      varies_in(limit.room, loop_) ||
      !domain_.is_within(limit.room, {is_inequality ? -2 * kLargestCount : 0, 2 * kLargestCount}) ||
      !(is_inequality || domain_.is_multiple(limit.room, limit.step)))
    return std::nullopt;
  // The first iteration runs in any case.
  if (!domain_.is_within(limit.room, {1 - limit.step, 2 * kLargestCount})) {
    const Term room = limit.room.term(terms_), none = terms_.word(0);
    limit.room =
        domain_.modular(terms_.select(terms_.binary(Opcode::less, room, none), none, room));
  }
  return limit;
}

// The limit is a guess until the test is proved not to wrap in the iterations that it allows.
std::optional<CounterLimit> LimitSearch::limit_of(Term condition) {
  LoopDomain inside = domain_;
  const Term k = terms_.counter(loop_);
  condition = with_small_bound(condition);
  const std::optional<AffineTest> test = inside.hopeful_test(condition, loop_);
  const std::optional<CounterLimit> limit = test ? limit_from(*test) : std::nullopt;
  if (!test || !limit) return std::nullopt;
  inside.assume(k, {0, 2 * kLargestCount});
  for (const Term each : conditions_for(*limit, k)) inside.assume(each);
  const std::optional<AffineTest> proved = inside.test(condition);
  const bool is_same =
      proved && proved->kind == test->kind && inside.is_within(proved->form - test->form, {0, 0});
  return is_same ? limit : std::nullopt;
}

// In `i <= n` the counter might wrap. But if it indexes an array, the loop fails long before.
std::optional<CounterLimit> LimitSearch::checked_limit_of(Term condition, const TermLoop& old,
                                                          FunctionRef<Term(Term)> copy) {
  LoopDomain passed = domain_;
  const TermList tests = conjuncts(terms_, old.goes_on);
  for (const Term check : conjuncts(terms_, old.next[kRunning])) {
    if (check->is(Opcode::unsigned_less_equal) && std::ranges::count(tests, check) == 0)
      passed.assume(copy(check));
  }
  std::optional<AffineTest> test = passed.test(copy(condition));
  if (!test) return std::nullopt;
  const AffineForm written = test->form;
  for (const auto& [atom, factor] : written.factors) {
    if (atom->form != TermForm::carried || atom->loop != &old || old.again[atom->number] == nullptr)
      continue;
    const auto next = passed.exact(copy(old.again[atom->number]));
    const auto first = domain_.exact(loop_.initial[atom->number]);
    if (!next || !first || *next != AffineForm::of(atom) + next->constant) return std::nullopt;
    test->form = test->form.without(atom) +
                 factor * (*first + next->constant * AffineForm::of(terms_.counter(loop_)));
  }
  return limit_from(*test);
}

// A counter that runs until it equals its bound gets there, wrapping or not, unless it steps
// over.
std::optional<CounterLimit> LimitSearch::wrapping_limit_of(Term condition) {
  if (!is_opposite(condition) || !condition->operands[0]->is(Opcode::equal)) return std::nullopt;
  const TermList& sides = condition->operands[0]->operands;
  if (sides[0]->kind.floating) return std::nullopt;
  const Term k = terms_.counter(loop_);
  AffineForm gap = domain_.modular(terms_.binary(Opcode::subtract, sides[0], sides[1]));
  if (gap.factor(k) > 0) gap = -gap;
  const std::int64_t step = -std::max(gap.factor(k), -kLargestCount);
  const AffineForm room = gap.without(k);
  if (step <= 0 || step >= kLargestCount ||
      !std::has_single_bit(static_cast<std::uint64_t>(step)) || !room.over(step) ||
      room.constant % step != 0 || varies_in(room, loop_))
    return std::nullopt;
  const Term distance =
      terms_.convert(Opcode::unsigned_convert, room.term(terms_, sides[0]->kind), kWord);
  const Term steps = terms_.binary(Opcode::unsigned_divide, distance, terms_.word(step));
  return CounterLimit{domain_.modular(at_most(terms_, steps, kLargestCount)), 1};
}

// Those on the number of an iteration. To stay below a minimum is to stay below both its sides.
TermList LimitSearch::conditions_for(const CounterLimit& limit, Term k) {
  for (const auto& [atom, factor] : limit.room.factors) {
    const auto sides = domain_.extreme_of(atom, factor > 0);
    if (!sides) continue;
    const AffineForm rest = limit.room.without(atom);
    return ir::join(conditions_for({rest + factor * (*sides)[0], limit.step}, k),
                    conditions_for({rest + factor * (*sides)[1], limit.step}, k));
  }
  const AffineForm slack = limit.room + (limit.step - 1) - limit.step * AffineForm::of(k);
  return {terms_.binary(Opcode::less_equal, terms_.word(0),
                        slack.over(limit.step).value_or(slack).term(terms_))};
}

}  // namespace systole::detail::lift
