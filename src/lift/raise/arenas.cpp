#include "lift/raise/arenas.hpp"

#include "lift/raise/domain.hpp"

namespace systole::detail::lift {
namespace {

constexpr std::size_t kFewestParts = 3, kMostParts = 64;

/// The earlier versions of the same array.
TermList versions_before(Term vector) {
  if (is_loop_value(vector))
    return {vector->loop->initial[vector->number], vector->loop->next[vector->number]};
  if (vector->is(Opcode::select)) return ir::drop(vector->operands, 1);
  const bool is_store = vector->form == TermForm::update || vector->form == TermForm::splice;
  return is_store ? ir::take(vector->operands, 1) : TermList{};
}

/// What all the versions of one array are used for.
struct ArenaUses {
  bool is_used_whole = false;
  /// Each must lie in one part.
  std::vector<Interval> ranges;
  /// How often it is read at an index that is data. Each such load has to ask every part.
  double open_loads = 0;
  /// Where each part starts, and then the length. It is empty if the array stays one.
  ir::Dims cuts;
};

class ArenaSurvey {
 public:
  ArenaSurvey(Terms& terms, const Needed& needed, const TermList& outputs) : terms_(terms) {
    TermList all;
    collect(needed, nullptr, all);
    for (const Term term : all) {
      if (term->length < kShortestArena) continue;
      for (const Term earlier : versions_before(term)) leaders_[leader(term)] = leader(earlier);
    }
    for (const Term term : all) {
      if (term->length >= kShortestArena && !is_blank(term) && versions_before(term).empty())
        uses_of(term).is_used_whole = true;
    }
    for (const Term output : outputs) note_whole(output);
    for (const Term term : all) note(term);
    for (auto& [vector, uses] : uses_) cut(uses, vector->length);
    for (const Term term : all) {
      if (term->length >= kShortestArena && !uses_of(term).cuts.empty())
        found.cuts[term] = uses_of(term).cuts;
    }
  }

  Arenas found;

 private:
  static void collect(const Needed& needed, const TermLoop* scope, TermList& all) {
    all.insert(all.end(), needed.in(scope).begin(), needed.in(scope).end());
    for (const TermLoop* loop : needed.loops_in(scope)) collect(needed, loop, all);
  }

  Term leader(Term vector) {
    for (auto up = leaders_.find(vector); up != leaders_.end() && up->second != vector;) {
      const auto next = leaders_.find(vector = up->second);
      if (next != leaders_.end()) up->second = next->second;
      up = next;
    }
    return vector;
  }
  ArenaUses& uses_of(Term vector) { return uses_[leader(vector)]; }

  bool may_split(Term vector) {
    return vector->length >= kShortestArena && !is_blank(vector) && !uses_of(vector).is_used_whole;
  }
  void note_whole(Term term) {
    if (may_split(term)) uses_of(term).is_used_whole = true;
  }

  LoopDomain& domain_of(const TermLoop* scope) {
    const auto [domain, is_new] = domains_.try_emplace(scope, terms_, space_);
    if (is_new) domain->second.enter(scope);
    return domain->second;
  }

  /// Nothing unless the counters alone decide the index.
  static std::optional<Interval> range_of(LoopDomain& domain, Term index, std::int64_t length) {
    const AffineForm form = domain.index(index, length);
    if (!std::ranges::all_of(
            form.factors, [](const auto& each) { return each.first->form == TermForm::counter; }))
      return std::nullopt;
    const Interval values = domain.bounds(form);
    const Interval inside{std::max<std::int64_t>(values.low, 0), std::min(values.high, length - 1)};
    return inside.empty() ? Interval{0, 0} : inside;
  }

