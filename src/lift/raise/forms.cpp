// The affine forms of terms, and what is known about their atoms.
#include "lift/execute/values.hpp"
#include "lift/raise/domain.hpp"

namespace systole::detail::lift {
namespace {

/// How far into a term it is worth looking.
constexpr int kDeepestForm = 48;
constexpr std::size_t kMostAtoms = 12;

Interval values_of_kind(ScalarKind kind, bool is_signed = true) {
  const auto high = static_cast<std::int64_t>(mask_of(kind.bits - 1));
  if (is_signed) return {-high - 1, high};
  return {0, kind.bits == 64 ? high : 2 * high + 1};
}

bool is_widening(Term term) {
  return (term->is(Opcode::convert) || term->is(Opcode::unsigned_convert)) &&
         !term->operands[0]->kind.floating && term->operands[0]->kind.bits < term->kind.bits;
}

/// Whether it is, or may choose, an element at an address that is itself not known, as the links of
/// a list or a tree are. Nothing can be proved of those, and trying takes long.
bool chases_pointers(Term term, int depth = 6) {
  if (depth == 0 || term->length > 0) return false;
  if (term->form == TermForm::element && term->operands[1]->is(Opcode::shift_right)) {
    const Term offset = term->operands[1]->operands[0];
    return offset->is(Opcode::add) && offset->operands[1]->is_constant() &&
           object_at(-static_cast<std::int64_t>(offset->operands[1]->number | 1)).has_value() &&
           (offset->operands[0]->form == TermForm::element ||
            offset->operands[0]->is(Opcode::select));
  }
  return std::ranges::any_of(term->operands, [&](Term x) { return chases_pointers(x, depth - 1); });
}

/// A division by a positive constant, or its remainder.
struct Division {
  std::int64_t divisor;
  bool is_signed, is_remainder;
  /// Otherwise it rounds down.
  bool rounds_to_zero = false;
};

std::optional<Division> as_division(Term term) {
  if (term->form != TermForm::operation || term->operands.size() != 2 ||
      !term->operands[1]->is_constant() || term->kind == kBool)
    return std::nullopt;
  const std::int64_t y = signed_value(term->operands[1]->number, term->kind);
  if (y <= 0 || y > kLargestCount) return std::nullopt;
  switch (term->code) {
    case Opcode::divide:
    case Opcode::remainder:
      return Division{y, true, term->code == Opcode::remainder, true};
    case Opcode::unsigned_divide:
    case Opcode::unsigned_remainder:
      return Division{y, false, term->code == Opcode::unsigned_remainder};
    case Opcode::shift_right:
    case Opcode::unsigned_shift_right:
      if (y >= std::min<int>(term->kind.bits, 56)) return std::nullopt;
      return Division{std::int64_t{1} << y, term->code == Opcode::shift_right, false};
    case Opcode::bit_and:
      if ((y & (y + 1)) != 0) return std::nullopt;
      return Division{y + 1, true, true};
    default:
      return std::nullopt;
  }
}

}  // namespace

AffineForm LoopDomain::modular(Term term) {
  if (const auto known = forms_.find(term); known != forms_.end()) return known->second;
  if (recursion_ >= kDeepestForm) return AffineForm::of(term);
  ++recursion_;
  AffineForm form = find_modular(term);
  --recursion_;
  const auto narrowed = [&](std::int64_t x) {
    return signed_value(static_cast<std::uint64_t>(x), term->kind);
  };
  form.constant = narrowed(form.constant);
  for (auto& [each, factor] : form.factors) factor = narrowed(factor);
  form = form.factors.size() > kMostAtoms ? AffineForm::of(term) : 1 * form;
  return forms_[term] = form;
}

AffineForm LoopDomain::find_modular(Term term) {
  if (term->is_constant()) return {signed_value(term->number, term->kind)};
  AffineForm whole = AffineForm::of(term);
  if (term->form != TermForm::operation || term->kind == kBool ||
      term->operands.back()->kind.floating)
    return whole;
  const Term x = term->operands[0], y = term->operands.back();
  switch (term->code) {
    case Opcode::add:
      return modular(x) + modular(y);
    case Opcode::subtract:
      return modular(x) - modular(y);
    case Opcode::multiply: {
      const AffineForm left = modular(x), right = modular(y);
      if (left.is_constant()) return left.constant * right;
      return right.is_constant() ? right.constant * left : whole;
    }
    case Opcode::shift_left:
      if (!y->is_constant() || y->number >= term->kind.bits) return whole;
      return static_cast<std::int64_t>(std::uint64_t{1} << y->number) * modular(x);
    case Opcode::bit_xor:
      return y->equals(~0ULL) ? -modular(x) - 1 : whole;
    case Opcode::convert:
    case Opcode::unsigned_convert:
      if (!is_widening(term)) return modular(x);
      if (term->code == Opcode::convert) return exact(x).value_or(whole);
      if (x->kind == kBool) return -AffineForm::of(x);
      return exact(x, false).value_or(whole);
    case Opcode::select: {
      // A condition is -1 if it holds.
      const AffineForm otherwise = modular(y), gap = otherwise - modular(term->operands[1]);
      return gap.is_constant() ? otherwise + gap.constant * AffineForm::of(x) : whole;
    }
    default:
      return quotient(term).value_or(whole);
  }
}

std::optional<AffineForm> LoopDomain::quotient(Term term) {
  const std::optional<Division> division = as_division(term);
  if (!division) return std::nullopt;
  const auto x = exact(term->operands[0], division->is_signed);
  if (!x) return std::nullopt;
  const std::int64_t divisor = division->divisor;
  AffineForm whole, rest{x->constant};
  for (const auto& [each, factor] : x->factors) {
    if (factor % divisor == 0) {
      whole.factors[each] = factor / divisor;
    } else {
      rest.factors[each] = factor;
    }
  }
  const Interval values = rough_bounds(rest);
  whole.constant = floor_divide(values.low, divisor);
  if (whole.constant != floor_divide(values.high, divisor)) return std::nullopt;
  rest = rest - whole.constant * divisor;
  if (division->rounds_to_zero && rest != AffineForm{} && !is_within(*x, {0, kLargestCount}))
    return std::nullopt;
  return division->is_remainder ? rest : whole;
}

std::optional<AffineForm> LoopDomain::exact(Term term, bool is_signed) {
  // There is room for an address, and for the difference of two such values.
  constexpr std::int64_t kLargest = (std::int64_t{1} << 62) - 1;
  AffineForm form = modular(term);
  if (hoped_ != nullptr && term->scope == hoped_) return form;
  const bool is_word = term->kind.bits > 61;
  const Interval limits = is_word ? Interval{is_signed ? -kLargest : 0, kLargest}
                                  : values_of_kind(term->kind, is_signed);
  if (is_within(form, limits)) return form;
  if (is_word) return std::nullopt;
  AffineForm shifted = form + limits.extent();
  if (!is_signed && is_within(shifted, limits)) return shifted;
  return AffineForm::of(is_signed ? term : terms_->convert(Opcode::unsigned_convert, term, kWord));
}

// In a[p * n + j], with an unknown int p, the sum might wrap. But then it is far out of bounds,
// whether j is added before it is widened or after.
AffineForm LoopDomain::index(Term term, std::int64_t length) {
  constexpr Interval kNear{-(1 << 28), 1 << 28};
  AffineForm form = modular(term);
  if (length > kNear.high) return form;
  for (const auto& [each, factor] : form.factors) {
    const Term narrow = is_widening(each) ? each->operands[0] : each;
    if (narrow->kind != kInt || !kNear.contains({factor, factor}) ||
        !kNear.contains(rough_bounds(form.without(each))))
      continue;
    AffineForm known, unknown = modular(narrow);
    for (const auto& [part, own] : unknown.factors) {
      if (part->form == TermForm::counter &&
          kNear.contains(rough_bounds(own * AffineForm::of(part))))
        known.factors[part] = own;
    }
    known.constant = unknown.constant;
    if (!kNear.contains(rough_bounds(known))) continue;
    const Term rest = (unknown - known).term(*terms_, kInt);
    const AffineForm base = exact(rest).value_or(AffineForm::of(rest));
    return form.without(each) + factor * (base + known);
  }
  return form;
}

const LoopDomain::Atom& LoopDomain::atom(Term term) {
  if (const auto known = atoms_.find(term); known != atoms_.end()) return known->second;
  // Until it is described it may be anything, also in its own description.
  atoms_.emplace(term, Atom{values_of_kind(term->kind)});
  if (recursion_ >= kDeepestForm) return atoms_.at(term);
  // A definition costs more than a form, so few are nested.
  constexpr int kCostOfDefinition = 8;
  recursion_ += kCostOfDefinition;
  Atom described = describe(term);
  recursion_ -= kCostOfDefinition;
  return atoms_.at(term) = described;
}

LoopDomain::Atom LoopDomain::describe(Term term) {
  const Interval any = values_of_kind(term->kind);
  const AffineForm self = AffineForm::of(term);
  if (term->form == TermForm::counter) return {{0, kLargestCount}};
  if (term->form == TermForm::result && term->loop->bounds.contains(term->number)) {
    const auto [low, high] = term->loop->bounds.at(term->number);
    return {{low, high}};
  }
  if (term->form != TermForm::operation || chases_pointers(term)) return {any};
  if (term->kind == kBool) {
    if (!test(term)) return {any};
    return {any, (where(term) & space_->zero(self + 1)) |
                     (where(terms_->opposite(term)) & space_->zero(self))};
  }
  if (term->is(Opcode::unsigned_convert) && is_widening(term))
    return {values_of_kind(term->operands[0]->kind, false)};
  if (!term->is(Opcode::select)) return describe_quotient(term, any);
  if (term->kind == kWord && term == at_most(*terms_, term->operands[1], kLargestCount))
    return {{0, kLargestCount}};

  const Term choice = term->operands[0];
  std::optional<Interval> values;
  IntegerSet definition = space_->none();
  for (const bool taken : {true, false}) {
    const auto x = exact(term->operands[taken ? 1 : 2]);
    if (!x) return {any};
    const Interval own = rough_bounds(*x);
    values = Interval{std::min(values.value_or(own).low, own.low),
                      std::max(values.value_or(own).high, own.high)};
    definition = definition | (where(taken ? choice : terms_->opposite(choice)) & atoms_of(*x) &
                               space_->zero(self - *x));
  }
  const Interval joined = values.value_or(any);
  return {{std::max(any.low, joined.low), std::min(any.high, joined.high)}, definition};
}

LoopDomain::Atom LoopDomain::describe_quotient(Term term, Interval values) {
  const std::optional<Division> division = as_division(term);
  if (!division) return {values};
  const std::int64_t divisor = division->divisor;
  const auto x = exact(term->operands[0], division->is_signed);
  const bool rounds_down =
      !division->rounds_to_zero || (x && is_within(*x, {0, 4 * kLargestCount}));
  if (division->is_remainder) values = {rounds_down ? 0 : 1 - divisor, divisor - 1};
  if (!x || !rounds_down || (divisor == 1 && !division->is_signed)) return {values};
  const AffineForm self = AffineForm::of(term);
  if (division->is_remainder) return {values, atoms_of(*x) & space_->multiple(*x - self, divisor)};
  const Interval whole = rough_bounds(*x);
  const AffineForm rest = *x - divisor * self;
  return {{std::max(values.low, floor_divide(whole.low, divisor)),
           std::min(values.high, floor_divide(whole.high, divisor))},
          atoms_of(*x) & space_->nonnegative(rest) & space_->nonnegative(-rest + (divisor - 1))};
}

}  // namespace systole::detail::lift
