#include "lift/execute/known_loops.hpp"

#include <set>

namespace systole::detail::lift {
namespace {

/// In operations, for one loop with those in it. Copying so many elements counts as one.
constexpr std::int64_t kMostEvaluated = 1 << 22, kElementsOfOperation = 32;
/// A longer array of integers is better computed than written into the program.
constexpr std::int64_t kLongestStructure = 1 << 16;

/// The last operand of a store only says whether C++ makes it.
TermList inputs_of(Term term) {
  const bool is_store = term->form == TermForm::update || term->form == TermForm::splice;
  return ir::take(term->operands, term->operands.size() - (is_store ? 1 : 0));
}

/// A term is *closed* if it is an integer that depends only on what is known, through any loops.
class ClosedTerms {
 public:
  ClosedTerms(KnownVectors& known, const TermLoop& root) : root_(root) {
    TermList open{root.goes_on}, spoilt;
    for (std::size_t slot = kFailure; slot < root.next.size(); ++slot)
      open = ir::join(std::move(open), TermList{root.initial[slot], root.next[slot]});
    std::unordered_map<Term, TermList> readers;
    for (std::unordered_set<Term> seen; !open.empty();) {
      const Term term = open.back();
      open.pop_back();
      if (!seen.insert(term).second) continue;
      const std::optional<TermList> sources = sources_of(term, known);
      if (!sources) spoilt.push_back(term);
      for (const Term source : sources.value_or(TermList{})) {
        readers[source].push_back(term);
        open.push_back(source);
      }
      if (varies_in(term, root)) inner_.push_back(term);
    }
    while (!spoilt.empty()) {
      const Term term = spoilt.back();
      spoilt.pop_back();
      if (open_.insert(term).second) spoilt = ir::join(std::move(spoilt), readers[term]);
    }
  }

  bool contains(Term term) const { return !open_.contains(term); }

  /// Whether they read or write an array, and write no long one.
  bool have_structure() const {
    bool has_array = false;
    for (const Term term : inner_) {
      if (!contains(term)) continue;
      if (term->length > kLongestStructure) return false;
      has_array = has_array || term->length > 0 || term->form == TermForm::element;
    }
    return has_array;
  }

  /// By loop: the closed slots that are read, and all those of the outermost.
  std::map<const TermLoop*, std::set<std::size_t>> slots() const {
    std::map<const TermLoop*, std::set<std::size_t>> found;
    for (const Term term : inner_) {
      if (term->loop != nullptr && contains(term)) found[term->loop].insert(term->number);
    }
    for (std::size_t slot = kFailure; slot < root_.next.size(); ++slot) {
      if (contains(root_.initial[slot]) && contains(root_.next[slot])) found[&root_].insert(slot);
    }
    return found;
  }

 private:
  /// Nothing if it is not closed, whatever its sources are.
  std::optional<TermList> sources_of(Term term, KnownVectors& known) const {
    if (term->kind.floating) return std::nullopt;
    if (!varies_in(term, root_)) {
      const bool is_known = term->length > 0
                                ? known.elements(term) != nullptr
                                : term->is_constant() || term->form == TermForm::undefined;
      return is_known ? std::optional(TermList{}) : std::nullopt;
    }
    switch (term->form) {
      case TermForm::operation:
      case TermForm::element:
      case TermForm::update:
      case TermForm::splice:
        return inputs_of(term);
      case TermForm::carried:
      case TermForm::result: {
        const TermLoop& loop = *term->loop;
        const TermList values{loop.initial[term->number], loop.next[term->number]};
        return &loop == &root_ ? values : ir::join(values, TermList{loop.reached, loop.goes_on});
      }
      default:
        return std::nullopt;
    }
  }

  const TermLoop& root_;
  std::unordered_set<Term> open_;
  TermList inner_;
};

struct OutOfWork : std::exception {};

class HostRun {
 public:
  HostRun(KnownVectors& known, const TermLoop& root, const ClosedTerms& closed)
      : known_(known), root_(root), slots_(closed.slots()) {}

  /// By slot. A scalar is one element.
  using State = std::map<std::size_t, KnownElements>;

  State& run(const TermLoop& loop) {
    Frame& frame = frames_[&loop];
    State first;
    for (const std::size_t slot : slots_[&loop]) first[slot] = whole(loop.initial[slot]);
    frame.state = std::move(first);
    for (bool goes_on = &loop == &root_ || value(loop.reached) != 0; goes_on;) {
      spend(1);
      frame.values.clear();
      frame.finished.clear();
      goes_on = value(loop.goes_on) != 0;
      advance(loop, frame.state);
    }
    return frame.state;
  }

 private:
  struct Frame {
    State state;
    /// In this iteration: the scalars so far, and the loops inside that have run.
    std::unordered_map<Term, std::uint64_t> values;
    std::set<const TermLoop*> finished;
  };

