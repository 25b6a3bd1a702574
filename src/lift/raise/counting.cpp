#include "lift/raise/counting.hpp"

#include <limits>

#include "lift/execute/rewrite.hpp"
#include "lift/raise/limits.hpp"
#include "lift/raise/simulate.hpp"

namespace systole::detail::lift {
namespace {

/// An induction variable may be stepped by an inner loop, which must be counted first.
constexpr int kMostRounds = 8;
constexpr std::size_t kMostChoices = 8;

class Counting : TermRewriter {
 public:
  using TermRewriter::TermRewriter;

  TermList run(const TermList& outputs) {
    rewrite_scope(nullptr);
    return copies(outputs);
  }
  /// Whether a loop around one that was just counted may have more to gain.
  bool has_news() const { return has_news_; }

 private:
  Term rewrite(Term term) override {
    if (const auto known = closed_forms_.find(term); known != closed_forms_.end())
      return known->second;
    if (term->form == TermForm::result) return result(term);
    const Term made = TermRewriter::rewrite(term);
    if (made->kind != kBool || !involves_counter(made)) return made;
    std::optional<bool> outcome = domains_.back().decide(made);
    if (!outcome && is_comparison(made->code)) outcome = simulated_outcome(domains_.back(), made);
    return outcome ? terms_.truth(*outcome) : made;
  }

  bool involves_counter(Term term) {
    if (term->form == TermForm::element && term->operands[0]->form == TermForm::table)
      return involves_counter(term->operands[1]);
    if (term->scope == nullptr || term->form != TermForm::operation)
      return term->form == TermForm::counter || counted_.contains(term);
    if (term->operands[0]->kind.floating) return false;
    if (const auto known = counted_.find(term); known != counted_.end()) return known->second;
    const bool found =
        std::ranges::any_of(term->operands, [&](Term x) { return involves_counter(x); });
    return counted_[term] = found;
  }

  /// Without the loop, if it is a function of the last iteration's number.
  Term result(Term term) {
    const TermLoop& loop = *loops_.at(term->loop);
    const Term next = loop.next[term->number];
    if (next == terms_.slot(TermForm::carried, loop, term->number, term) ||
        next == loop.initial[term->number])
      return loop.initial[term->number];
    if (!varies_in(next, loop) && next->length == 0) return next;
    bool is_closed = loop.count != nullptr && !loop.exits_early && next->length == 0;
    visit_terms({next}, [&](Term part) {
      if (!is_closed || !varies_in(part, loop)) return false;
      is_closed = !part->kind.floating &&
                  (part->form == TermForm::operation || part->form == TermForm::counter);
      return is_closed;
    });
    if (!is_closed) return TermRewriter::rewrite(term);
    has_news_ = true;
    const Term last = terms_.binary(Opcode::add, loop.count, terms_.word(-1));
    return Substitution(terms_, [&](Term part) {
      return part == terms_.counter(loop) ? last : varies_in(part, loop) ? nullptr : part;
    })(next);
  }

  void rewrite_loop(const TermLoop& old) override {
    TermLoop& loop = open(old);
    domains_.push_back(domains_.back());
    domains_.back().assume_simple_parts(loop.reached);
    std::map<Term, Term> inductions = find_inductions(old, loop);
    Term within = nullptr;
    if (old.count == nullptr) {
      within = old.makes_calls ? nullptr : count(old, loop, inductions);
    } else {
      within = translated(old.within, old, loop, {});
      enter(loop, within, domains_.back());
    }
    if (within != nullptr) {
      find_trailers(old, loop, domains_.back(), inductions);
      tabulate_sums(old, loop, inductions);
      bound_choices(old, loop, inductions);
      closed_forms_.merge(inductions);
    } else {
      loop.starts.clear();
    }
    for (const Term term : needed_.in(&old)) {
      if (term->form == TermForm::carried && old.next[term->number] == term)
        closed_forms_[term] = loop.initial[term->number];
    }
    loop.within = within;
    rewrite_scope(&old);
    close(old);
    loop.within = within;
    has_news_ = has_news_ || (within != nullptr && old.count == nullptr && old.parent != nullptr);
    if (loop.iterations()) loop.next[kRunning] = loop.goes_on = terms_.truth(true);
    const Term failure = needed_.slots(old).contains(kFailure) ? loop.next[kFailure] : nullptr;
    has_news_ = has_news_ || (failure != nullptr && failure->form == TermForm::carried &&
                              old.next[kFailure]->form != TermForm::carried);
    domains_.pop_back();
  }

