#include "lift/emit/ties.hpp"

#include <limits>
#include <set>

namespace systole::detail::lift {
namespace {

using TermSet = std::unordered_set<Term>;

bool calls(Term term, std::initializer_list<std::string_view> names) {
  return term->form == TermForm::math && std::ranges::count(names, term->function->name) > 0;
}

bool is_slot(Term term) {
  return term->form == TermForm::carried || term->form == TermForm::result;
}

/// The operands; or for a value of a loop, those that it may take.
TermList sources_of(Term term) {
  if (!is_slot(term)) return term->operands;
  return {term->loop->initial[term->number], term->loop->next[term->number]};
}

/// In the order of their ids.
TermList reachable(TermList open) {
  TermSet seen;
  while (!open.empty()) {
    const Term term = open.back();
    open.pop_back();
    if (!seen.insert(term).second) continue;
    open = ir::join(std::move(open), sources_of(term));
    if (is_slot(term))
      open = ir::join(std::move(open), TermList{term->loop->initial[0], term->loop->next[0]});
  }
  TermList all(seen.begin(), seen.end());
  std::ranges::sort(all, {}, &TermNode::id);
  return all;
}

/// The least set that holds each term for which `belongs(term, set)`.
TermSet closure(const TermList& terms, FunctionRef<bool(Term, const TermSet&)> belongs) {
  TermSet members;
  for (std::size_t before = ~std::size_t{0};
       std::exchange(before, members.size()) != members.size();) {
    for (const Term term : terms) {
      if (!members.contains(term) && belongs(term, members)) members.insert(term);
    }
  }
  return members;
}

bool has_float_among(Term term, const TermSet& set) {
  return std::ranges::any_of(sources_of(term),
                             [&](Term x) { return x->kind.floating && set.contains(x); });
}

bool may_be_negative(Term term, const TermSet& negative) {
  if (term->is_constant()) return real_value(term->number, term->kind) < 0;
  const bool is_square = term->is(Opcode::multiply) && term->operands[0] == term->operands[1];
  if (is_square || calls(term, {"fabs", "sqrt", "hypot"})) return false;
  const bool keeps_sign = is_slot(term) || term->is(Opcode::add) || term->is(Opcode::multiply) ||
                          term->is(Opcode::divide) || term->is(Opcode::select) ||
                          calls(term, {"fmin", "fmax"}) ||
                          (term->is(Opcode::convert) && term->operands[0]->kind.floating);
  return !keeps_sign || has_float_among(term, negative);
}

/// A few roundings at most, perhaps times some scale.
bool is_tiny(Term term, int depth = 4) {
  if (term->is_constant()) {
    const double eps = term->kind == kFloat ? std::numeric_limits<float>::epsilon()
                                            : std::numeric_limits<double>::epsilon();
    const double value = real_value(term->number, term->kind);
    return value >= 0 && value <= 4 * eps;
  }
  if (depth == 0) return false;
  const auto tiny = [&](std::size_t i) { return is_tiny(term->operands[i], depth - 1); };
  if (term->is(Opcode::multiply)) return tiny(0) || tiny(1);
  if (term->is(Opcode::select)) return tiny(1) && tiny(2);
  return calls(term, {"fmax"}) && tiny(0) && tiny(1);
}

/// The operands of an inequality as (lesser, greater), with -x < 0 read as 0 < x. Null stands for
/// 0.
std::pair<Term, Term> sides_of(Term test) {
  const auto named = [](Term x) {
    return x->is_constant() && real_value(x->number, x->kind) == 0 ? nullptr : x;
  };
  const Term left = named(test->operands[0]), right = named(test->operands[1]);
  if (right == nullptr && left != nullptr && left->is(Opcode::negate))
    return {nullptr, left->operands[0]};
  if (left == nullptr && right != nullptr && right->is(Opcode::negate))
    return {right->operands[0], nullptr};
  return {left, right};
}

/// The comparisons from which loops work out whether to go on.
TermSet exit_tests(const TermList& terms) {
  TermList open;
  for (const Term term : terms) {
    if (is_slot(term)) open.push_back(term->loop->next[0]);
  }
  TermSet seen;
  while (!open.empty()) {
    const Term term = open.back();
    open.pop_back();
    if (term->kind == kBool && seen.insert(term).second)
      open = ir::join(std::move(open), term->operands);
  }
  return seen;
}

}  // namespace

bool is_rounding(Term term) { return calls(term, {"floor", "ceil", "trunc", "round", "rint"}); }

TieTests find_tie_tests(const TermList& outputs, const ir::Mask& perturbed) {
  const TermList terms =
      reachable(ir::pick(outputs, ir::map(outputs, [](Term term) { return term->kind.floating; })));
  const TermSet varying = closure(terms, [&](Term term, const TermSet& set) {
    if (term->form == TermForm::input) return term->kind.floating && perturbed[term->number];
    return term->kind.floating && !is_rounding(term) && has_float_among(term, set);
  });
  const TermSet negative = closure(terms, [](Term term, const TermSet& set) {
    return term->kind.floating && may_be_negative(term, set);
  });
  const TermSet exits = exit_tests(terms);

  TermList comparisons = terms;
  std::erase_if(comparisons, [&](Term term) {
    return term->form != TermForm::operation || !is_comparison(term->code) ||
           term->operands[0] == term->operands[1] || !has_float_among(term, varying);
  });
  // Each inequality, as the strict one that it is or that it denies.
  const auto strict = [](Term test) {
    const auto [lesser, greater] = sides_of(test);
    return test->is(Opcode::less) ? std::pair(lesser, greater) : std::pair(greater, lesser);
  };
  std::set<std::pair<Term, Term>> inequalities;
  for (const Term test : comparisons) {
    if (!test->is(Opcode::equal)) inequalities.insert(strict(test));
  }

  TieTests tests;
  for (const Term test : comparisons) {
    TieTest found{std::nullopt, test->scope != nullptr && exits.contains(test)};
    for (const std::size_t side : {0, 1}) {
      const Term size = test->operands[side];
      if (!test->is(Opcode::equal) && varying.contains(size) && !negative.contains(size) &&
          is_tiny(test->operands[1 - side]))
        found.magnitude = side;
    }
    const auto [lesser, greater] = strict(test);
    if (found.magnitude || test->is(Opcode::equal) || inequalities.contains({greater, lesser}))
      tests.emplace(test, found);
  }
  return tests;
}

}  // namespace systole::detail::lift
