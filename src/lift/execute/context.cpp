#include "lift/execute/context.hpp"

namespace systole::detail::lift {

void Failures::add(Terms& terms, Term condition, Term code) {
  if (condition->equals(0)) return;
  cases.emplace_back(condition, code);
  any = any != nullptr ? terms.either(any, condition) : condition;
}

Term Failures::code(Terms& terms) const {
  Term first = terms.constant(kInt, 0);
  for (auto each = cases.rbegin(); each != cases.rend(); ++each)
    first = terms.select(each->first, each->second, first);
  return first;
}

std::pair<std::string, std::string> Context::whereabouts() const {
  constexpr std::size_t kAtEachEnd = 8;
  std::vector<const Place*> chain;
  for (auto call = places.rbegin(); call != places.rend(); ++call) {
    for (std::uint32_t at = *call; at != 0; at = program.places[at].caller)
      chain.push_back(&program.places[at]);
  }
  if (chain.empty()) return {};
  std::string calls;
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (i < kAtEachEnd || i + kAtEachEnd >= chain.size()) {
      calls += fmt::format("\n  {} {} at {}:{}", i == 0 ? "in" : "called from", chain[i]->function,
                           chain[i]->file, chain[i]->line);
    } else if (i == kAtEachEnd) {
      calls += fmt::format("\n  ... {} more calls ...", chain.size() - 2 * kAtEachEnd);
    }
  }
  const Place* own = *std::ranges::find(chain, chain.back()->file, &Place::file);
  return {fmt::format("{}:{}: ", own->file, own->line), calls};
}

void Context::refuse(std::string_view cause) const {
  const auto [line, calls] = whereabouts();
  detail::fail("{}cannot lift `{}`: it {}{}", line, program.name, cause, calls);
}

void Context::refuse_initializer() const {
  refuse("initializes a static variable with what depends on its arguments; remove the `static`");
}

void Context::require(Path& path, Symbolic condition, bool outcome, std::string_view what) {
  Terms& terms = algebra.terms;
  condition = path.facts.refine(algebra, condition);
  if (path.dead || condition.term->equals(outcome ? 1 : 0)) return;
  const auto [line, calls] = whereabouts();
  const std::string message = fmt::format("{}lifted `{}` {}{}", line, program.name, what, calls);
  const auto code =
      static_cast<std::size_t>(std::ranges::find(messages, message) - messages.begin());
  if (code == messages.size()) messages.push_back(message);
  const Term broken = outcome ? terms.opposite(condition.term) : condition.term;
  failures.add(terms, terms.both(all_of(terms, path.conditions), broken),
               terms.constant(kInt, code + 1));
  path.dead = !path.facts.assume(algebra, condition, outcome);
}

}  // namespace systole::detail::lift
