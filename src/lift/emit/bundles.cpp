#include "lift/emit/bundles.hpp"

#include "lift/emit/scalars.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::lift {
namespace {

using ir::Value;

constexpr std::size_t kFewestMembers = 32;
/// In operations on scalars: what compiles in a moment anyway, and what a gather costs to compile.
constexpr std::size_t kFewestTerms = 2000, kCostOfGather = 24;

bool may_join(Term term) {
  if (term->length > 0 || term->operands.empty() || !term->operands.back()->kind.floating)
    return false;
  return term->form == TermForm::math ||
         (term->form == TermForm::operation && !is_conversion(term->code));
}

TermList column_of(const TermList& bundle, std::size_t operand) {
  return ir::map(bundle, [&](Term term) { return term->operands[operand]; });
}

/// A term's level is one more than its operands' highest. Nothing passes a loop, whose results do
/// not list what it reads.
std::vector<TermList> by_levels(const TermList& terms) {
  std::vector<TermList> levels;
  std::unordered_map<Term, std::size_t> level_of;
  std::size_t floor = 0;
  for (const Term term : terms) {
    if (term->form == TermForm::result) floor = levels.size();
    std::size_t level = floor;
    for (const Term operand : term->operands) level = std::max(level, level_of.at(operand) + 1);
    levels.resize(std::max(levels.size(), level + 1));
    levels[level_of[term] = level].push_back(term);
  }
  return levels;
}

void add_bundles(const TermList& level, std::vector<TermList>& steps) {
  std::map<std::tuple<Opcode, std::string_view, int>, TermList> alike;
  for (const Term term : level) {
    if (may_join(term)) {
      const std::string_view function = term->function != nullptr ? term->function->name : "";
      alike[{term->code, function, term->operands.back()->kind.bits}].push_back(term);
    } else {
      steps.push_back({term});
    }
  }
  for (const auto& [operation, members] : alike) {
    if (members.size() >= kFewestMembers) {
      steps.push_back(members);
    } else {
      for (const Term term : members) steps.push_back({term});
    }
  }
}

bool are_constants(const TermList& terms) {
  return std::ranges::all_of(terms, &TermNode::is_constant);
}
bool are_one(const TermList& terms) {
  return std::ranges::count(terms, terms[0]) == std::ssize(terms);
}

/// About how many operations on scalars would take as long to compile.
std::size_t cost_of(const std::vector<TermList>& steps) {
  Lanes lanes;
  std::unordered_set<Term> unpacked;
  std::size_t cost = steps.size();
  for (const TermList& step : steps) {
    for (std::size_t i = 0; i < step[0]->operands.size(); ++i) {
      const TermList column = column_of(step, i);
      if (are_one(column)) {
        if (lanes.contains(column[0])) unpacked.insert(column[0]);
      } else if (!are_constants(column)) {
        const Lanes::Draw draw = lanes.draw(column);
        cost += draw.parts.size() + (draw.is_run() ? 0 : kCostOfGather);
      }
    }
    if (step.size() > 1) lanes.add(step);
  }
  return cost + 2 * unpacked.size();
}

}  // namespace

std::vector<TermList> find_bundles(const TermList& terms) {
  if (terms.size() >= kFewestTerms && terms[0]->scope == nullptr) {
    std::vector<TermList> steps;
    for (const TermList& level : by_levels(terms)) add_bundles(level, steps);
    if (2 * cost_of(steps) < terms.size()) return steps;
  }
  return ir::map(terms, [](Term term) { return TermList{term}; });
}

bool Lanes::Draw::is_run() const {
  const auto is_gap = [](std::uint64_t a, std::uint64_t b) { return b != a + 1; };
  return std::ranges::adjacent_find(positions, is_gap) == positions.end();
}

void Lanes::add(const TermList& bundle) {
  for (std::size_t i = 0; i < bundle.size(); ++i) lanes_[bundle[i]] = {bundle[0], i, bundle.size()};
}

Lanes::Draw Lanes::draw(const TermList& terms) const {
  Draw draw;
  std::unordered_map<Term, std::uint64_t> starts;
  std::uint64_t length = 0;
  for (const Term term : terms) {
    const Lane lane = contains(term) ? lanes_.at(term) : Lane{term};
    const auto [start, is_new] = starts.try_emplace(lane.first, length);
    if (is_new) {
      draw.parts.push_back(lane.first);
      length += lane.width;
    }
    draw.positions.push_back(start->second + lane.index);
  }
  return draw;
}

ir::Values BundleValues::operands_of(const TermList& bundle) const {
  ir::Values operands;
  for (std::size_t i = 0; i < bundle[0]->operands.size(); ++i)
    operands.push_back(packed(column_of(bundle, i)));
  return operands;
}

void BundleValues::define(const TermList& bundle, Value vector) {
  lanes_.add(bundle);
  vectors_[bundle[0]] = vector;
  for (std::int64_t i = 0; i < std::ssize(bundle); ++i)
    scalars_[bundle[i]] = ir::reshape(ir::slice_axis(vector, 0, i, i + 1), {});
}

Value BundleValues::packed(const TermList& terms) const {
  const Value first = scalars_.at(terms[0]);
  const std::int64_t count = std::ssize(terms);
  if (are_one(terms)) return ir::broadcast_to(first, {count});
  if (are_constants(terms))
    return emit_literal(*first.builder, terms[0]->kind, {count},
                        ir::map(terms, [](Term term) { return term->number; }));
  const Lanes::Draw draw = lanes_.draw(terms);
  const auto vector_of = [&](Term part) {
    return lanes_.contains(part) ? vectors_.at(part) : ir::reshape(scalars_.at(part), {1});
  };
  const Value all = ir::concatenate(ir::map(draw.parts, vector_of), 0);
  const auto start = static_cast<std::int64_t>(draw.positions[0]);
  if (draw.is_run()) return ir::slice_axis(all, 0, start, start + count);
  const Value positions = emit_literal(*first.builder, kInt, {count, 1}, draw.positions);
  return ir::reshape(ir::gather(all, positions, {.sizes = {1}}), {count});
}

}  // namespace systole::detail::lift
