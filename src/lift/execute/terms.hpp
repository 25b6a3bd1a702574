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

struct Loop;
struct Node;
using Term = const Node*;
using TermList = std::vector<Term>;

enum class Form : std::uint8_t {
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

struct Node {
  Form form;
  Kind kind;
  TermList operands = {};
  /// 0 for a scalar.
  std::int64_t length = 0;
  std::uint64_t number = 0;
  Code code = Code::add;
  const MathFunction* function = nullptr;
  const Loop* loop = nullptr;
  /// Whether it is an integer made from the bits of a float.
  bool float_bits = false;

  /// Larger than those of its operands.
  std::uint32_t id = 0;
  /// The innermost loop that it varies with.
  const Loop* scope = nullptr;

  bool is(Code operation) const { return form == Form::operation && code == operation; }
  bool is_constant() const { return form == Form::constant; }
  bool equals(std::uint64_t bits) const { return is_constant() && number == wrapped(bits, kind); }
};

struct Loop {
  const Loop* parent = nullptr;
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
  Term make(Node node);

  Term constant(Kind kind, std::uint64_t bits, std::int64_t length = 0);
  Term truth(bool value) { return constant(kBool, value ? 1 : 0); }
  Term undefined(Kind kind, std::int64_t length = 0);
  Term table(Kind kind, std::vector<std::uint64_t> elements);
  const std::vector<std::uint64_t>& elements(Term table) const { return tables_[table->number]; }

  Term binary(Code code, Term x, Term y);
  Term negate(Term x);
  Term convert(Code code, Term x, Kind kind);
  Term select(Term condition, Term if_set, Term if_clear);
  Term math(const MathFunction& function, const TermList& operands);
  /// The integer of `kind` that starts at bit `first` of another.
  Term bits(Term x, int first, Kind kind);

  Term opposite(Term x) { return binary(Code::bit_xor, x, truth(true)); }
  Term both(Term x, Term y) { return binary(Code::bit_and, x, y); }
  Term either(Term x, Term y) { return binary(Code::bit_or, x, y); }

  Term element(Term vector, Term index);
  Term update(Term vector, Term index, Term scalar);

  Loop& new_loop(const Loop* parent);

  /// How many operations have been asked for that did not fold away.
  std::int64_t work() const { return work_; }

 private:
  Term operation(Code code, Kind kind, TermList operands);
  Term defined(Term x) { return x->form == Form::undefined ? constant(x->kind, 0) : x; }
  /// The float whose bits are `x`, which came from floats.
  Term recovered(Term x, Kind kind);
  /// These return null if they have nothing to offer.
  Term simpler_integer(Code code, Term x, Term y);
  Term simpler_equality(Term x, Term y);
  Term simpler_select(Term condition, Term if_set, Term if_clear);
  Term simpler_bits(Term x, int first, Kind kind, int depth);
  Term merged_updates(Term condition, Term if_set, Term if_clear);

  struct Hash {
    std::size_t operator()(Term term) const;
  };
  struct Same {
    bool operator()(Term a, Term b) const;
  };
  std::deque<Node> nodes_;
  std::unordered_set<Term, Hash, Same> index_;
  std::deque<std::vector<std::uint64_t>> tables_;
  std::map<Term, Term> recovered_;
  std::deque<Loop> loops_;
  std::int64_t work_ = 0;
};

/// Whether a condition holds whatever the comparisons in it give. It may miss that one does.
bool is_tautology(Term condition);

/// The number of iterations, if `goes_on` depends only on carried values that start as constants.
std::optional<std::int64_t> count_iterations(const Loop& loop, Term goes_on);

}  // namespace systole::detail::lift