  /// Each carried integer that grows by the same amount in every iteration, and its closed form.
  std::map<Term, Term> find_inductions(const TermLoop& old, TermLoop& loop) {
    std::map<Term, Term> found;
    LoopDomain plain(terms_, space_);
    const Term k = terms_.counter(loop);
    for (const Term term : carried_integers(old)) {
      const AffineForm step = plain.modular(old.again[term->number]) - AffineForm::of(term);
      if (varies_in(step, old)) continue;
      const Term steps =
          terms_.binary(Opcode::multiply, terms_.convert(Opcode::convert, k, term->kind),
                        translated(step.term(terms_, term->kind), old, loop, {}));
      found[term] = terms_.binary(Opcode::add, loop.initial[term->number], steps);
      const auto start = domains_.back().exact(loop.initial[term->number]);
      if (!start || !step.is_constant() || step.constant == 0 || step.constant < -kLargestCount)
        continue;
      if (const auto units = (step.constant < 0 ? -*start : *start).over(std::abs(step.constant)))
        loop.starts.push_back(units->term(terms_));
    }
    find_trailers(old, loop, plain, found);
    return found;
  }

  TermList carried_integers(const TermLoop& old) const {
    TermList found = needed_.in(&old);
    std::erase_if(found, [&](Term term) {
      return term->form != TermForm::carried || old.again[term->number] == nullptr ||
             term->float_bits || term->kind == kBool;
    });
    return found;
  }

  /// An induction variable may trail another, as `i` does the `i + 4` that the loop tests, or as a
  /// `size_t` does the `int` that it widens.
  void find_trailers(const TermLoop& old, const TermLoop& loop, LoopDomain& domain,
                     std::map<Term, Term>& found) {
    const Term k = terms_.counter(loop);
    for (const Term term : carried_integers(old)) {
      if (found.contains(term)) continue;
      const AffineForm next = domain.modular(translated(old.again[term->number], old, loop, found));
      const AffineForm now = next - next.factor(k);
      const Term gap = terms_.binary(Opcode::subtract, now.without(k).term(terms_, term->kind),
                                     loop.initial[term->number]);
      if (!varies_in(now.without(k), loop) && domains_.back().modular(gap) == AffineForm{})
        found[term] = now.term(terms_, term->kind);
    }
  }

  /// Adds the integers whose steps differ, but depend only on the counter.
  void tabulate_sums(const TermLoop& old, const TermLoop& loop, std::map<Term, Term>& inductions) {
    LoopDomain plain(terms_, space_);
    for (const Term term : carried_integers(old)) {
      if (inductions.contains(term)) continue;
      const Term step = step_of(plain, old.again[term->number], term);
      const Term sums = step != nullptr
                            ? simulated_sums(terms_, loop, translated(step, old, loop, inductions))
                            : nullptr;
      if (sums == nullptr) continue;
      inductions[term] = terms_.binary(Opcode::add, loop.initial[term->number],
                                       terms_.element(sums, terms_.counter(loop)));
      has_news_ = true;
    }
  }

  /// `after` less `before`, or null if that is no simple sum on each side of a few branches.
  Term step_of(LoopDomain& plain, Term after, Term before, int depth = 3) {
    if (!after->is(Opcode::select) || depth == 0) {
      const AffineForm form = plain.modular(after);
      return form.factor(before) == 1 ? form.without(before).term(terms_, before->kind) : nullptr;
    }
    const Term if_set = step_of(plain, after->operands[1], before, depth - 1);
    const Term if_clear = step_of(plain, after->operands[2], before, depth - 1);
    return if_set != nullptr && if_clear != nullptr
               ? terms_.select(after->operands[0], if_set, if_clear)
               : nullptr;
  }

