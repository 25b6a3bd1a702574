#include "lifted/emit.hpp"

#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "array/corrections.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::lift {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

/// Reverse mode keeps something from each iteration of a scan, and a fixed amount of a while_loop.
constexpr std::int64_t kLongestScan = 4096;

bool is_scan(const Loop& loop) { return loop.iterations && *loop.iterations <= kLongestScan; }

/// Null unless it is a carried value that follows from others.
Term derivation_of(Term term) {
  if (term->form != Form::carried) return nullptr;
  const auto found = term->loop->derived.find(term->number);
  return found != term->loop->derived.end() ? found->second : nullptr;
}

Shape shape_of(Term term) { return term->length == 0 ? Shape{} : Shape{term->length}; }

Value clamped(Value index, std::int64_t length) {
  return ir::minimum(ir::maximum(index, ir::full_like(index, 0)),
                     ir::full_like(index, static_cast<double>(length - 1)));
}

Value take(Value vector, Value indices) {
  const std::int64_t count = indices.shape()[0];
  return ir::reshape(ir::gather(vector, ir::reshape(indices, {count, 1}), {.sizes = {1}}), {count});
}

class Emitter {
 public:
  Emitter(const Terms& terms, const Values& inputs, Value all_floats, ir::Builder& builder)
      : terms_(terms), inputs_(inputs), all_floats_(all_floats), top_(builder) {}

  Values run(const TermList& outputs) {
    find_needed(outputs);
    emit_scope(nullptr, top_);
    return values_of(outputs);
  }

 private:
  void find_needed(TermList open) {
    std::set<Term> seen;
    const auto need_slot = [&](const Loop& loop, std::size_t slot) {
      if (!slots_[&loop].insert(slot).second) return;
      open.push_back(loop.initial[slot]);
      open.push_back(loop.next[slot]);
    };
    while (!open.empty()) {
      const Term term = open.back();
      open.pop_back();
      if (!seen.insert(term).second) continue;
      needed_[term->scope].push_back(term);
      open.insert(open.end(), term->operands.begin(), term->operands.end());
      if (term->loop == nullptr) continue;
      if (!is_scan(*term->loop)) need_slot(*term->loop, 0);
      if (term->form == Form::active) {
        open.push_back(term->loop->initial[0]);
      } else if (const Term derivation = derivation_of(term)) {
        open.insert(open.end(), derivation->operands.begin(), derivation->operands.end());
      } else {
        need_slot(*term->loop, term->number);
      }
    }
    for (auto& [scope, terms] : needed_) std::ranges::sort(terms, {}, &Node::id);
  }

  Values values_of(const TermList& terms) const {
    return ir::map(terms, [&](Term term) { return values_.at(term); });
  }

  void emit_scope(const Loop* scope, ir::Builder& builder) {
    for (const Term term : needed_[scope]) {
      if (term->form == Form::result && !results_.contains(term->loop))
        emit_loop(*term->loop, builder);
      values_[term] = emit_term(term, values_of(term->operands));
    }
  }

  void emit_loop(const Loop& loop, ir::Builder& builder) {
    const ir::Dims slots(slots_[&loop].begin(), slots_[&loop].end());
    const auto by_slot = [&](const Values& values) {
      Values all(loop.initial.size());
      for (std::size_t i = 0; i < slots.size(); ++i) all[slots[i]] = values[i];
      return all;
    };
    const auto body = [&](ir::Builder& inner, const Values& carry) {
      carried_[&loop] = by_slot(carry);
      emit_scope(&loop, inner);
      return values_of(ir::at(loop.next, slots));
    };
    const Values initial = values_of(ir::at(loop.initial, slots));
    const auto test = [](ir::Builder&, const Values& carry) { return ir::take(carry, 1); };
    results_[&loop] =
        by_slot(is_scan(loop) ? ir::scan(builder, loop.iterations.value_or(0), initial, {}, body)
                              : ir::while_loop(builder, initial, test, body));
  }

  Value carried(Term term) {
    const Term derivation = derivation_of(term);
    if (derivation == nullptr) return carried_.at(term->loop)[term->number];
    return emit_operation(derivation, ir::map(derivation->operands, [&](Term operand) {
                            return operand->scope == term->scope ? carried(operand)
                                                                 : values_.at(operand);
                          }));
  }

  Value literal(Kind kind, const Shape& shape, const std::vector<std::uint64_t>& elements) {
    const DType dtype = dtype_of(kind);
    std::string bytes;
    for (const std::uint64_t bits : elements) {
      const std::int64_t value =
          kind == kBool ? static_cast<std::int64_t>(bits) : signed_value(bits, kind);
      bytes += ir::encode_integer(value, kind.floating ? ir::unsigned_of(dtype) : dtype);
    }
    return ir::constant(top_, {ir::Type{dtype, shape}, std::move(bytes)});
  }

