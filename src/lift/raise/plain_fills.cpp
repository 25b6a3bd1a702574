#include "lift/raise/plain_fills.hpp"

#include "lift/raise/arenas.hpp"
#include "lift/raise/domain.hpp"

namespace systole::detail::lift {
namespace {

class FillFinding : TermRewriter {
 public:
  using TermRewriter::TermRewriter;

  TermList run(const TermList& outputs) {
    if (std::ranges::none_of(needed_.in(nullptr),
                             [&](Term x) { return first_filled(x).has_value(); }))
      return outputs;
    rewrite_scope(nullptr);
    return copies(outputs);
  }

 private:
  std::optional<std::int64_t> first_filled(Term term) {
    if (term->form != TermForm::result || term->scope != nullptr || term->length < kShortestArena)
      return std::nullopt;
    const TermLoop& loop = *term->loop;
    const Term store = loop.next[term->number];
    if (!loop.iterations() || store->form != TermForm::update ||
        !store->operands[2]->is_constant() ||
        store->operands[0] != terms_.slot(TermForm::carried, loop, term->number, term))
      return std::nullopt;
    LoopDomain domain(terms_, space_);
    domain.enter(&loop);
    const AffineForm first =
        domain.index(store->operands[1], term->length) - AffineForm::of(terms_.counter(loop));
    const bool fits = first.constant >= 0 && first.constant + *loop.iterations() <= term->length;
    return first.is_constant() && fits ? std::optional(first.constant) : std::nullopt;
  }

  Term rewrite(Term term) override {
    const std::optional<std::int64_t> first = first_filled(term);
    if (!first) return TermRewriter::rewrite(term);
    const TermLoop& loop = *loops_.at(term->loop);
    const Term start = terms_.word(*first);
    const Term values =
        terms_.constant(term->kind, loop.next[term->number]->operands[2]->number, term->length);
    const TermList operands{
        loop.initial[term->number], start, values, start, loop.count, loop.reached};
    return terms_.make({TermForm::splice, term->kind, operands, term->length});
  }

  SetSpace space_;
};

}  // namespace

TermList find_plain_fills(Terms& terms, const TermList& outputs) {
  return FillFinding(terms, outputs).run(outputs);
}

}  // namespace systole::detail::lift
