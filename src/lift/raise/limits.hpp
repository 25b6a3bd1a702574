// How many iterations a loop's test allows.
#pragma once

#include "lift/raise/domain.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail::lift {

bool varies_in(const AffineForm& form, const TermLoop& loop);

/// A loop goes on after iteration k while `room - step * k` is positive.
struct CounterLimit {
  AffineForm room;
  std::int64_t step;
};

class LimitSearch {
 public:
  /// The domain is what holds when the loop is entered.
  LimitSearch(LoopDomain& domain, const TermLoop& loop)
      : terms_(domain.terms()), domain_(domain), loop_(loop) {}

  /// These take a condition for going on, in terms of the loop's counter.
  std::optional<CounterLimit> limit_of(Term condition);
  std::optional<CounterLimit> wrapping_limit_of(Term condition);
  /// This takes one of the loop that it is a copy of. `copy` leaves that loop's carried terms.
  std::optional<CounterLimit> checked_limit_of(Term condition, const TermLoop& old,
                                               FunctionRef<Term(Term)> copy);

  TermList conditions_for(const CounterLimit& limit, Term k);

 private:
  Term with_small_bound(Term condition);
  std::optional<CounterLimit> limit_from(const AffineTest& test);

  Terms& terms_;
  LoopDomain& domain_;
  const TermLoop& loop_;
};

}  // namespace systole::detail::lift
