#include <cmath>

#include "lift/execute/values.hpp"

namespace systole::detail::lift {
namespace {

/// Beyond these, the facts about the oldest terms are forgotten.
constexpr std::size_t kMostFacts = 128;

constexpr auto id_of = [](const std::pair<Term, ValueRange>& fact) { return fact.first->id; };

/// Whether it is an integer that only shifts or widens its first operand.
bool follows_operand(Term term) {
  if (term->form != TermForm::operation || term->kind.floating || term->operands[0]->kind.floating)
    return false;
  if (term->code == Opcode::add) return term->operands[1]->is_constant();
  return is_conversion(term->code) && term->kind.bits > term->operands[0]->kind.bits;
}

ValueRange last_operand(Term term) {
  return ValueRange::only(signed_value(term->operands.back()->number, term->kind));
}

bool is_number(Symbolic x) {
  return x.is_constant() && !std::isnan(real_value(x.term->number, x.kind()));
}

}  // namespace

bool Facts::learn(Term term, const ValueRange& range) {
  if (range.empty()) return false;
  if (term->is_constant() || term->form == TermForm::undefined) return true;
  auto place = std::ranges::lower_bound(ranges_, term->id, {}, id_of);
  if (place == ranges_.end() || place->first != term) place = ranges_.emplace(place, term, range);
  place->second = meet(place->second, range);
  if (place->second.empty()) return false;
  if (ranges_.size() > kMostFacts) ranges_.erase(ranges_.begin());
  if (!follows_operand(term)) return true;
  const Term inner = term->operands[0];
  const Opcode inverse = term->code == Opcode::add ? Opcode::subtract : Opcode::convert;
  return learn(inner, results_of(inverse, term->kind, inner->kind, range, last_operand(term)));
}

std::optional<ValueRange> Facts::find(Term term, int depth) const {
  const auto place = std::ranges::lower_bound(ranges_, term->id, {}, id_of);
  std::optional<ValueRange> own;
  if (place != ranges_.end() && place->first == term) own = place->second;
  if (depth == 0 || !follows_operand(term)) return own;
  const Term operand = term->operands[0];
  const std::optional<ValueRange> inner = find(operand, depth - 1);
  if (!inner) return own;
  const ValueRange derived =
      results_of(term->code, operand->kind, term->kind, *inner, last_operand(term));
  return own ? meet(*own, derived) : derived;
}

Symbolic Facts::refine(Algebra& algebra, Symbolic x) const {
  if (ranges_.empty() || x.is_constant()) return x;
  const std::optional<ValueRange> range = find(x.term, 2);
  return range ? algebra.within(x, *range) : x;
}

bool Facts::assume(Algebra& algebra, Symbolic condition, bool outcome, int depth) {
  if (condition.is_constant()) return condition.term->equals(outcome ? 1 : 0);
  if (!learn(condition.term, ValueRange::only(outcome ? -1 : 0))) return false;
  const Knowledge& how = *condition.known;
  if (how.left.term == nullptr || depth == 0) return true;
  if (how.code == Opcode::bit_xor && how.right.is_constant())
    return assume(algebra, how.left, outcome == how.right.term->equals(0), depth - 1);
  if (how.code == (outcome ? Opcode::bit_and : Opcode::bit_or)) {
    return assume(algebra, how.left, outcome, depth - 1) &&
           assume(algebra, how.right, outcome, depth - 1);
  }
  if (!is_comparison(how.code)) return true;
  const Symbolic x = refine(algebra, how.left);
  const Symbolic y = refine(algebra, how.right);
  const auto [left, right] = operands_for(how.code, outcome, x.kind(), x.range(), y.range());
  if (outcome || !x.kind().floating) return learn(x.term, left) && learn(y.term, right);
  // A NaN on either side would have done it too.
  if (is_number(y) && !left.empty()) learn(x.term, left);
  if (is_number(x) && !right.empty()) learn(y.term, right);
  return true;
}

void Facts::join(const Facts& other) {
  std::vector<std::pair<Term, ValueRange>> common;
  for (auto& [term, range] : ranges_) {
    const auto place = std::ranges::lower_bound(other.ranges_, term->id, {}, id_of);
    if (place == other.ranges_.end() || place->first != term) continue;
    ValueRange both = range == place->second ? std::move(range) : lift::join(range, place->second);
    if (both != ValueRange::all(term->kind)) common.emplace_back(term, std::move(both));
  }
  ranges_ = std::move(common);
}

Symbolic choose(Algebra& algebra, Symbolic condition, Symbolic if_set, Symbolic if_clear) {
  const auto side = [&](Symbolic x, bool outcome) {
    Facts facts;
    if (x.kind().floating || !facts.assume(algebra, condition, outcome)) return x;
    return facts.describe(algebra, x);
  };
  if (condition.is_constant()) return algebra.select(condition.term, if_set, if_clear);
  // This is how && and || come out, and their sides are worth remembering.
  if (if_set.kind() == kBool && if_clear.term->equals(0))
    return algebra.binary(Opcode::bit_and, condition, if_set);
  if (if_set.kind() == kBool && if_set.term->equals(1))
    return algebra.binary(Opcode::bit_or, condition, if_clear);
  return algebra.select(condition.term, side(if_set, true), side(if_clear, false));
}

}  // namespace systole::detail::lift
