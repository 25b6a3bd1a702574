// What a lifted function computes, as pure expressions. Equal terms are one object, and each is
// simplified as it is made, so code that depends on no argument leaves nothing behind. Terms can be
// made on trial: only those that a result needs reach the graph.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_set>

#include "lift/program/fold.hpp"
#include "lift/program/math.hpp"

namespace systole::detail::lift {

struct TermLoop;
struct TermNode;
using Term = const TermNode*;
using TermList = std::vector<Term>;

enum class TermForm : std::uint8_t {
  /// `number` is the bits, of every element if it is a vector.
  constant,
  /// Any value will do. The vectors of different objects differ in `number`.
  undefined,
  /// The function's input `number`.
  input,
  /// The constant vector `number`.
  table,
  /// `code` of the operands. A select may choose between vectors.
  operation,
  /// `function` of the operands.
  math,
  count_bits,
  /// The bits of a float, as code reads them that knows that they have no derivative.
  plain_bits,
  /// The float with these bits, of which some came from a float. See bit_slopes.hpp.
  rebuilt,
  /// (vector, index)
  element,
  /// (vector, index, scalar, when). C++ makes the store if `when` holds, and in an iteration that
  /// it runs. Otherwise the result is not used.
  update,
  /// (vector, start, source, start in source, count, when): with part of another vector in it.
  splice,
  /// The operands end to end.
  concatenate,
  /// (vector, spacing): some of its elements; and (vector, spacing, elements): with those replaced.
  /// The spacing is a table: the first index, and then an extent and a stride for each axis.
  strided,
  placed,
  /// (vector): the indices that sort it, in 32 bits. Equal elements keep their order.
  order,
  /// Some index of a range that is being sorted. It is 0, but is not known to be. See sorting.hpp.
  probe,
  /// What carried value `number` is in an iteration of `loop`, and after the last.
  carried,
  result,
  /// Whether an iteration of `loop` is one that C++ would run.
  active,
  /// The number of the iteration of `loop`, from 0. Without a loop, counter `number` of a nest.
  counter,
  /// An unknown in a shared body. (arguments...): a call of body `number`. (call): its output
  /// `number`. None is left after execution. See shared_calls.hpp.
  parameter,
  call,
  outcome,
  /// (indices...): an element of a nest's variable `number`. See raise/nest.hpp.
  load,
};

struct TermNode {
  TermForm form;
  ScalarKind kind;
  TermList operands = {};
  /// 0 for a scalar.
  std::int64_t length = 0;
  std::uint64_t number = 0;
  Opcode code = Opcode::add;
  const MathFunction* function = nullptr;
  const TermLoop* loop = nullptr;
  /// Whether it is an integer made from the bits of a float.
  bool float_bits = false;

  /// Larger than those of its operands.
  std::uint32_t id = 0;
  /// The innermost loop that it varies with.
  const TermLoop* scope = nullptr;
  /// Where in the source it was first made.
  std::uint32_t place = 0;

  bool is(Opcode operation) const { return form == TermForm::operation && code == operation; }
  bool is_constant() const { return form == TermForm::constant; }
  bool equals(std::uint64_t bits) const { return is_constant() && number == wrapped(bits, kind); }
};

struct ById {
  bool operator()(Term a, Term b) const { return a->id < b->id; }
};

/// The first carried values of every loop: whether to run an iteration, the code of the first
/// failure, and the block that the loop was left for.
enum LoopSlot : std::uint8_t { kRunning, kFailure, kExit, kFixedSlots };

struct TermLoop {
  const TermLoop* parent = nullptr;
  int depth = 1;
  std::uint32_t place = 0;
  /// For each carried value: what it starts as, and what an iteration leaves in it.
  TermList initial = {}, next = {};
  /// For integers: what an iteration leaves that is not the last. The others are null.
  TermList again = {};
  /// Of the parameters that the vectors among them belong to.
  std::map<std::size_t, std::string_view> names = {};
  /// Whether an iteration of the parent comes to this loop, and whether an iteration of this loop
  /// is followed by another. Both ignore failures. If it is not reached, its results are arbitrary.
  Term reached = nullptr, goes_on = nullptr;

  /// Whether the source has no such loop, and each iteration is a call of a shared body.
  bool makes_calls = false;

  // raise/counting.hpp sets the rest, if a counter ends the loop.
  /// The counter's bounds, as a condition on it; and the number of iterations that they allow.
  Term within = nullptr, count = nullptr;
  /// Whether it may end sooner than that.
  bool exits_early = false;
  /// For each induction variable: its first value, in units of its step.
  TermList starts = {};
  /// The least and the greatest value of some other integers that it carries.
  std::map<std::size_t, std::pair<std::int64_t, std::int64_t>> bounds = {};

