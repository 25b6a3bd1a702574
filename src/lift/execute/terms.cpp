// Making terms, and reasoning about them. simplify.cpp has the rules for scalars.
#include "lift/execute/terms.hpp"

namespace systole::detail::lift {
namespace {

/// How far back through the updates of a vector it is worth looking.
constexpr std::size_t kMostUpdates = 64, kMostIntegerUpdates = 4096;

/// Whether two indices are those of different members at one unknown address.
bool are_members_apart(Term x, Term y) {
  if (!x->is(Opcode::shift_right) || !y->is(Opcode::shift_right) ||
      x->operands[1] != y->operands[1] || !x->operands[1]->is_constant())
    return false;
  const auto split = [](Term offset) {
    const bool has_part = offset->is(Opcode::add) && offset->operands[1]->is_constant();
    return has_part ? std::pair(offset->operands[0], offset->operands[1]->number)
                    : std::pair(offset, std::uint64_t{0});
  };
  const auto [first_base, first] = split(x->operands[0]);
  const auto [second_base, second] = split(y->operands[0]);
  return first_base == second_base && x->operands[1]->number < 8 &&
         std::min(first - second, second - first) >> x->operands[1]->number > 0;
}

/// What was stored at this index, if only the members beside it have been stored since; or null.
Term stored_member(Term vector, Term index) {
  for (std::size_t back = 0; vector->form == TermForm::update && back < kMostUpdates; ++back) {
    if (vector->operands[1] == index) return vector->operands[2];
    if (!are_members_apart(vector->operands[1], index)) break;
    vector = vector->operands[0];
  }
  return nullptr;
}

/// One bit for each assignment to six `atoms`. Nothing if there are more.
std::optional<std::uint64_t> truth_table(Term term, TermList& atoms, int depth) {
  constexpr std::array<std::uint64_t, 6> kColumns{0xAAAAAAAAAAAAAAAA, 0xCCCCCCCCCCCCCCCC,
                                                  0xF0F0F0F0F0F0F0F0, 0xFF00FF00FF00FF00,
                                                  0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};
  if (term->is_constant()) return -term->number;
  if (depth > 0 &&
      (term->is(Opcode::bit_and) || term->is(Opcode::bit_or) || term->is(Opcode::bit_xor))) {
    const auto x = truth_table(term->operands[0], atoms, depth - 1);
    const auto y = x ? truth_table(term->operands[1], atoms, depth - 1) : x;
    if (!x || !y) return std::nullopt;
    return fold(term->code, kWord, kWord, *x, *y);
  }
  const auto place = static_cast<std::size_t>(std::ranges::find(atoms, term) - atoms.begin());
  if (place == kColumns.size()) return std::nullopt;
  if (place == atoms.size()) atoms.push_back(term);
  return kColumns[place];
}

}  // namespace

std::size_t Terms::Hash::operator()(Term term) const {
  std::uint64_t hash =
      static_cast<int>(term->form) << 16 | static_cast<int>(term->code) << 8 | term->kind.bits;
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  mix(term->number);
  mix(reinterpret_cast<std::uintptr_t>(term->loop));
  for (const Term operand : term->operands) mix(operand->id);
  return hash;
}

bool Terms::Same::operator()(Term a, Term b) const {
  return a->form == b->form && a->kind == b->kind && a->number == b->number && a->code == b->code &&
         a->length == b->length && a->function == b->function && a->loop == b->loop &&
         a->operands == b->operands;
}

Term Terms::find(const TermNode& node) const {
  if (const auto known = index_.find(&node); known != index_.end()) return *known;
  return base_ != nullptr ? base_->find(node) : nullptr;
}

Term Terms::make(TermNode node) {
  if (!node.operands.empty()) ++work_;
  if (const Term known = find(node)) return known;
  node.id = next_id();
  node.place = place;
  node.scope = node.form == TermForm::result ? node.loop->parent : node.loop;
  for (const Term operand : node.operands) {
    if (operand->scope != nullptr &&
        (node.scope == nullptr || operand->scope->depth > node.scope->depth))
      node.scope = operand->scope;
    node.float_bits = node.float_bits || operand->float_bits;
  }
  node.float_bits =
      (node.float_bits || node.is(Opcode::bitcast)) && !node.kind.floating && node.kind != kBool;
  return *index_.insert(&nodes_.emplace_back(std::move(node))).first;
}

Term Terms::operation(Opcode code, ScalarKind kind, TermList operands) {
  const std::int64_t length = operands.back()->length;
  return make({TermForm::operation, kind, std::move(operands), length, 0, code});
}

Term Terms::constant(ScalarKind kind, std::uint64_t bits, std::int64_t length) {
  return make({TermForm::constant, kind, {}, length, wrapped(bits, kind)});
}

Term Terms::undefined(ScalarKind kind, std::int64_t length, std::uint64_t object) {
  return make({TermForm::undefined, kind, {}, length, object});
}

Term Terms::table(ScalarKind kind, std::vector<std::uint64_t> elements) {
  const std::int64_t length = std::ssize(elements);
  tables_.push_back(std::move(elements));
  return make({TermForm::table, kind, {}, length, next_table() - 1});
}

TermLoop& Terms::new_loop(const TermLoop* parent) {
  return loops_.emplace_back(TermLoop{parent, parent != nullptr ? parent->depth + 1 : 1});
}

Term Terms::slot(TermForm form, const TermLoop& loop, std::size_t slot, Term like) {
  return make({.form = form,
               .kind = like->kind,
               .length = like->length,
               .number = slot,
               .loop = &loop,
               .float_bits = like->float_bits});
}

Term Terms::element(Term vector, Term index) {
  if (const Term member = vector->kind.floating ? nullptr : stored_member(vector, index))
    return member;
  // A known integer may decide a size or an address, so it is worth a longer search.
  const std::size_t most = vector->kind.floating ? kMostUpdates : kMostIntegerUpdates;
  for (std::size_t back = 0; vector->form == TermForm::update && back < most; ++back) {
    const Term written = vector->operands[1];
    if (written == index) return vector->operands[2];
    if (!written->is_constant() || !index->is_constant()) break;
    vector = vector->operands[0];
  }
  if (const TermList& v = vector->operands;
      vector->form == TermForm::splice && !vector->kind.floating &&
      std::ranges::all_of(TermList{index, v[1], v[3], v[4]}, &TermNode::is_constant)) {
    const std::uint64_t way = index->number - v[1]->number;
    return way < v[4]->number ? element(v[2], constant(index->kind, v[3]->number + way))
                              : element(v[0], index);
  }
  if (vector->form == TermForm::splice && vector->operands[4]->equals(vector->length) &&
      vector->operands[2]->is_constant())
    vector = vector->operands[2];
  if (vector->form == TermForm::undefined) return undefined(vector->kind);
  if (vector->is_constant()) return constant(vector->kind, vector->number);
  if (vector->form == TermForm::table && index->is_constant() &&
      std::cmp_less(index->number, vector->length))
    return constant(vector->kind, elements(vector)[index->number]);
  const Term whole = make({TermForm::element, vector->kind, {vector, index}});
  // A few known values, as in `std::min({a, b, c})`, need no array.
  constexpr std::int64_t kMostChoices = 4;
  if (vector->form != TermForm::update || vector->length > kMostChoices || index->is_constant())
    return whole;
  Term chosen = nullptr;
  for (std::int64_t i = 0; i < vector->length; ++i) {
    const Term at = constant(index->kind, i), value = element(vector, at);
    if (value->form == TermForm::element && value->operands[0]->length == vector->length)
      return whole;
    chosen = i == 0 ? value : select(binary(Opcode::equal, index, at), value, chosen);
  }
  return chosen;
}

Term Terms::update(Term vector, Term index, Term scalar, Term when) {
  if (scalar->form == TermForm::undefined || when->equals(0)) return vector;
  return make({TermForm::update, vector->kind, {vector, index, scalar, when}, vector->length});
}

Term Terms::with_operands(Term term, const TermList& operands) {
  if (operands == term->operands) return term;
  if (term->form == TermForm::math) return math(*term->function, operands);
  if (term->form == TermForm::element) return element(operands[0], operands[1]);
  if (term->form == TermForm::update)
    return update(operands[0], operands[1], operands[2], operands[3]);
  if (term->form != TermForm::operation) {
    TermNode node = *term;
    node.operands = operands;
    return make(std::move(node));
  }
  if (term->code == Opcode::select) return select(operands[0], operands[1], operands[2]);
  if (term->code == Opcode::negate) return negate(operands[0]);
  return is_conversion(term->code) ? convert(term->code, operands[0], term->kind)
                                   : binary(term->code, operands[0], operands[1]);
}

bool is_tautology(Term condition) {
  constexpr int kDepth = 10;
  TermList atoms;
  return truth_table(condition, atoms, kDepth) == ~std::uint64_t{0};
}

TermList conjuncts(Terms& terms, Term condition) {
  TermList found;
  std::unordered_set<Term> seen;
  for (TermList open{condition}; !open.empty();) {
    const Term term = open.back();
    open.pop_back();
    if (term->equals(1) || !seen.insert(term).second) continue;
    if (term->is(Opcode::bit_and)) {
      open.insert(open.end(), term->operands.rbegin(), term->operands.rend());
    } else if (is_opposite(term) && term->operands[0]->is(Opcode::bit_or)) {
      for (const Term side : term->operands[0]->operands) open.push_back(terms.opposite(side));
    } else {
      found.push_back(term);
    }
  }
  return found;
}

}  // namespace systole::detail::lift
