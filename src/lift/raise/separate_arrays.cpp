#include "lift/raise/separate_arrays.hpp"

#include "lift/raise/arenas.hpp"
#include "lift/raise/plain_fills.hpp"

namespace systole::detail::lift {
namespace {

class ArraySeparation : TermRewriter {
 public:
  ArraySeparation(Terms& terms, const TermList& outputs)
      : TermRewriter(terms, outputs), arenas_(survey_arenas(terms, needed_, outputs)) {}

  TermList run(const TermList& outputs) {
    if (arenas_.cuts.empty()) return outputs;
    rewrite_scope(nullptr);
    return copies(outputs);
  }

 private:
  bool is_split(Term vector) const { return arenas_.cuts.contains(vector); }

  TermList parts_of(Term vector) {
    if (!is_blank(vector)) return parts_.at(vector);
    const ir::Dims& cuts = arenas_.cuts.at(vector);
    TermList parts;
    for (std::size_t k = 0; k + 1 < cuts.size(); ++k) {
      const std::int64_t length = cuts[k + 1] - cuts[k];
      parts.push_back(vector->is_constant()
                          ? terms_.constant(vector->kind, vector->number, length)
                          : terms_.undefined(vector->kind, length, vector->number ^ (k + 1) << 24));
    }
    return parts;
  }

  /// The part that holds element `first`, and an index near that as an index into the part.
  std::pair<std::size_t, Term> locate(Term vector, std::int64_t first, Term index) {
    const ir::Dims& cuts = arenas_.cuts.at(vector);
    const auto part = std::ranges::upper_bound(cuts, first) - 1;
    return {part - cuts.begin(),
            terms_.binary(Opcode::add, index, terms_.constant(index->kind, -*part))};
  }

  Term element_near(Term vector, std::int64_t first, Term index) {
    const auto [part, inside] = locate(vector, first, index);
    return terms_.element(parts_.at(vector)[part], inside);
  }

  Term load(Term term) {
    const Term vector = term->operands[0], index = copy(term->operands[1]);
    const ArenaLoad& load = arenas_.loads.at(term);
    if (load.ranges.size() == 1) return element_near(vector, load.ranges[0].low, index);
    if (load.choice != nullptr) {
      const TermList v = copies(load.choice->operands);
      const auto side = [&](std::size_t k) {
        return element_near(vector, load.ranges[k].low,
                            Substitution(terms_, copy(load.choice), v[k + 1])(index));
      };
      const Term if_set = side(0);
      return terms_.select(v[0], if_set, side(1));
    }
    const ir::Dims& cuts = arenas_.cuts.at(vector);
    Term value = element_near(vector, 0, index);
    for (std::size_t k = 1; k + 1 < cuts.size(); ++k) {
      const Term is_before =
          terms_.binary(Opcode::less, index, terms_.constant(index->kind, cuts[k]));
      value = terms_.select(is_before, value, element_near(vector, cuts[k], index));
    }
    return value;
  }

  Term splice(TermList v) {
    const std::int64_t length = v[0]->length;
    if (v[2]->is_constant()) {
      v[2] = terms_.constant(v[2]->kind, v[2]->number, length);
      v[3] = v[1];
    }
    return terms_.make({TermForm::splice, v[0]->kind, v, length});
  }

  TermList fill(Term term, TermList v) {
    const ir::Dims& cuts = arenas_.cuts.at(term);
    const auto first = static_cast<std::int64_t>(v[1]->number);
    const auto end = first + static_cast<std::int64_t>(v[4]->number);
    TermList parts = parts_of(term->operands[0]);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const std::int64_t low = std::max(first, cuts[k]), high = std::min(end, cuts[k + 1]);
      if (low >= high) continue;
      v[0] = parts[k];
      v[1] = terms_.word(low - cuts[k]);
      v[4] = terms_.word(high - low);
      parts[k] = splice(v);
    }
    return parts;
  }

  /// The operands of a store or a choice. That of a split source is its part.
  TermList operands_of(Term term) {
    TermList v = copies(term->operands);
    const Term source = term->form == TermForm::splice ? term->operands[2] : nullptr;
    if (source != nullptr && !is_blank(source) && is_split(source)) {
      const auto [part, start] = locate(source, arenas_.sources.at(term), v[3]);
      v[2] = parts_.at(source)[part];
      v[3] = start;
    }
    return v;
  }

  TermList parts_for(Term term) {
    if (is_loop_value(term)) {
      const TermLoop& loop = *loops_.at(term->loop);
      return ir::map(slots_.at({term->loop, term->number}), [&](ir::Id slot) {
        return terms_.slot(term->form, loop, slot, loop.initial[slot]);
      });
    }
    TermList v = operands_of(term);
    if (is_plain_fill(term)) return fill(term, v);
    if (term->is(Opcode::select)) {
      TermList parts = parts_of(term->operands[1]);
      const TermList others = parts_of(term->operands[2]);
      for (std::size_t k = 0; k < parts.size(); ++k)
        parts[k] = terms_.select(v[0], parts[k], others[k]);
      return parts;
    }
    TermList parts = parts_of(term->operands[0]);
    const auto [part, index] = locate(term, arenas_.targets.at(term), v[1]);
    v[0] = parts[part];
    v[1] = index;
    parts[part] =
        term->form == TermForm::update ? terms_.update(v[0], v[1], v[2], v[3]) : splice(v);
    return parts;
  }

  // A split vector has no one copy. It stands for itself, and nothing reads that.
  Term rewrite(Term term) override {
    if (term->form == TermForm::element && !is_blank(term->operands[0]) &&
        is_split(term->operands[0]))
      return load(term);
    if (is_blank(term)) return term;
    if (is_split(term)) {
      parts_[term] = parts_for(term);
      return term;
    }
    return term->form == TermForm::splice ? terms_.with_operands(term, operands_of(term))
                                          : TermRewriter::rewrite(term);
  }

  void rewrite_loop(const TermLoop& old) override {
    TermLoop& loop = open(old);
    std::vector<std::size_t> split;
    for (const std::size_t slot : needed_.slots(old)) {
      if (!is_split(old.initial[slot])) continue;
      split.push_back(slot);
      for (const Term part : parts_of(old.initial[slot])) {
        if (const auto name = old.names.find(slot); name != old.names.end())
          loop.names[loop.initial.size()] = name->second;
        slots_[{&old, slot}].push_back(loop.initial.size());
        loop.initial.push_back(part);
      }
    }
    loop.next.resize(loop.initial.size());
    loop.again.resize(loop.initial.size());
    rewrite_scope(&old);
    close(old);
    for (const std::size_t slot : split)
      ir::Graph::write(loop.next, slots_.at({&old, slot}), parts_of(old.next[slot]));
  }

  const Arenas arenas_;
  std::unordered_map<Term, TermList> parts_;
  std::map<std::pair<const TermLoop*, std::size_t>, ir::Ids> slots_;
};

}  // namespace

TermList separate_arrays(Terms& terms, const TermList& outputs) {
  const TermList filled = find_plain_fills(terms, outputs);
  const TermList apart = ArraySeparation(terms, filled).run(filled);
  return apart == filled ? outputs : apart;
}

}  // namespace systole::detail::lift