  /// If this is known, the loop may run so often even where C++ would not come to it.
  std::optional<std::int64_t> iterations() const {
    if (count == nullptr || !count->is_constant() || exits_early) return std::nullopt;
    return static_cast<std::int64_t>(count->number);
  }
};

/// Of a term that can be used in the loop. It also holds for one of a copy of that loop.
inline bool varies_in(Term term, const TermLoop& loop) {
  return term->scope != nullptr && term->scope->depth >= loop.depth;
}

class Terms {
 public:
  Terms() = default;
  /// More terms, beside those of `base`. That must outlive them, and not change.
  explicit Terms(const Terms* base)
      : base_(base), first_id_(base->next_id()), first_table_(base->next_table()) {}

  /// That of the terms which are made from now on.
  std::uint32_t place = 0;

  /// The node as it is.
  Term make(TermNode node);

  Term constant(ScalarKind kind, std::uint64_t bits, std::int64_t length = 0);
  Term truth(bool value) { return constant(kBool, value ? 1 : 0); }
  Term word(std::int64_t value) { return constant(kWord, static_cast<std::uint64_t>(value)); }
  Term undefined(ScalarKind kind, std::int64_t length = 0, std::uint64_t object = 0);
  Term table(ScalarKind kind, std::vector<std::uint64_t> elements);
  const std::vector<std::uint64_t>& elements(Term table) const {
    return table->number < first_table_ ? base_->elements(table)
                                        : tables_[table->number - first_table_];
  }

  Term binary(Opcode code, Term x, Term y);
  Term negate(Term x);
  Term convert(Opcode code, Term x, ScalarKind kind);
  Term select(Term condition, Term if_set, Term if_clear);
  Term math(const MathFunction& function, const TermList& operands);
  /// The integer of `kind` that starts at bit `first` of another.
  Term bits(Term x, int first, ScalarKind kind);

  Term opposite(Term x) { return binary(Opcode::bit_xor, x, truth(true)); }
  Term both(Term x, Term y) { return binary(Opcode::bit_and, x, y); }
  Term either(Term x, Term y) { return binary(Opcode::bit_or, x, y); }

  Term element(Term vector, Term index);
  Term update(Term vector, Term index, Term scalar, Term when);

  /// The same function of other operands, simplified.
  Term with_operands(Term term, const TermList& operands);

  TermLoop& new_loop(const TermLoop* parent);
  /// Value `slot` of the loop, `carried` or as its `result`, of the same type as another term.
  Term slot(TermForm form, const TermLoop& loop, std::size_t slot, Term like);
  Term counter(const TermLoop& loop) {
    return make({.form = TermForm::counter, .kind = kWord, .loop = &loop});
  }

  std::uint32_t next_id() const { return first_id_ + static_cast<std::uint32_t>(nodes_.size()); }
  bool is_from_base(Term term) const { return term->id < first_id_; }

  /// How many operations have been asked for that did not fold away.
  std::int64_t work() const { return work_; }

 private:
  Term operation(Opcode code, ScalarKind kind, TermList operands);
  Term defined(Term x) { return x->form == TermForm::undefined ? constant(x->kind, 0) : x; }
  /// The float whose bits are `x`, which came from floats.
  Term recovered(Term x, ScalarKind kind);
  /// These return null if they have nothing to offer.
  Term simpler_integer(Opcode code, Term x, Term y);
  Term simpler_equality(Term x, Term y);
  Term simpler_select(Term condition, Term if_set, Term if_clear);
  Term simpler_bits(Term x, int first, ScalarKind kind, int depth);
  Term find(const TermNode& node) const;
  std::size_t next_table() const { return first_table_ + tables_.size(); }

  struct Hash {
    std::size_t operator()(Term term) const;
  };
  struct Same {
    bool operator()(Term a, Term b) const;
  };
  const Terms* base_ = nullptr;
  std::uint32_t first_id_ = 0;
  std::size_t first_table_ = 0;
  std::deque<TermNode> nodes_;
  std::unordered_set<Term, Hash, Same> index_;
  std::deque<std::vector<std::uint64_t>> tables_;
  std::map<Term, Term> recovered_;
  std::deque<TermLoop> loops_;
  std::int64_t work_ = 0;
};

/// Whether a condition holds whatever the comparisons in it give. It may miss that one does.
bool is_tautology(Term condition);

/// The conditions that must all hold for this one to.
TermList conjuncts(Terms& terms, Term condition);

inline bool is_opposite(Term term) {
  return term->kind == kBool && term->is(Opcode::bit_xor) && term->operands[1]->is_constant();
}

}  // namespace systole::detail::lift