  /// Its value is exact. Its derivative is NaN, which is better than a zero that looks right.
  Value rebuilt(Value bits, Kind kind) {
    const auto is_finite = [](Value x) { return ir::is_zero(x - x); };
    const Value change = ir::select(is_finite(all_floats_), all_floats_ - fixed(all_floats_),
                                    ir::full_like(all_floats_, 0));
    const Value nothing = ir::convert(
        ir::scale(ir::full_like(change, std::numeric_limits<double>::quiet_NaN()), change),
        dtype_of(kind));
    const Value x = ir::bitcast(bits, dtype_of(kind));
    const double least =
        kind == kFloat ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    const Value is_normal =
        ir::compare(ir::Comparison::ge, ir::unary(Op::abs, x), ir::full_like(x, least));
    return ir::select(is_normal, x - nothing, x);
  }

  Value splice(Term term, const Values& v) {
    const TermList& operands = term->operands;
    const std::int64_t length = term->length;
    const std::int64_t available = operands[2]->length;
    if (operands[1]->is_constant() && operands[3]->is_constant() && operands[4]->is_constant()) {
      const auto start = static_cast<std::int64_t>(operands[1]->number);
      const auto from = static_cast<std::int64_t>(operands[3]->number);
      const auto count = static_cast<std::int64_t>(operands[4]->number);
      return ir::concatenate(
          {ir::slice_axis(v[0], 0, 0, start), ir::slice_axis(v[2], 0, from, from + count),
           ir::slice_axis(v[0], 0, start + count, length)},
          0);
    }
    const auto spread = [&](Value scalar) { return ir::broadcast_to(scalar, {length}); };
    const Value place = ir::iota(top_, {i64, {length}}, 0) - spread(v[1]);
    const Value inside = ir::less(ir::convert(place, u64), spread(ir::convert(v[4], u64)));
    const bool in_place = operands[1] == operands[3] && available == length;
    return ir::select(inside,
                      in_place ? v[2] : take(v[2], clamped(place + spread(v[3]), available)), v[0]);
  }

  Value emit_term(Term term, const Values& v) {
    switch (term->form) {
      case Form::constant:
      case Form::undefined:
        return ir::broadcast(literal(term->kind, {}, {term->number}), shape_of(term), {});
      case Form::input:
        return inputs_[term->number];
      case Form::table:
        return literal(term->kind, shape_of(term), terms_.elements(term));
      case Form::operation:
        return emit_operation(term, v);
      case Form::math:
        return term->function->emit(v);
      case Form::count_bits:
        return ir::convert(ir::unary(Op::bit_count, as_unsigned(v[0], term->kind)), v[0].dtype());
      case Form::plain_bits:
        return ir::bitcast(v[0], dtype_of(term->kind));
      case Form::rebuilt:
        return rebuilt(v[0], term->kind);
      case Form::element: {
        const std::uint64_t index = term->operands[1]->number;
        const std::int64_t length = v[0].shape()[0];
        if (!term->operands[1]->is_constant() || std::cmp_greater_equal(index, length))
          return ir::get_row(v[0], clamped(v[1], length));
        const auto start = static_cast<std::int64_t>(index);
        return ir::reshape(ir::slice_axis(v[0], 0, start, start + 1), {});
      }
      case Form::update:
        return ir::set_row(v[0], clamped(v[1], term->length), v[2]);
      case Form::splice:
        return splice(term, v);
      case Form::concatenate:
        return ir::concatenate(
            ir::map(v, [](Value part) { return ir::reshape(part, {part.type().size()}); }), 0);
      case Form::gather:
        return take(v[0], v[1]);
      case Form::carried:
        return carried(term);
      case Form::result:
        return results_.at(term->loop)[term->number];
      case Form::active:
        return is_scan(*term->loop) ? values_.at(term->loop->initial[0]) : literal(kBool, {}, {1});
    }
    bug("a term has no form");
  }

  const Terms& terms_;
  const Values& inputs_;
  Value all_floats_;
  ir::Builder& top_;
  /// The terms that the outputs need, by their scopes, and the carried values.
  std::map<const Loop*, TermList> needed_;
  std::map<const Loop*, std::set<std::size_t>> slots_;
  std::unordered_map<Term, Value> values_;
  std::map<const Loop*, Values> carried_, results_;
};

}  // namespace

Values emit(const Terms& terms, const TermList& outputs, const Values& inputs, Value all_floats,
            ir::Builder& builder) {
  return Emitter(terms, inputs, all_floats, builder).run(outputs);
}

}  // namespace systole::detail::lift
