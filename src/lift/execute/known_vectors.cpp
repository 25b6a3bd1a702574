#include "lift/execute/known_vectors.hpp"

#include <set>

namespace systole::detail::lift {
namespace {

bool has_constants(Term term, std::initializer_list<int> positions) {
  return std::ranges::all_of(positions, [&](int i) { return term->operands[i]->is_constant(); });
}

/// `x` over a number that divides it.
Term exact_quotient(Terms& terms, Term x, std::int64_t divisor) {
  if (x->is(Opcode::multiply) && x->operands[1]->equals(divisor)) return x->operands[0];
  return terms.binary(Opcode::divide, x, terms.word(divisor));
}

}  // namespace

const KnownElements* KnownVectors::elements(Term vector) {
  auto known = found_.find(vector);
  if (known == found_.end()) known = found_.emplace(vector, find_elements(vector)).first;
  const std::optional<KnownElements>& elements = known->second;
  return elements ? &*elements : nullptr;
}

std::optional<KnownElements> KnownVectors::find_elements(Term vector) {
  if (vector->length > kLongest || vector->kind.floating) return std::nullopt;
  TermList changes;
  Term base = vector;
  for (; !found_.contains(base); base = base->operands[0]) {
    if (!(base->form == TermForm::update && has_constants(base, {1, 2})) &&
        !(base->form == TermForm::splice && has_constants(base, {1, 3, 4})))
      break;
    changes.push_back(base);
  }
  KnownElements known;
  if (found_.contains(base)) {
    if (elements(base) == nullptr) return std::nullopt;
    known = *elements(base);
  } else if (base->form == TermForm::table) {
    known.assign(algebra_.terms.elements(base).begin(), algebra_.terms.elements(base).end());
  } else if (base->is_constant()) {
    known.assign(base->length, base->number);
  } else if (base->form == TermForm::undefined) {
    known.resize(base->length);
  } else {
    return std::nullopt;
  }
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    const TermList& operands = (*change)->operands;
    const std::uint64_t start = operands[1]->number;
    if (start >= known.size()) return std::nullopt;
    if ((*change)->form == TermForm::update) {
      known[start] = operands[2]->number;
      continue;
    }
    const KnownElements* source = elements(operands[2]);
    const std::uint64_t from = operands[3]->number, count = operands[4]->number;
    if (source == nullptr || count > known.size() - start || from > source->size() ||
        count > source->size() - from)
      return std::nullopt;
    std::copy_n(source->data() + from, count, known.data() + start);
  }
  return known;
}

std::optional<Symbolic> KnownVectors::element(Symbolic vector, Symbolic offset) {
  const KnownElements* known = elements(vector.term);
  if (known == nullptr) return std::nullopt;
  const std::int64_t size = vector.kind().bytes();
  const ValueRange offsets = meet(offset.range(), {0, size * (std::ssize(*known) - 1)});
  const auto step = static_cast<std::int64_t>(std::max<std::uint64_t>(offsets.step(), 1));
  // Each is the number of steps from the lowest offset, and the element there.
  std::vector<std::pair<std::int64_t, std::uint64_t>> points;
  for (const std::int64_t at : offsets.first(offsets.count())) {
    if (const auto& value = (*known)[at / size])
      points.emplace_back((at - offsets.low()) / step, *value);
  }
  if (points.empty()) return std::nullopt;
  const auto [first, value] = points.front();
  if (std::ranges::all_of(points,
                          [&](const auto& point) { return point.second == points[0].second; }))
    return algebra_.constant(vector.kind(), static_cast<std::int64_t>(value));

  const auto rise = static_cast<std::int64_t>(points[1].second - value);
  if (vector.kind() != kWord || rise <= -kLargestObject || rise >= kLargestObject)
    return std::nullopt;
  const std::int64_t slope = rise / (points[1].first - first);
  const std::uint64_t origin = value - static_cast<std::uint64_t>(slope * first);
  for (const auto& [steps, each] : points) {
    if (each != origin + static_cast<std::uint64_t>(slope * steps)) return std::nullopt;
  }
  Terms& terms = algebra_.terms;
  // All members of one element get the same quotient.
  const Term way = terms.binary(Opcode::subtract, offset.term, terms.word(offsets.low()));
  const Symbolic steps =
      algebra_.of(exact_quotient(terms, way, step), {{0, (offsets.high() - offsets.low()) / step}});
  return algebra_.binary(Opcode::add, algebra_.binary(Opcode::multiply, steps, slope),
                         static_cast<std::int64_t>(origin));
}

Symbolic KnownVectors::table(ScalarKind kind, KnownElements elements) {
  Knowledge knowledge;
  std::vector<std::uint64_t> numbers;
  std::vector<std::int64_t> values;
  for (const std::optional<std::uint64_t>& element : elements) {
    numbers.push_back(element.value_or(0));
    if (element) values.push_back(signed_value(*element, kind));
  }
  std::set<ObjectId> objects;
  for (const std::int64_t value : values) {
    if (const std::optional<ObjectId> id = object_at(value)) objects.insert(*id);
  }
  const Term term = algebra_.terms.table(kind, std::move(numbers));
  found_.emplace(term, std::move(elements));
  return algebra_.of(term, {ValueRange(std::move(values)), {objects.begin(), objects.end()}});
}

}  // namespace systole::detail::lift
