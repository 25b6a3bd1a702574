// A value is a term, and what is known about it on the path that holds it.
#pragma once

#include <unordered_map>

#include "lift/execute/range.hpp"
#include "lift/execute/terms.hpp"

namespace systole::detail::lift {

/// Every function, global and local is an object with an address of its own. They lie far apart, so
/// pointers are plain integers, and a known one tells which object it belongs to.
using ObjectId = std::uint32_t;
inline constexpr int kObjectBits = 36;
inline constexpr std::int64_t kLargestObject = std::int64_t{1} << (kObjectBits - 2);
constexpr std::int64_t address_of(ObjectId object) {
  return (std::int64_t{1} << 61) + (std::int64_t{object} << kObjectBits);
}

/// The object whose surroundings these bits would be an address in.
std::optional<ObjectId> object_at(std::int64_t bits);

struct Knowledge;

struct Symbolic {
  Term term = nullptr;
  const Knowledge* known = nullptr;

  ScalarKind kind() const { return term->kind; }
  bool is_constant() const { return term->is_constant(); }
  /// Of a constant.
  std::int64_t integer() const { return signed_value(term->number, kind()); }
  const ValueRange& range() const;
};
using SymbolicList = std::vector<Symbolic>;

/// For a vector, it holds of every element.
struct Knowledge {
  /// Empty if the value is undefined.
  ValueRange range;
  /// Those that it may point into, in order.
  std::vector<ObjectId> objects = {};
  /// For a condition, how it came about if `left` is set.
  Opcode code = Opcode::add;
  Symbolic left = {}, right = {};
};

inline const ValueRange& Symbolic::range() const { return known->range; }

Knowledge join(const Knowledge& a, const Knowledge& b);
bool covers(const Knowledge& a, const Knowledge& b);
/// If it is surely an address, all that a valid program can make of it by stepping.
std::optional<ValueRange> reach_of(const Knowledge& pointer);

class Algebra {
 public:
  Terms terms;

  /// With nothing known but what the term itself shows.
  Symbolic of(Term term);
  /// A constant, if that is all that an integer can be.
  Symbolic of(Term term, Knowledge knowledge);
  Symbolic within(Symbolic x, const ValueRange& range);

  Symbolic constant(ScalarKind kind, std::int64_t bits) {
    return of(terms.constant(kind, static_cast<std::uint64_t>(bits)));
  }
  Symbolic word(std::int64_t value) { return constant(kWord, value); }
  Symbolic truth(bool value) { return of(terms.truth(value)); }
  Symbolic undefined(ScalarKind kind) { return of(terms.undefined(kind)); }

  Symbolic binary(Opcode code, Symbolic x, Symbolic y);
  Symbolic binary(Opcode code, Symbolic x, std::int64_t y) {
    return binary(code, x, constant(x.kind(), y));
  }
  Symbolic opposite(Symbolic x) { return binary(Opcode::bit_xor, x, 1); }
  Symbolic negate(Symbolic x);
  Symbolic convert(Opcode code, Symbolic x, ScalarKind kind);
  Symbolic select(Term condition, Symbolic if_set, Symbolic if_clear);
  Symbolic math(const MathFunction& function, const SymbolicList& operands);
  Symbolic index(Symbolic address, Symbolic index, std::int64_t size);

  /// The scalar of `kind` whose bits start at bit `first` of `x`.
  Symbolic extract(Symbolic x, int first, ScalarKind kind);
  /// `x`, with the bits of `part` in place of its own from bit `first` on.
  Symbolic insert(Symbolic x, int first, Symbolic part);

  Symbolic element(Symbolic vector, Symbolic index);
  Symbolic update(Symbolic vector, Symbolic index, Symbolic scalar, Term when);

 private:
  Symbolic defined(Symbolic x) {
    return x.term->form == TermForm::undefined ? constant(x.kind(), 0) : x;
  }
  Symbolic compare(Opcode code, Symbolic x, Symbolic y);

  std::deque<Knowledge> knowledge_;
  std::unordered_map<Term, const Knowledge*> constants_;
  /// By the updates of vectors: what was known of their scalars.
  std::unordered_map<Term, const Knowledge*> stored_;
  /// By kind.
  std::array<const Knowledge*, 130> unknown_{};
};

/// What the branches taken so far say about terms.
class Facts {
 public:
  /// Returns whether the condition can have that outcome.
  bool assume(Algebra& algebra, Symbolic condition, bool outcome, int depth = 8);
  Symbolic refine(Algebra& algebra, Symbolic x) const;
  /// The same, but it never makes a constant of the term.
  Symbolic describe(Algebra& algebra, Symbolic x) const {
    return {x.term, refine(algebra, x).known};
  }
  /// Keeps what holds on the other path too.
  void join(const Facts& other);

 private:
  bool learn(Term term, const ValueRange& range);
  std::optional<ValueRange> find(Term term, int depth) const;

  /// By the terms' ids.
  std::vector<std::pair<Term, ValueRange>> ranges_;
};

/// `select`, knowing on each side what the condition says there.
Symbolic choose(Algebra& algebra, Symbolic condition, Symbolic if_set, Symbolic if_clear);

}  // namespace systole::detail::lift
