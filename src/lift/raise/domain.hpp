// What is known about the integers at some point in a nest of loops, and the affine forms that
// terms have there. C++'s integers wrap, so a form counts as a term's value only where it is proved
// to fit the term's type.
#pragma once

#include <unordered_map>

#include "lift/raise/integer_set.hpp"

namespace systole::detail::lift {

/// No loop that ends has more iterations. Sums of a few such numbers, or of addresses, do not wrap.
inline constexpr std::int64_t kLargestCount = std::int64_t{1} << 56;

/// The lesser of a word, taken as unsigned, and a limit.
inline Term at_most(Terms& terms, Term x, std::int64_t limit) {
  return terms.select(terms.binary(Opcode::unsigned_less, x, terms.word(limit)), x,
                      terms.word(limit));
}

/// An integer comparison: the form is at least 0, or it is 0, or it is not.
struct AffineTest {
  enum class Kind : std::uint8_t { nonnegative, zero, nonzero };
  AffineForm form;
  Kind kind = Kind::nonnegative;
};

class LoopDomain {
 public:
  LoopDomain(Terms& terms, SetSpace& space) : terms_(&terms), space_(&space), set_(space.all()) {}

  /// Those of its conjuncts that are not affine are ignored.
  void assume(Term condition);
  /// The same for many conditions together, such as the branches that lead to a loop. Each could
  /// double the set's pieces, so once it has many those that would are ignored too.
  void assume_simple_parts(Term condition);
  void assume(Term atom, Interval values);
  /// What holds in an iteration of the loop that C++ runs, and so in one of each loop around it.
  void enter(const TermLoop* loop);
  Terms& terms() const { return *terms_; }
  const IntegerSet& set() const { return set_; }

  /// It equals the term in all the term's bits.
  AffineForm modular(Term term);
  /// The value of the term itself.
  std::optional<AffineForm> exact(Term term, bool is_signed = true);
  /// The form of an index into so many elements. It may be wrong if the index is out of bounds.
  AffineForm index(Term term, std::int64_t length);
  std::optional<AffineTest> test(Term condition);
  /// The same, as if nothing wrapped that varies with this loop.
  std::optional<AffineTest> hopeful_test(Term condition, const TermLoop& loop) const;
  /// If the atom is the least or the greatest of two forms, those.
  std::optional<std::array<AffineForm, 2>> extreme_of(Term atom, bool least);

  /// The first is tight. The second only looks at each atom's own bounds, which is much faster.
  Interval bounds(const AffineForm& form);
  Interval rough_bounds(const AffineForm& form);
  bool is_within(const AffineForm& form, Interval limits);
  bool is_multiple(const AffineForm& form, std::int64_t divisor);
  /// The condition's value, if it is proved to have only one.
  std::optional<bool> decide(Term condition);

  /// What the form's atoms are, as far as that is affine.
  IntegerSet atoms_of(const AffineForm& form);
  /// It holds all the values for which the condition does, and perhaps more.
  IntegerSet where(Term condition, int depth = 4);

  /// A comparison in 32 bits if they suffice.
  Term condition(const AffineTest& test);

 private:
  struct Atom {
    Interval values;
    std::optional<IntegerSet> definition = std::nullopt;
  };
  const Atom& atom(Term term);
  Atom describe(Term term);
  Atom describe_quotient(Term term, Interval values);
  AffineForm find_modular(Term term);
  std::optional<AffineForm> quotient(Term term);
  IntegerSet where(const AffineTest& test);

  Terms* terms_;
  SetSpace* space_;
  IntegerSet set_;
  std::unordered_map<Term, AffineForm> forms_;
  std::unordered_map<Term, Atom> atoms_;
  const TermLoop* hoped_ = nullptr;
  int recursion_ = 0;
};

}  // namespace systole::detail::lift
