// Conditions, bounds and sets. forms.cpp finds the forms of terms.
#include "lift/raise/domain.hpp"

#include <limits>

namespace systole::detail::lift {
namespace {

__extension__ using Int128 = __int128;

/// isl's time grows with the pieces of a set, so facts that only add precision may have few.
constexpr int kMostPiecesOfBranches = 8, kMostPiecesOfAtoms = 32;

bool has_counter(const AffineForm& form) {
  return std::ranges::any_of(form.factors, [](const auto& each) {
    return each.first->form == TermForm::counter || each.first->form == TermForm::operation;
  });
}

}  // namespace

void LoopDomain::assume(Term condition) {
  // A form that wrapped under the earlier facts may not under the later ones.
  for (const Term each : conjuncts(*terms_, condition)) {
    set_ = set_ & where(each);
    std::erase_if(forms_, [](const auto& known) {
      return std::ranges::any_of(known.second.factors, [](const auto& part) {
        return part.first->form == TermForm::operation;
      });
    });
  }
}

void LoopDomain::assume_simple_parts(Term condition) {
  for (const Term each : conjuncts(*terms_, condition)) {
    const int pieces = where(each).pieces();
    if (pieces <= 1 || pieces * set_.pieces() <= kMostPiecesOfBranches) assume(each);
  }
}

void LoopDomain::assume(Term atom, Interval values) {
  const AffineForm x = AffineForm::of(atom);
  atoms_.insert_or_assign(atom, Atom{values});
  set_ = set_ & space_->nonnegative(x - values.low) & space_->nonnegative(-x + values.high);
}

void LoopDomain::enter(const TermLoop* loop) {
  if (loop == nullptr) return;
  enter(loop->parent);
  assume_simple_parts(loop->reached);
  if (loop->within == nullptr) return;
  const std::int64_t most = std::min(bounds(modular(loop->count)).high, kLargestCount);
  assume(terms_->counter(*loop), {0, most - 1});
  assume(loop->within);
}

std::optional<AffineTest> LoopDomain::test(Term condition) {
  using enum AffineTest::Kind;
  const bool holds = !is_opposite(condition);
  if (!holds) condition = condition->operands[0];
  if (condition->form != TermForm::operation || !is_comparison(condition->code) ||
      condition->operands[0]->kind.floating)
    return std::nullopt;
  const Term x = condition->operands[0], y = condition->operands[1];
  if (condition->code == Opcode::equal) {
    const auto difference = exact(terms_->binary(Opcode::subtract, x, y));
    const auto left = exact(x), right = exact(y);
    if (!difference && !(left && right)) return std::nullopt;
    return AffineTest{left && right ? *left - *right : *difference, holds ? zero : nonzero};
  }
  const bool is_signed = condition->code < Opcode::unsigned_less;
  const auto left = exact(x, is_signed), right = exact(y, is_signed);
  if (!left || !right) return std::nullopt;
  const bool is_strict = condition->is(Opcode::less) || condition->is(Opcode::unsigned_less);
  const AffineForm slack = *right - *left - (is_strict ? 1 : 0);
  return AffineTest{holds ? slack : -slack - 1};
}

std::optional<AffineTest> LoopDomain::hopeful_test(Term condition, const TermLoop& loop) const {
  LoopDomain hopeful = *this;
  hopeful.hoped_ = &loop;
  return hopeful.test(condition);
}

std::optional<std::array<AffineForm, 2>> LoopDomain::extreme_of(Term atom, bool least) {
  if (!atom->is(Opcode::select)) return std::nullopt;
  const auto choice = test(atom->operands[0]);
  const auto x = exact(atom->operands[1]), y = exact(atom->operands[2]);
  if (!choice || choice->kind != AffineTest::Kind::nonnegative || !x || !y) return std::nullopt;
  const AffineForm gap = least ? *y - *x : *x - *y;
  if (choice->form != gap && choice->form != gap - 1) return std::nullopt;
  return std::array{*x, *y};
}

Interval LoopDomain::rough_bounds(const AffineForm& form) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr Interval kAny{Limits::min(), Limits::max()};
  Int128 low = form.constant, high = form.constant;
  for (const auto& [term, factor] : form.factors) {
    const Interval values = atom(term).values;
    const auto [least, most] =
        std::minmax({Int128{factor} * values.low, Int128{factor} * values.high});
    low += least;
    high += most;
    if (low < kAny.low || high > kAny.high) return kAny;
  }
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Interval LoopDomain::bounds(const AffineForm& form) {
  const Interval rough = rough_bounds(form);
  if (form.is_constant()) return rough;
  const Interval tight = (set_ & atoms_of(form)).bounds(form);
  return {std::max(rough.low, tight.low), std::min(rough.high, tight.high)};
}

bool LoopDomain::is_within(const AffineForm& form, Interval limits) {
  if (limits.contains(rough_bounds(form))) return true;
  if (form.is_constant()) return false;
  const IntegerSet outside =
      space_->nonnegative(-form, {limits.low - 1}) | space_->nonnegative(form, {-limits.high - 1});
  return (set_ & atoms_of(form) & outside).is_surely_empty();
}

bool LoopDomain::is_multiple(const AffineForm& form, std::int64_t divisor) {
  if (form.over(divisor)) return form.constant % divisor == 0;
  return ((set_ & atoms_of(form)) - space_->multiple(form, divisor)).is_surely_empty();
}

IntegerSet LoopDomain::atoms_of(const AffineForm& form) {
  IntegerSet all = space_->all();
  for (const auto& [term, factor] : form.factors) {
    const Atom known = atom(term);
    const AffineForm x = AffineForm::of(term);
    // Their constants must not wrap.
    all = all & space_->nonnegative(x + 1, {~known.values.low}) &
          space_->nonnegative(-x, {known.values.high});
    if (known.definition && known.definition->pieces() * all.pieces() <= kMostPiecesOfAtoms)
      all = all & *known.definition;
  }
  return all;
}

IntegerSet LoopDomain::where(const AffineTest& test) {
  const AffineForm& x = test.form;
  if (test.kind == AffineTest::Kind::nonnegative) return atoms_of(x) & space_->nonnegative(x);
  if (test.kind == AffineTest::Kind::zero) return atoms_of(x) & space_->zero(x);
  return atoms_of(x) & (space_->nonnegative(x - 1) | space_->nonnegative(-x - 1));
}

IntegerSet LoopDomain::where(Term condition, int depth) {
  if (condition->is_constant()) return condition->equals(1) ? space_->all() : space_->none();
  if (const auto found = test(condition)) return where(*found);
  // A check of bounds, which a negative offset fails too.
  if (condition->is(Opcode::unsigned_less_equal)) {
    const auto offset = exact(condition->operands[0]), size = exact(condition->operands[1], false);
    if (offset && size) return where(AffineTest{*offset}) & where(AffineTest{*size - *offset});
  }
  const bool holds = !is_opposite(condition);
  const Term inner = holds ? condition : condition->operands[0];
  if (depth == 0 || !(inner->is(Opcode::bit_and) || inner->is(Opcode::bit_or)))
    return space_->all();
  const auto side = [&](Term x) { return where(holds ? x : terms_->opposite(x), depth - 1); };
  const IntegerSet x = side(inner->operands[0]), y = side(inner->operands[1]);
  return inner->is(Opcode::bit_and) == holds ? x & y : x | y;
}

std::optional<bool> LoopDomain::decide(Term condition) {
  if (condition->is_constant()) return condition->equals(1);
  if (const auto found = test(condition)) {
    const Interval values = rough_bounds(found->form);
    if (found->kind == AffineTest::Kind::nonnegative && (values.low >= 0 || values.high < 0))
      return values.low >= 0;
    if (!has_counter(found->form) && !found->form.is_constant()) return std::nullopt;
    if ((set_ & where(*found)).is_surely_empty()) return false;
    if ((set_ & where(terms_->opposite(condition))).is_surely_empty()) return true;
  } else if (condition->is(Opcode::bit_and)) {
    LoopDomain guarded = *this;
    guarded.assume_simple_parts(condition);
    if (guarded.set_.is_surely_empty()) return false;
  }
  return std::nullopt;
}

Term LoopDomain::condition(const AffineTest& test) {
  constexpr Interval kOfInt{std::numeric_limits<std::int32_t>::min(),
                            std::numeric_limits<std::int32_t>::max()};
  const ScalarKind kind = kOfInt.contains(rough_bounds(test.form)) ? kInt : kWord;
  const Term x = test.form.term(*terms_, kind), none = terms_->constant(kind, 0);
  if (test.kind == AffineTest::Kind::nonnegative)
    return terms_->binary(Opcode::less_equal, none, x);
  const Term is_zero = terms_->binary(Opcode::equal, x, none);
  return test.kind == AffineTest::Kind::zero ? is_zero : terms_->opposite(is_zero);
}

}  // namespace systole::detail::lift
