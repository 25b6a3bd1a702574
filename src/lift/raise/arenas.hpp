// An *arena* is a vector that may hold several arrays. This finds where each can be cut.
#pragma once

#include "lift/execute/rewrite.hpp"
#include "lift/raise/affine_form.hpp"

namespace systole::detail::lift {

inline constexpr std::int64_t kShortestArena = 1 << 14;

inline bool is_loop_value(Term term) {
  return term->form == TermForm::carried || term->form == TermForm::result;
}

inline bool is_blank(Term term) { return term->is_constant() || term->form == TermForm::undefined; }

/// Whether it sets a known range to one value.
inline bool is_plain_fill(Term term) {
  return term->form == TermForm::splice && term->operands[2]->is_constant() &&
         term->operands[1]->is_constant() && term->operands[4]->is_constant();
}

/// Where a load reads. If a `choice` in its index decides that, there is a range for each side.
struct ArenaLoad {
  Term choice = nullptr;
  std::vector<Interval> ranges;
};

struct Arenas {
  /// By each version of an arena that is cut: where each part starts, and then the length.
  std::unordered_map<Term, ir::Dims> cuts;
  /// By the stores, and by the runs that are copied out: their first index.
  std::unordered_map<Term, std::int64_t> targets, sources;
  std::unordered_map<Term, ArenaLoad> loads;
};

Arenas survey_arenas(Terms& terms, const Needed& needed, const TermList& outputs);

}  // namespace systole::detail::lift
