// Making terms, and reasoning about them. simplify.cpp has the rules for scalars.
#include "lift/execute/terms.hpp"

#include <map>

namespace systole::detail::lift {
namespace {

/// How far back through the updates of a vector it is worth looking.
constexpr std::size_t kMostUpdates = 64;

TermList history(Term vector) {
  TermList versions{vector};
  while (versions.back()->form == TermForm::update && versions.size() < kMostUpdates)
    versions.push_back(versions.back()->operands[0]);
  return versions;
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

Term Terms::make(TermNode node) {
  if (!node.operands.empty()) ++work_;
  if (const auto known = index_.find(&node); known != index_.end()) return *known;
  node.id = static_cast<std::uint32_t>(nodes_.size());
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

Term Terms::undefined(ScalarKind kind, std::int64_t length) {
  return make({TermForm::undefined, kind, {}, length});
}

Term Terms::table(ScalarKind kind, std::vector<std::uint64_t> elements) {
  const std::int64_t length = std::ssize(elements);
  tables_.push_back(std::move(elements));
  return make({TermForm::table, kind, {}, length, tables_.size() - 1});
}

TermLoop& Terms::new_loop(const TermLoop* parent) {
  return loops_.emplace_back(TermLoop{parent, parent != nullptr ? parent->depth + 1 : 1});
}

Term Terms::element(Term vector, Term index) {
  for (const Term version : history(vector)) {
    vector = version;
    if (version->form != TermForm::update) break;
    const Term written = version->operands[1];
    if (written == index) return version->operands[2];
    if (!written->is_constant() || !index->is_constant()) break;
  }
  if (vector->form == TermForm::undefined) return undefined(vector->kind);
  if (vector->is_constant()) return constant(vector->kind, vector->number);
  return make({TermForm::element, vector->kind, {vector, index}});
}

Term Terms::update(Term vector, Term index, Term scalar) {
  if (scalar->form == TermForm::undefined) return vector;
  return make({TermForm::update, vector->kind, {vector, index, scalar}, vector->length});
}

// Two branches that each wrote a few elements are merged element by element.
Term Terms::merged_updates(Term condition, Term if_set, Term if_clear) {
  const TermList first = history(if_set);
  const TermList second = history(if_clear);
  const auto common = std::ranges::find_first_of(first, second);
  if (common == first.end()) return nullptr;
  Term vector = *common;
  const auto replay = [&](const TermList& versions, Term taken) {
    for (auto next = std::ranges::find(versions, *common); next != versions.begin();) {
      const TermList& written = (*--next)->operands;
      vector = update(vector, written[1], select(taken, written[2], element(vector, written[1])));
    }
  };
  replay(first, condition);
  replay(second, opposite(condition));
  return vector;
}

bool is_tautology(Term condition) {
  constexpr int kDepth = 10;
  TermList atoms;
  return truth_table(condition, atoms, kDepth) == ~std::uint64_t{0};
}

std::optional<std::int64_t> count_iterations(const TermLoop& loop, Term goes_on) {
  constexpr std::int64_t kMostOperations = std::int64_t{1} << 25;
  // The terms that matter, with operands before their users, and their present values.
  struct Entry {
    Term term;
    std::uint64_t value = 0;
    std::vector<const Entry*> sources = {};
  };
  std::map<std::uint32_t, Entry> entries;
  const auto sources_of = [&](Term term) {
    return term->form == TermForm::carried ? TermList{loop.next[term->number]} : term->operands;
  };
  for (TermList open{goes_on}; !open.empty();) {
    const Term term = open.back();
    open.pop_back();
    const bool is_carried = term->form == TermForm::carried && term->loop == &loop;
    const Term start = is_carried ? loop.initial[term->number] : term;
    if (term->length != 0 || !(start->is_constant() || term->form == TermForm::operation))
      return std::nullopt;
    if (entries.emplace(term->id, Entry{term, start->number}).second)
      open = ir::join(std::move(open), sources_of(term));
  }
  std::vector<Entry*> operations;
  std::vector<std::pair<Entry*, std::uint64_t>> carried;
  for (auto& [id, entry] : entries) {
    for (const Term source : sources_of(entry.term))
      entry.sources.push_back(&entries.at(source->id));
    if (entry.term->form == TermForm::operation) operations.push_back(&entry);
    if (entry.term->form == TermForm::carried) carried.emplace_back(&entry, 0);
  }

  const Entry& outcome = entries.at(goes_on->id);
  for (std::int64_t count = 1; count * std::ssize(entries) < kMostOperations; ++count) {
    for (Entry* entry : operations) {
      const auto& from = entry->sources;
      entry->value = entry->term->code == Opcode::select
                         ? from[from[0]->value != 0 ? 1 : 2]->value
                         : fold(entry->term->code, from[0]->term->kind, entry->term->kind,
                                from[0]->value, from.back()->value);
    }
    if (outcome.value == 0) return count;
    for (auto& [entry, next] : carried) next = entry->sources[0]->value;
    for (auto& [entry, next] : carried) entry->value = next;
  }
  return std::nullopt;
}

}  // namespace systole::detail::lift
