#include "lift/raise/nest.hpp"

namespace systole::detail::lift {

TermList NestAssignment::operands() const {
  TermList all = guard;
  for (const NestStore& store : stores) {
    all = ir::join(std::move(all), store.target->operands);
    if (store.value != nullptr) all.push_back(store.value);
  }
  for (const NestProduct& product : products)
    all = ir::join(std::move(all), product.sides, product.masks[0], product.masks[1]);
  return all;
}

Nest::Nest(const Terms& source, const TermLoop& outermost)
    : root(outermost),
      terms(&source),
      space([this](Term atom) { return varies(atom); }),
      facts(terms, space) {
  facts.enter(root.parent);
  facts.assume_simple_parts(root.reached);
}

Term Nest::new_counter(NestCounter counter) {
  counters.push_back(counter);
  return terms.make({.form = TermForm::counter, .kind = kWord, .number = counters.size() - 1});
}

Term Nest::load(std::size_t variable, TermList indices) {
  return terms.make({TermForm::load, variables[variable].kind, std::move(indices), 0, variable});
}

Term Nest::new_private(ScalarKind kind, const TermList& around, const Shape& further) {
  NestVariable variable{kind, {}};
  TermList indices;
  for (const Term counter : around) {
    if (about(counter).running) continue;
    variable.private_axes.push_back(counter);
    variable.shape.push_back(values(counter).extent());
    indices.push_back((AffineForm::of(counter) - values(counter).low).term(terms));
  }
  variable.shape = ir::join(variable.shape, further);
  variables.push_back(std::move(variable));
  return load(variables.size() - 1, std::move(indices));
}

const TermUses& Nest::uses(Term term) {
  if (const auto known = uses_.find(term); known != uses_.end()) return known->second;
  TermUses found;
  if (!terms.is_from_base(term)) {
    if (term->form == TermForm::counter && term->loop == nullptr) found.counters.insert(term);
    if (term->form == TermForm::load) found.variables.insert(term->number);
    for (const Term operand : term->operands) {
      const TermUses& own = uses(operand);
      found.counters.insert(own.counters.begin(), own.counters.end());
      found.variables.insert(own.variables.begin(), own.variables.end());
    }
  }
  return uses_[term] = std::move(found);
}

bool Nest::reads(const NestAssignment& assignment, std::size_t variable) {
  return std::ranges::any_of(assignment.operands(), [&](Term x) { return reads(x, variable); });
}

TermList Nest::loads_in(TermList roots) {
  TermList loads;
  visit_terms(std::move(roots), [&](Term term) {
    if (term->form == TermForm::load) loads.push_back(term);
    return !uses(term).variables.empty();
  });
  return loads;
}

TermList Nest::elements_of(const NestAssignment& assignment) {
  return loads_in(
      ir::join(assignment.operands(),
               ir::map(assignment.stores, [](const NestStore& x) { return x.target; })));
}

LoopDomain Nest::domain_of(const NestAssignment& assignment) {
  LoopDomain domain = facts;
  for (const Term counter : assignment.counters) domain.assume(counter, values(counter));
  for (const auto& [counter, own] : assignment.box) domain.assume(counter, own);
  for (const Term condition : assignment.guard) {
    if (uses(condition).variables.empty()) domain.assume(condition);
  }
  return domain;
}

Term Nest::normalized(Term term, LoopDomain& domain) {
  const auto rule = [&](Term part) -> Term {
    if (!varies(part)) return part;
    if (part->form != TermForm::operation || part->kind.floating || part->float_bits)
      return nullptr;
    // A value from memory is data, whose arithmetic is best left as it is.
    const auto is_affine = [&](const AffineForm& form) {
      return std::ranges::all_of(form.factors, [&](const auto& each) {
        return each.first->form == TermForm::counter || !varies(each.first);
      });
    };
    if (part->kind == kBool) {
      const std::optional<AffineTest> test = domain.test(part);
      return test && is_affine(test->form) ? domain.condition(*test) : nullptr;
    }
    const AffineForm form = domain.modular(part);
    return is_affine(form) ? form.term(terms, part->kind) : nullptr;
  };
  return Substitution(terms, rule)(term);
}

void Nest::rewrite(NestAssignment& assignment, FunctionRef<Term(Term)> change) {
  TermList guard;
  for (const Term condition : assignment.guard) {
    for (const Term each : conjuncts(terms, change(condition))) {
      if (!contains(guard, each)) guard.push_back(each);
    }
  }
  assignment.guard = std::move(guard);
  for (auto& [target, value] : assignment.stores) {
    target = change(target);
    if (value != nullptr) value = change(value);
  }
  if (assignment.as_written != nullptr) assignment.as_written = change(assignment.as_written);
  for (NestProduct& product : assignment.products) {
    for (Term& side : product.sides) side = change(side);
    for (TermList& mask : product.masks) mask = ir::map(mask, change);
  }
}

void fix_counter(Nest& nest, NestAssignment& assignment, Term counter, Interval bounds,
                 const AffineForm& value) {
  Terms& terms = nest.terms;
  assignment.guard.push_back(terms.binary(Opcode::less_equal, terms.word(bounds.low), counter));
  assignment.guard.push_back(terms.binary(Opcode::less_equal, counter, terms.word(bounds.high)));
  Substitution fixed(terms, counter, value.term(terms));
  nest.rewrite(assignment, [&](Term term) { return fixed(term); });
}

void Nest::insert(std::vector<NestAssignment> more) {
  std::ranges::move(more, std::back_inserter(assignments));
  std::ranges::stable_sort(assignments, {}, &NestAssignment::position);
}

}  // namespace systole::detail::lift
