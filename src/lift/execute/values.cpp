#include "lift/execute/values.hpp"

#include <cmath>

namespace systole::detail::lift {
namespace {

constexpr std::int64_t kReach = std::int64_t{1} << (kObjectBits - 1);
/// As doubles, the addresses of so many are below 1e-75.
constexpr ObjectId kMostObjects = 1 << 24;

std::vector<ObjectId> united(const std::vector<ObjectId>& a, const std::vector<ObjectId>& b) {
  std::vector<ObjectId> objects;
  std::ranges::set_union(a, b, std::back_inserter(objects));
  return objects;
}

// A double may hold the bits of a pointer, where the two share a place in memory.
Knowledge of_constant(Term term) {
  const std::int64_t bits = signed_value(term->number, term->kind);
  Knowledge knowledge{ValueRange::only(bits)};
  if (term->kind.floating) {
    const double value = real_value(term->number, term->kind);
    knowledge.range =
        std::isnan(value) ? ValueRange::all(term->kind) : ValueRange::only(order_of(value));
  }
  if (const std::optional<ObjectId> object = object_at(bits)) knowledge.objects = {*object};
  return knowledge;
}

/// The objects that the result of an operation on integers may point into.
std::vector<ObjectId> objects_of(Opcode code, const Knowledge& x, const Knowledge& y) {
  if (code == Opcode::subtract && x.objects.size() == 1 && x.objects == y.objects) return {};
  const bool keeps = code == Opcode::add || code == Opcode::subtract ||
                     (code >= Opcode::bit_and && code <= Opcode::bit_xor);
  return keeps ? united(x.objects, y.objects) : std::vector<ObjectId>{};
}

/// An integer, a number that is made of one, or such a number plus a finite constant.
bool is_never_nan(Term x) {
  if (!x->kind.floating) return true;
  if (x->is_constant()) return !std::isnan(real_value(x->number, x->kind));
  if (x->is(Opcode::convert) || x->is(Opcode::unsigned_convert))
    return is_never_nan(x->operands[0]);
  const auto is_finite = [](Term y) {
    return y->is_constant() && std::isfinite(real_value(y->number, y->kind));
  };
  return (x->is(Opcode::add) || x->is(Opcode::subtract)) && is_finite(x->operands[1]) &&
         !x->operands[0]->is(x->code) && is_never_nan(x->operands[0]);
}

}  // namespace

std::optional<ObjectId> object_at(std::int64_t bits) {
  if (bits < address_of(0) - kReach || bits >= address_of(kMostObjects)) return std::nullopt;
  return static_cast<ObjectId>((bits - address_of(0) + kReach) >> kObjectBits);
}

Knowledge join(const Knowledge& a, const Knowledge& b) {
  return {join(a.range, b.range), united(a.objects, b.objects)};
}

std::optional<ValueRange> reach_of(const Knowledge& pointer) {
  if (pointer.objects.empty()) return std::nullopt;
  const std::int64_t first = address_of(pointer.objects.front()),
                     last = address_of(pointer.objects.back());
  // One step from within reach goes no further than as far again.
  if (pointer.range.low() < first - 2 * kReach || pointer.range.high() > last + 2 * kReach)
    return std::nullopt;
  return ValueRange(first - kReach, last + kReach - 1);
}

bool covers(const Knowledge& a, const Knowledge& b) {
  return a.range.contains(b.range) && std::ranges::includes(a.objects, b.objects);
}

Symbolic Algebra::of(Term term) {
  const bool is_undefined = term->form == TermForm::undefined;
  const Knowledge*& known = term->is_constant() || is_undefined
                                ? constants_[term]
                                : unknown_.at(2 * term->kind.bits + (term->kind.floating ? 1 : 0));
  if (known == nullptr) {
    known = &knowledge_.emplace_back(term->is_constant() ? of_constant(term)
                                     : is_undefined      ? Knowledge{}
                                                         : Knowledge{ValueRange::all(term->kind)});
  }
  return {term, known};
}

Symbolic Algebra::of(Term term, Knowledge knowledge) {
  if (term->is_constant() || term->form == TermForm::undefined || knowledge.range.empty())
    return of(term);
  const ValueRange& range = knowledge.range;
  if (!term->kind.floating) {
    if (range.step() == 0 && term->length == 0) return constant(term->kind, range.low());
    std::erase_if(knowledge.objects, [&](ObjectId object) {
      return range.high() < address_of(object) - kReach ||
             range.low() > address_of(object) + kReach;
    });
  }
  const Symbolic plain = of(term);
  if (knowledge.left.term == nullptr && knowledge.objects.empty() && range == plain.range())
    return plain;
  return {term, &knowledge_.emplace_back(std::move(knowledge))};
}

Symbolic Algebra::within(Symbolic x, const ValueRange& range) {
  if (x.is_constant() || range.contains(x.range())) return x;
  Knowledge knowledge = *x.known;
  knowledge.range = meet(x.range(), range);
  return knowledge.range.empty() ? x : of(x.term, std::move(knowledge));
}

Symbolic Algebra::compare(Opcode code, Symbolic x, Symbolic y) {
  const auto is_possible = [&](bool outcome) {
    const auto [left, right] = operands_for(code, outcome, x.kind(), x.range(), y.range());
    return !left.empty() && !right.empty();
  };
  if (!is_possible(true)) return truth(false);
  if (is_never_nan(x.term) && is_never_nan(y.term) && !is_possible(false)) return truth(true);
  return of(terms.binary(code, x.term, y.term), {ValueRange::all(kBool), {}, code, x, y});
}

Symbolic Algebra::binary(Opcode code, Symbolic x, Symbolic y) {
  x = defined(x);
  y = defined(y);
  if (x.is_constant() && y.is_constant()) return of(terms.binary(code, x.term, y.term));
  if (is_comparison(code)) return compare(code, x, y);
  const ScalarKind kind = x.kind();
  const Term term = terms.binary(code, x.term, y.term);
  if (kind == kBool) return of(term, {ValueRange::all(kBool), {}, code, x, y});
  return of(term, {results_of(code, kind, kind, x.range(), y.range()),
                   objects_of(code, *x.known, *y.known)});
}

Symbolic Algebra::negate(Symbolic x) {
  const ScalarKind kind = x.kind();
  if (!kind.floating) return binary(Opcode::subtract, constant(kind, 0), x);
  return of(terms.negate(x.term), {results_of(Opcode::negate, kind, kind, x.range(), x.range())});
}

Symbolic Algebra::convert(Opcode code, Symbolic x, ScalarKind kind) {
  if (x.kind() == kind) return x;
  const Term term = terms.convert(code, x.term, kind);
  if (term->is_constant()) return of(term);
  return of(term,
            {results_of(code, x.kind(), kind, x.range(), ValueRange::only(0)), x.known->objects});
}

Symbolic Algebra::select(Term condition, Symbolic if_set, Symbolic if_clear) {
  if (condition->is_constant()) return condition->number != 0 ? if_set : if_clear;
  const Term term = terms.select(condition, if_set.term, if_clear.term);
  if (if_set.known == if_clear.known && !term->is_constant()) return {term, if_set.known};
  return of(term, join(*if_set.known, *if_clear.known));
}

Symbolic Algebra::math(const MathFunction& function, const SymbolicList& operands) {
  const Symbolic result =
      of(terms.math(function, ir::map(operands, [](Symbolic x) { return x.term; })));
  return function.name == "fabs" ? within(result, {0, result.range().high()}) : result;
}

// An index so large that the address leaves the object's surroundings is out of bounds anyway. To
// ignore those keeps the spacing of the others, which wrapping round would blur.
Symbolic Algebra::index(Symbolic address, Symbolic index, std::int64_t size) {
  if (size == 0) return address;
  const std::int64_t most = kReach / size;
  return binary(Opcode::add, address, binary(Opcode::multiply, within(index, {-most, most}), size));
}

Symbolic Algebra::extract(Symbolic x, int first, ScalarKind kind) {
  if (kind.bits == x.kind().bits) return convert(Opcode::bitcast, x, kind);
  const Symbolic whole = convert(Opcode::bitcast, x, integer_kind(x.kind().bits));
  const ScalarKind part = integer_kind(kind.bits);
  const Symbolic bits = first == 0 ? convert(Opcode::unsigned_convert, whole, part)
                                   : of(terms.bits(whole.term, first, part),
                                        {ValueRange::all(part), x.known->objects});
  return convert(Opcode::bitcast, bits, kind);
}

Symbolic Algebra::insert(Symbolic x, int first, Symbolic part) {
  const int width = part.kind().bits;
  if (width == x.kind().bits) return convert(Opcode::bitcast, part, x.kind());
  if (part.term->form == TermForm::undefined) return x;
  const ScalarKind whole = integer_kind(x.kind().bits);
  const Symbolic kept = binary(Opcode::bit_and, convert(Opcode::bitcast, x, whole),
                               static_cast<std::int64_t>(~(mask_of(width) << first)));
  const Symbolic wide =
      convert(Opcode::unsigned_convert, convert(Opcode::bitcast, part, integer_kind(width)), whole);
  return convert(Opcode::bitcast,
                 binary(Opcode::bit_or, kept, binary(Opcode::shift_left, wide, first)), x.kind());
}

Symbolic Algebra::element(Symbolic vector, Symbolic index) {
  const Term term = terms.element(vector.term, index.term);
  // What has just been stored is better known than the vector's elements together.
  constexpr int kMostStores = 8;
  Term store = vector.term;
  for (int back = 0; back < kMostStores && stored_.contains(store);
       ++back, store = store->operands[0]) {
    if (store->operands[1] == index.term && store->operands[2] == term)
      return {term, stored_.at(store)};
  }
  return of(term, {vector.range(), vector.known->objects});
}

Symbolic Algebra::update(Symbolic vector, Symbolic index, Symbolic scalar, Term when) {
  const Term term = terms.update(vector.term, index.term, scalar.term, when);
  if (term != vector.term) stored_[term] = scalar.known;
  return of(term, join(*vector.known, *scalar.known));
}

}  // namespace systole::detail::lift
