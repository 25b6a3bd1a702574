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

struct Knowledge;

struct Value {
  Term term = nullptr;
  const Knowledge* known = nullptr;

  Kind kind() const { return term->kind; }
  bool is_constant() const { return term->is_constant(); }
  /// Of a constant.
  std::int64_t integer() const { return signed_value(term->number, kind()); }
  const Range& range() const;
};
using Values = std::vector<Value>;

/// For a vector, it holds of every element.
struct Knowledge {
  /// Empty if the value is undefined.
  Range range;
  /// Those that it may point into, in order.
  std::vector<ObjectId> objects = {};
  /// For a condition, how it came about if `left` is set.
  Code code = Code::add;
  Value left = {}, right = {};
};

inline const Range& Value::range() const { return known->range; }

Knowledge join(const Knowledge& a, const Knowledge& b);
bool covers(const Knowledge& a, const Knowledge& b);

class Algebra {
 public:
  Terms terms;

  /// With nothing known but what the term itself shows.
  Value of(Term term);
  /// A constant, if that is all that an integer can be.
  Value of(Term term, Knowledge knowledge);
  Value within(Value x, const Range& range);

  Value constant(Kind kind, std::int64_t bits) {
    return of(terms.constant(kind, static_cast<std::uint64_t>(bits)));
  }
  Value word(std::int64_t value) { return constant(kWord, value); }
  Value truth(bool value) { return of(terms.truth(value)); }
  Value undefined(Kind kind) { return of(terms.undefined(kind)); }

  Value binary(Code code, Value x, Value y);
  Value binary(Code code, Value x, std::int64_t y) {
    return binary(code, x, constant(x.kind(), y));
  }
  Value opposite(Value x) { return binary(Code::bit_xor, x, 1); }
  Value negate(Value x);
  Value convert(Code code, Value x, Kind kind);
  Value select(Term condition, Value if_set, Value if_clear);
  Value math(const MathFunction& function, const Values& operands);
  Value index(Value address, Value index, std::int64_t size);

  /// The scalar of `kind` whose bits start at bit `first` of `x`.
  Value extract(Value x, int first, Kind kind);
  /// `x`, with the bits of `part` in place of its own from bit `first` on.
  Value insert(Value x, int first, Value part);

  Value element(Value vector, Value index);
  Value update(Value vector, Value index, Value scalar);

 private:
  Value defined(Value x) { return x.term->form == Form::undefined ? constant(x.kind(), 0) : x; }
  Value compare(Code code, Value x, Value y);

  std::deque<Knowledge> knowledge_;
  std::unordered_map<Term, const Knowledge*> constants_;
  /// By kind.
  std::array<const Knowledge*, 130> unknown_{};
};

/// What the branches taken so far say about terms.
class Facts {
 public:
  /// Returns whether the condition can have that outcome.
  bool assume(Algebra& algebra, Value condition, bool outcome, int depth = 8);
  Value refine(Algebra& algebra, Value x) const;
  /// The same, but it never makes a constant of the term.
  Value describe(Algebra& algebra, Value x) const { return {x.term, refine(algebra, x).known}; }
  /// Keeps what holds on the other path too.
  void join(const Facts& other);

 private:
  bool learn(Term term, const Range& range);
  std::optional<Range> find(Term term, int depth) const;

  /// By the terms' ids.
  std::vector<std::pair<Term, Range>> ranges_;
};

/// `select`, knowing on each side what the condition says there.
Value choose(Algebra& algebra, Value condition, Value if_set, Value if_clear);

}  // namespace systole::detail::lift
