#include "lift/execute/path.hpp"

namespace systole::detail::lift {
namespace {

std::size_t common_start(const Path& a, const Path& b) {
  return std::ranges::mismatch(a.conditions, b.conditions).in1 - a.conditions.begin();
}

/// Merges `b` into `a`.
void absorb(Algebra& algebra, Path& a, const Path& b) {
  Terms& terms = algebra.terms;
  const std::size_t shared = common_start(a, b);
  const Term only_a = all_of(terms, a.conditions, shared);
  const Term only_b = all_of(terms, b.conditions, shared);
  const Term is_a = a.conditions.size() <= b.conditions.size() ? only_a : terms.opposite(only_b);
  const auto merge_values = [&](SymbolicList& first, const SymbolicList& second) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (first[i].term == second[i].term && first[i].known == second[i].known) continue;
      first[i] = algebra.select(is_a, a.facts.describe(algebra, first[i]),
                                b.facts.describe(algebra, second[i]));
    }
  };
  merge_values(a.arguments, b.arguments);
  for (const auto& [object, contents] : b.memory) {
    if (a.memory.emplace(object, contents).first->second != contents)
      merge_values(a.own(object), *contents);
  }
  a.facts.join(b.facts);
  a.conditions.resize(shared);
  if (const Term either = terms.either(only_a, only_b); !is_tautology(either))
    a.conditions.push_back(either);
}

}  // namespace

void Path::narrow(Algebra& algebra, Symbolic condition, bool outcome) {
  if (!facts.assume(algebra, condition, outcome)) dead = true;
  if (!condition.is_constant())
    conditions.push_back(outcome ? condition.term : algebra.terms.opposite(condition.term));
}

SymbolicList& Path::own(ObjectId object) {
  ObjectContents& contents = memory.at(object);
  if (contents.use_count() > 1) contents = std::make_shared<SymbolicList>(*contents);
  return *contents;
}

Term all_of(Terms& terms, const TermList& conditions, std::size_t first) {
  Term all = terms.truth(true);
  for (std::size_t i = first; i < conditions.size(); ++i) all = terms.both(all, conditions[i]);
  return all;
}

// Paths that parted last meet first, so that one comparison tells them apart.
Path merge(Algebra& algebra, Paths paths) {
  std::ranges::sort(paths, [](const Path& a, const Path& b) {
    return std::ranges::lexicographical_compare(a.conditions, b.conditions, {}, &TermNode::id,
                                                &TermNode::id);
  });
  while (paths.size() > 1) {
    std::size_t best = 1;
    for (std::size_t i = 2; i < paths.size(); ++i) {
      if (common_start(paths[i - 1], paths[i]) > common_start(paths[best - 1], paths[best]))
        best = i;
    }
    absorb(algebra, paths[best - 1], paths[best]);
    paths.erase(paths.begin() + static_cast<std::ptrdiff_t>(best));
  }
  return std::move(paths.at(0));
}

}  // namespace systole::detail::lift
