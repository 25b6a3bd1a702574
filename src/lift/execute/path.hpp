// The state of the program for those arguments that take some way through its branches.
#pragma once

#include <map>
#include <memory>

#include "lift/execute/values.hpp"

namespace systole::detail::lift {

/// An object's scalars, or its vectors if it is dense. Paths share them until one writes.
using ObjectContents = std::shared_ptr<SymbolicList>;

struct Path {
  /// All of these hold, counted from the start of the innermost loop that is not unrolled. For
  /// other arguments, and for those that have failed, the path's values are arbitrary.
  TermList conditions;
  Facts facts;
  std::map<ObjectId, ObjectContents> memory;
  /// For the block that it is on its way to, or the results of the function that it leaves.
  SymbolicList arguments;
  /// Whether all the arguments that come this way have failed.
  bool dead = false;

  /// Goes on with the arguments for which the condition has this outcome.
  void narrow(Algebra& algebra, Symbolic condition, bool outcome);

  /// An object's contents, to be changed.
  SymbolicList& own(ObjectId object);
};
using Paths = std::vector<Path>;

/// The conditions from the `first` on, as one.
Term all_of(Terms& terms, const TermList& conditions, std::size_t first = 0);

/// One path for the arguments of several, at least one. Where they differ, its values are selects.
Path merge(Algebra& algebra, Paths paths);

}  // namespace systole::detail::lift