  /// An integer that keeps its value or takes the counter's, as the index of a minimum does, stays
  /// within the counter's bounds.
  void bound_choices(const TermLoop& old, TermLoop& loop, const std::map<Term, Term>& inductions) {
    LoopDomain& domain = domains_.back();
    for (const Term term : needed_.in(&old)) {
      const Term again = term->form == TermForm::carried ? old.again[term->number] : nullptr;
      if (again == nullptr || !again->is(Opcode::select) || term->kind == kBool) continue;
      TermList choices{loop.initial[term->number]};
      for (TermList open{again}; !open.empty() && choices.size() < kMostChoices;) {
        const Term next = open.back();
        open.pop_back();
        if (next->is(Opcode::select)) {
          open.insert(open.end(), next->operands.begin() + 1, next->operands.end());
        } else if (next != term) {
          choices.push_back(translated(next, old, loop, inductions));
        }
      }
      Interval hull{std::numeric_limits<std::int64_t>::max(), 0};
      bool is_bounded = choices.size() < kMostChoices;
      for (const Term choice : choices) {
        const std::optional<AffineForm> form = is_bounded ? domain.exact(choice) : std::nullopt;
        is_bounded = form && std::ranges::all_of(form->factors, [](const auto& each) {
                       return each.first->form == TermForm::counter;
                     });
        if (!is_bounded) break;
        const Interval own = domain.bounds(*form);
        hull = {std::min(hull.low, own.low), std::max(hull.high, own.high)};
      }
      if (!is_bounded || hull.empty()) continue;
      const Term made = TermRewriter::rewrite(term);
      domain.assume(made, hull);
      counted_[made] = true;
      if (old.next[term->number] == again) loop.bounds[term->number] = {hull.low, hull.high};
    }
  }

  /// A copy of a term of the old loop, before its turn. What is not known of it yet stays as it is.
  Term translated(Term term, const TermLoop& old, const TermLoop& loop,
                  const std::map<Term, Term>& inductions) {
    return Substitution(terms_, [&](Term part) -> Term {
      if (const auto known = inductions.find(part); known != inductions.end()) return known->second;
      if (part == terms_.counter(old)) return terms_.counter(loop);
      if (const auto known = copies_.find(part); known != copies_.end()) return known->second;
      return part->form == TermForm::operation ? nullptr : part;
    })(term);
  }

  void enter(const TermLoop& loop, Term within, LoopDomain& domain) {
    const std::int64_t most =
        std::min(domain.bounds(domain.modular(loop.count)).high, kLargestCount);
    domain.assume(terms_.counter(loop), {0, most - 1});
    domain.assume(within);
  }

  /// Sets the loop's count and enters it. Returns its `within`, or null if it has none.
  Term count(const TermLoop& old, TermLoop& loop, const std::map<Term, Term>& inductions) {
    LoopDomain& domain = domains_.back();
    const Term k = terms_.counter(loop);
    LimitSearch search(domain, loop);
    const auto copy_of = [&](Term term) { return translated(term, old, loop, {}); };
    Term within = terms_.truth(true);
    for (const Term condition : conjuncts(terms_, old.goes_on)) {
      const Term test = translated(condition, old, loop, inductions);
      std::optional<CounterLimit> limit = search.limit_of(test);
      if (!limit) limit = search.wrapping_limit_of(test);
      if (!limit) limit = search.checked_limit_of(condition, old, copy_of);
      loop.exits_early = loop.exits_early || !limit;
      if (!limit) continue;
      for (const Term each : search.conditions_for(*limit, k)) within = terms_.both(within, each);
      const Term most = (limit->room + (2 * limit->step - 1)).term(terms_);
      const Term own = domain.modular(terms_.binary(Opcode::divide, most, terms_.word(limit->step)))
                           .term(terms_);
      loop.count =
          loop.count == nullptr
              ? own
              : terms_.select(terms_.binary(Opcode::less, own, loop.count), own, loop.count);
    }
    if (loop.count == nullptr) {
      const std::optional<std::int64_t> iterations = simulated_count(old);
      if (!iterations) return nullptr;
      loop.exits_early = false;
      loop.count = terms_.word(*iterations);
      within = terms_.binary(Opcode::less, k, loop.count);
    }
    if (const Interval counts = domain.bounds(domain.modular(loop.count));
        counts.low == counts.high)
      loop.count = terms_.word(counts.low);
    enter(loop, within, domain);
    return within;
  }

  SetSpace space_;
  std::vector<LoopDomain> domains_{LoopDomain(terms_, space_)};
  /// By the old loops' carried terms.
  std::map<Term, Term> closed_forms_;
  std::unordered_map<Term, bool> counted_;
  bool has_news_ = false;
};

}  // namespace

TermList count_loops(Terms& terms, TermList outputs) {
  for (int round = 0; round < kMostRounds; ++round) {
    Counting counting(terms, outputs);
    outputs = counting.run(outputs);
    if (!counting.has_news()) break;
  }
  return outputs;
}

}  // namespace systole::detail::lift