  void spend(std::int64_t operations) {
    work_ += operations;
    if (work_ > kMostEvaluated) throw OutOfWork();
  }

  /// All the next values are found before any is stored. A vector with a few changes stays in
  /// place.
  void advance(const TermLoop& loop, State& state) {
    std::vector<std::tuple<std::size_t, std::uint64_t, std::uint64_t>> writes;
    State replaced;
    for (const auto& [slot, elements] : state) {
      Term next = loop.next[slot];
      if (next->length == 0) {
        writes.emplace_back(slot, 0, value(next));
        continue;
      }
      for (; is_own(next = chosen(next), TermForm::update); next = next->operands[0])
        writes.emplace_back(slot, value(next->operands[1]), value(next->operands[2]));
      if (next->form != TermForm::carried || next->loop != &loop || next->number != slot)
        replaced[slot] = whole(next);
    }
    for (auto& [slot, elements] : replaced) state[slot] = std::move(elements);
    for (auto write = writes.rbegin(); write != writes.rend(); ++write) {
      const auto [slot, index, number] = *write;
      if (index < state[slot].size()) state[slot][index] = number;
    }
  }

  bool is_own(Term term, TermForm form) const {
    return term->form == form && varies_in(term, root_);
  }

  Term chosen(Term vector) {
    while (is_own(vector, TermForm::operation))
      vector = vector->operands[value(vector->operands[0]) != 0 ? 1 : 2];
    return vector;
  }

  /// Of a loop's value, or of a vector from outside.
  const KnownElements& held(Term term) {
    if (!varies_in(term, root_)) return *known_.elements(term);
    if (term->form == TermForm::result &&
        frames_.at(term->scope).finished.insert(term->loop).second)
      run(*term->loop);
    return frames_.at(term->loop).state.at(term->number);
  }

  KnownElements whole(Term term) {
    if (term->length == 0) return {value(term)};
    TermList stores;
    for (; is_own(term = chosen(term), TermForm::update) || is_own(term, TermForm::splice);
         term = term->operands[0])
      stores.push_back(term);
    spend(term->length / kElementsOfOperation);
    KnownElements elements = held(term);
    for (auto store = stores.rbegin(); store != stores.rend(); ++store) {
      const TermList& v = (*store)->operands;
      const bool is_run = (*store)->form == TermForm::splice;
      const std::uint64_t start = value(v[1]), count = is_run ? value(v[4]) : 1;
      for (std::uint64_t i = 0; i < count && start + i < elements.size(); ++i)
        elements[start + i] = is_run ? element(v[2], value(v[3]) + i) : value(v[2]);
    }
    return elements;
  }

  std::uint64_t element(Term vector, std::uint64_t index) {
    for (;; vector = vector->operands[0]) {
      spend(1);
      const TermList& v = (vector = chosen(vector))->operands;
      if (is_own(vector, TermForm::update)) {
        if (value(v[1]) == index) return value(v[2]);
      } else if (is_own(vector, TermForm::splice)) {
        if (const std::uint64_t way = index - value(v[1]); way < value(v[4]))
          return element(v[2], value(v[3]) + way);
      } else {
        const KnownElements& elements = held(vector);
        return index < elements.size() ? elements[index].value_or(0) : 0;
      }
    }
  }

  std::uint64_t value(Term term) {
    if (!varies_in(term, root_)) return term->is_constant() ? term->number : 0;
    if (term->loop != nullptr) return held(term)[0].value_or(0);
    auto& values = frames_.at(term->scope).values;
    if (const auto known = values.find(term); known != values.end()) return known->second;
    spend(1);
    const TermList& v = term->operands;
    const std::uint64_t found =
        term->form == TermForm::element ? element(v[0], value(v[1]))
        : term->code == Opcode::select
            ? value(v[value(v[0]) != 0 ? 1 : 2])
            : fold(term->code, v[0]->kind, term->kind, value(v[0]), value(v.back()));
    return values[term] = found;
  }

  KnownVectors& known_;
  const TermLoop& root_;
  std::map<const TermLoop*, std::set<std::size_t>> slots_;
  std::map<const TermLoop*, Frame> frames_;
  std::int64_t work_ = 0;
};

}  // namespace

std::optional<SymbolicList> run_on_host(Algebra& algebra, KnownVectors& known, const TermLoop& loop,
                                        bool must) {
  SymbolicList results(loop.next.size());
  const ClosedTerms closed(known, loop);
  if (!closed.contains(loop.goes_on) || !(must || closed.have_structure())) return results;
  try {
    HostRun host(known, loop, closed);
    for (auto& [slot, elements] : host.run(loop)) {
      const Term next = loop.next[slot];
      results[slot] =
          next->length > 0
              ? known.table(next->kind, std::move(elements))
              : algebra.constant(next->kind, static_cast<std::int64_t>(elements[0].value_or(0)));
    }
    return results;
  } catch (const OutOfWork&) {
    return std::nullopt;
  }
}

}  // namespace systole::detail::lift