  /// Of a store, or of a run of `count` elements. Returns its first index.
  std::int64_t note_range(Term user, Term vector, Term start, Term count = nullptr) {
    LoopDomain& domain = domain_of(user->scope);
    const auto starts = range_of(domain, start, vector->length);
    const auto counts =
        count != nullptr ? range_of(domain, count, vector->length + 1) : Interval{1, 1};
    if (!starts || !counts) {
      note_whole(vector);
      return 0;
    }
    add_range(vector, {starts->low, starts->high + std::max<std::int64_t>(counts->high, 1) - 1});
    return starts->low;
  }

  void add_range(Term vector, Interval range) {
    uses_of(vector).ranges.push_back(range);
    if (range.extent() > vector->length - vector->length / 8) note_whole(vector);
  }

  void note(Term term) {
    const TermList& v = term->operands;
    if (term->form == TermForm::element) {
      if (may_split(v[0])) note_load(term);
    } else if (term->form == TermForm::update) {
      if (may_split(term)) found.targets[term] = note_range(term, term, v[1]);
    } else if (term->form == TermForm::splice) {
      if (may_split(term) && !is_plain_fill(term))
        found.targets[term] = note_range(term, term, v[1], v[4]);
      if (may_split(v[2])) found.sources[term] = note_range(term, v[2], v[3], v[4]);
    } else if (!term->is(Opcode::select)) {
      for (const Term operand : v) note_whole(operand);
    }
  }

  void note_load(Term term) {
    const Term vector = term->operands[0], index = term->operands[1];
    LoopDomain& domain = domain_of(term->scope);
    ArenaLoad& load = found.loads[term];
    if (const auto range = range_of(domain, index, vector->length)) {
      load.ranges = {*range};
    } else {
      load = by_choice(domain, index, vector->length);
    }
    for (const Interval range : load.ranges) add_range(vector, range);
    if (!load.ranges.empty()) return;
    double volume = 1;
    for (const TermLoop* loop = term->scope; loop != nullptr; loop = loop->parent)
      volume *=
          static_cast<double>(domain.rough_bounds(AffineForm::of(terms_.counter(*loop))).high) + 1;
    uses_of(vector).open_loads += volume;
  }

  /// As for `layer == 0 ? input : outputs + (layer - 1) * size`.
  ArenaLoad by_choice(const LoopDomain& domain, Term index, std::int64_t length) {
    Term choice = nullptr;
    visit_terms({index}, [&](Term part) {
      if (choice == nullptr && part->is(Opcode::select)) choice = part;
      return choice == nullptr && part->form == TermForm::operation;
    });
    if (choice == nullptr) return {};
    ArenaLoad load{choice, {}};
    for (const std::size_t side : {1, 2}) {
      LoopDomain own = domain;
      own.assume(side == 1 ? choice->operands[0] : terms_.opposite(choice->operands[0]));
      const auto range =
          range_of(own, Substitution(terms_, choice, choice->operands[side])(index), length);
      if (!range) return {};
      load.ranges.push_back(*range);
    }
    return load;
  }

  static void cut(ArenaUses& uses, std::int64_t length) {
    if (uses.is_used_whole) return;
    std::ranges::sort(uses.ranges, {}, &Interval::low);
    ir::Dims cuts{0};
    std::int64_t end = 0;
    for (const Interval range : uses.ranges) {
      if (range.low >= end && end > 0) cuts.push_back(range.low);
      end = std::max(end, range.high + 1);
    }
    if (cuts.size() < kFewestParts || cuts.size() > kMostParts ||
        uses.open_loads * static_cast<double>(cuts.size()) > static_cast<double>(length))
      return;
    uses.cuts = ir::join(std::move(cuts), ir::Dims{length});
  }

  Terms& terms_;
  SetSpace space_;
  std::map<const TermLoop*, LoopDomain> domains_;
  std::unordered_map<Term, Term> leaders_;
  std::unordered_map<Term, ArenaUses> uses_;
};

}  // namespace

Arenas survey_arenas(Terms& terms, const Needed& needed, const TermList& outputs) {
  return ArenaSurvey(terms, needed, outputs).found;
}

}  // namespace systole::detail::lift
