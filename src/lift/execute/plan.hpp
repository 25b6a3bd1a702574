// A function is executed several times. Each execution learns how objects should be held, and the
// next starts with that, until there is no news.
#pragma once

#include <map>

#include "lift/execute/heap_site.hpp"

namespace systole::detail::lift {

/// Its keys are the instructions, arguments and sites that make objects.
struct Plan {
  /// The bytes of a block of the heap whose size has no useful bound.
  std::int64_t capacity = 0;

  std::set<const void*> dense = {};
  /// Those among them that are small, but are indexed beside large ones.
  std::set<const void*> bulk = {};
  /// The loops over those that could not be rolled.
  std::set<const CodeBlock*> unrolled = {};
  /// The recursive functions that are replaced by their twins.
  std::set<std::uint32_t> unwound = {};
  /// For unions and buffers of bytes: what is really stored in them.
  std::map<const void*, std::vector<Layout::Scalar>> scalars = {};

  /// By the call that allocates, after the calls under way.
  std::map<std::vector<const void*>, HeapSite> sites = {};
  /// The loops that turn to other blocks in each iteration, as to the layers of a network. They are
  /// unrolled whatever that costs, unless they proved too long.
  std::map<const CodeBlock*, bool> turning = {};
  /// The loops whose first iteration runs apart, as it allocates what the others replace.
  std::set<const CodeBlock*> peeled = {};
  /// The loops that the host gave up running. See known_loops.hpp.
  std::set<const CodeBlock*> too_long_for_host = {};
  /// The pools that must exist before a loop, by the calls under way.
  std::map<const CodeBlock*, std::map<std::vector<const void*>, std::vector<HeapSite*>>> pools = {};

  /// Whether the calls of a function share a body. See shared_calls.hpp.
  std::map<std::uint32_t, bool> shared = {};
  struct SharedInputs {
    std::vector<ValueRange> ranges;
    int growths = 0;
  };
  std::map<std::vector<std::int64_t>, SharedInputs> shared_inputs = {};

  bool changed = false;

  /// Gives each site the type that its uses so far suggest.
  void infer_types() {
    for (auto& [calls, site] : sites) {
      const Layout element = site.inferred_element();
      changed = changed || element.scalars != site.element.scalars;
      site.element = element;
    }
  }
};

/// Thrown when it is not worth going on under the old plan.
struct StartAgain : std::exception {};

}  // namespace systole::detail::lift
