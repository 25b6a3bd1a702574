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
  /// Any value will do.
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
  /// (vector, index), and (vector, index, scalar)
  element,
  update,
  /// (vector, start, source, start in source, count): the vector with part of another in it.
  splice,
  /// The operands end to end, and (vector, table of indices).
  concatenate,
  gather,
  /// What carried value `number` is in an iteration of `loop`, and after the last.
  carried,
  result,
  /// Whether an iteration of `loop` is one that C++ would run.
  active,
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

  bool is(Opcode operation) const { return form == TermForm::operation && code == operation; }
  bool is_constant() const { return form == TermForm::constant; }
  bool equals(std::uint64_t bits) const { return is_constant() && number == wrapped(bits, kind); }
};

struct TermLoop {
  const TermLoop* parent = nullptr;
  int depth = 1;
  /// For each carried value. The first is whether to run an iteration.
  TermList initial, next;
  /// Those that are cheaper to compute from others in each iteration than to carry, and how.
  std::map<std::size_t, Term> derived = {};
  /// If it is known, the loop runs so often even where C++ would not come to it.
  std::optional<std::int64_t> iterations;
};

class Terms {
 public:
  /// The node as it is.
  Term make(TermNode node);

  Term constant(ScalarKind kind, std::uint64_t bits, std::int64_t length = 0);
  Term truth(bool value) { return constant(kBool, value ? 1 : 0); }
  Term undefined(ScalarKind kind, std::int64_t length = 0);
  Term table(ScalarKind kind, std::vector<std::uint64_t> elements);
  const std::vector<std::uint64_t>& elements(Term table) const { return tables_[table->number]; }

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
  Term update(Term vector, Term index, Term scalar);

  TermLoop& new_loop(const TermLoop* parent);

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
  Term merged_updates(Term condition, Term if_set, Term if_clear);

  struct Hash {
    std::size_t operator()(Term term) const;
  };
  struct Same {
    bool operator()(Term a, Term b) const;
  };
  std::deque<TermNode> nodes_;
  std::unordered_set<Term, Hash, Same> index_;
  std::deque<std::vector<std::uint64_t>> tables_;
  std::map<Term, Term> recovered_;
  std::deque<TermLoop> loops_;
  std::int64_t work_ = 0;
};

/// Whether a condition holds whatever the comparisons in it give. It may miss that one does.
bool is_tautology(Term condition);

/// The number of iterations, if `goes_on` depends only on carried values that start as constants.
std::optional<std::int64_t> count_iterations(const TermLoop& loop, Term goes_on);

}  // namespace systole::detail::lift
