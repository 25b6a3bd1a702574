// Straight code may do one operation on hundreds of independent numbers, as a recursion over a tree
// does once it is unrolled. XLA's time grows with the number of operations and not with their
// sizes, so such a *bundle* becomes one operation on vectors, whose operands are gathered.
#pragma once

#include <unordered_map>

#include "lift/execute/terms.hpp"

namespace systole::detail::lift {

/// The terms of a scope, in an order in which they can be computed. Most are alone in their lists.
/// All are, in their own order, unless bundles would save most of a long computation.
std::vector<TermList> find_bundles(const TermList& terms);

/// Where the members of the bundles so far lie.
class Lanes {
 public:
  /// Some terms, as positions in parts that lie end to end.
  struct Draw {
    /// Each is a bundle's first member, or a term that is in none.
    TermList parts;
    std::vector<std::uint64_t> positions;
    bool is_run() const;
  };

  void add(const TermList& bundle);
  bool contains(Term term) const { return lanes_.contains(term); }
  Draw draw(const TermList& terms) const;

 private:
  struct Lane {
    Term first;
    std::uint64_t index = 0, width = 1;
  };
  std::unordered_map<Term, Lane> lanes_;
};

class BundleValues {
 public:
  explicit BundleValues(std::unordered_map<Term, ir::Value>& scalars) : scalars_(scalars) {}

  /// For each operand, a vector with an element for each member.
  ir::Values operands_of(const TermList& bundle) const;
  /// Each member gets its scalar too, which leaves the graph again if nothing reads it.
  void define(const TermList& bundle, ir::Value vector);

 private:
  ir::Value packed(const TermList& terms) const;

  std::unordered_map<Term, ir::Value>& scalars_;
  /// By their first members.
  std::unordered_map<Term, ir::Value> vectors_;
  Lanes lanes_;
};

}  // namespace systole::detail::lift
