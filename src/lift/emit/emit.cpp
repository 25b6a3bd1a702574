#include "lift/emit/emit.hpp"

#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "array/corrections.hpp"
#include "lift/emit/bit_slopes.hpp"
#include "primitives/regions.hpp"
#include "primitives/tailored.hpp"

namespace systole::detail::lift {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

/// Reverse mode keeps something from each iteration of a scan, and a fixed amount of a while_loop.
constexpr std::int64_t kLongestScan = 4096;

bool is_scan(const TermLoop& loop) { return loop.iterations && *loop.iterations <= kLongestScan; }

/// Null unless it is a carried value that follows from others.
Term derivation_of(Term term) {
  if (term->form != TermForm::carried) return nullptr;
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

/// Whether a function or its slope is infinite or undefined for these operands. It may be null.
Value is_singular(Term term, const Values& v) {
  if (term->is(Opcode::divide)) return ir::is_zero(v[1]);
  if (term->form != TermForm::math) return {};
  const auto calls = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, term->function->name) > 0;
  };
  const Value one = ir::full_like(v[0], 1);
  if (calls({"sqrt", "cbrt", "log", "log2", "log10"})) return ir::is_zero(v[0]);
  if (calls({"asin", "acos", "acosh", "atanh"})) return ir::equal(ir::unary(Op::abs, v[0]), one);
  if (calls({"hypot", "atan2"})) return ir::is_zero(v[0]) & ir::is_zero(v[1]);
  return calls({"pow"}) ? ir::is_zero(v[0]) & ir::less(v[1], one) : Value{};
}

class TermEmitter {
 public:
  TermEmitter(const Terms& terms, const TieTests& tests, const Values& inputs,
              const Values& follower, ir::Builder& builder)
      : terms_(terms),
        tests_(tests),
        inputs_(inputs),
        follower_(follower),
        all_floats_(sum_of_floats(inputs, builder)),
        top_(builder) {}

  WatchedRun run(const TermList& outputs) {
    find_needed(outputs);
    tally_.ties = tally_.broken = ir::zeros(top_, {i32, {}});
    emit_scope(nullptr, top_);
    return {values_of(outputs), follows() ? followed(outputs) : Values(), tally_.ties,
            tally_.broken};
  }

 private:
  /// Of the scope that is being emitted. Only in a loop is it a question whether this is the first
  /// iteration.
  struct Tally {
    Value ties, broken, is_first;
  };

  bool follows() const { return !follower_.empty(); }

  void find_needed(TermList open) {
    std::set<Term> seen;
    const auto need_slot = [&](const TermLoop& loop, std::size_t slot) {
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
      if (term->form == TermForm::active) {
        open.push_back(term->loop->initial[0]);
      } else if (const Term derivation = derivation_of(term)) {
        open.insert(open.end(), derivation->operands.begin(), derivation->operands.end());
      } else {
        need_slot(*term->loop, term->number);
      }
    }
    for (auto& [scope, terms] : needed_) std::ranges::sort(terms, {}, &TermNode::id);
  }

  Values values_of(const TermList& terms) const {
    return ir::map(terms, [&](Term term) { return values_.at(term); });
  }

  Values followed(const TermList& terms) const {
    return ir::map(terms,
                   [&](Term term) { return (term->kind.floating ? followed_ : values_).at(term); });
  }

  void emit_scope(const TermLoop* scope, ir::Builder& builder) {
    for (const Term term : needed_[scope]) {
      if (term->form == TermForm::result && !results_.contains(term->loop))
        emit_loop(*term->loop, builder);
      values_[term] = emit_term(term, values_of(term->operands));
      if (follows() && term->kind.floating) followed_[term] = follow(term);
      if (const auto test = tests_.find(term); test != tests_.end()) count_tie(term, test->second);
    }
  }

  /// Integers, and so all decisions, are the leader's.
  Value follow(Term term) {
    const Values v = followed(term->operands), leading = values_of(term->operands);
    if (term->form == TermForm::input) return follower_[term->number];
    if (term->form == TermForm::carried && derivation_of(term) == nullptr)
      return carried_.at(term->loop)[term->loop->initial.size() + term->number];
    if (term->form == TermForm::result)
      return results_.at(term->loop)[term->loop->initial.size() + term->number];
    if (v == leading || is_rounding(term)) return values_.at(term);
    if (term->form == TermForm::math && term->function->name == "copysign")
      return emit_term(term, {v[0], leading[1]});
    const Value y = emit_term(term, v), singular = is_singular(term, v);
    if (!singular) return y;
    return ir::select(singular & ~is_singular(term, leading),
                      ir::full_like(y, std::numeric_limits<double>::quiet_NaN()), y);
  }

  void count_tie(Term term, const TieTest& test) {
    const auto ties = [&](const Values& v) {
      const Value tie = test.magnitude ? ir::is_zero(v[*test.magnitude]) : ir::equal(v[0], v[1]);
      return test.is_exit ? tie & tally_.is_first : tie;
    };
    Value tie = ties(values_of(term->operands));
    if (follows()) {
      const Values v = followed(term->operands);
      if (test.magnitude) tie = ties(v) & ir::equal(emit_term(term, v), values_.at(term));
      tally_.broken = tally_.broken + ir::convert(ties(v) & ~tie, i32);
    }
    tally_.ties = tally_.ties + ir::convert(tie, i32);
  }

  // The carry is (slots, the follower's floats among them, the tally). The follower's slots are
  // numbered after the leader's.
  void emit_loop(const TermLoop& loop, ir::Builder& builder) {
    const ir::Dims slots(slots_[&loop].begin(), slots_[&loop].end());
    ir::Dims floats = follows() ? slots : ir::Dims();
    std::erase_if(floats, [&](std::int64_t slot) { return !loop.initial[slot]->kind.floating; });
    const auto pack = [&](const TermList& terms, bool is_first) {
      Values carry = ir::join(values_of(ir::at(terms, slots)), followed(ir::at(terms, floats)));
      if (tests_.empty()) return carry;
      return ir::join(carry, Values{tally_.ties, tally_.broken, literal(kBool, {}, {is_first})});
    };
    const auto unpack = [&](const Values& carry) {
      Values all(2 * loop.initial.size());
      auto next = carry.begin();
      for (const std::int64_t slot : slots) all[slot] = *next++;
      for (const std::int64_t slot : floats) all[loop.initial.size() + slot] = *next++;
      if (!tests_.empty()) tally_ = {next[0], next[1], next[2]};
      return all;
    };
    const auto body = [&](ir::Builder& inner, const Values& carry) {
      carried_[&loop] = unpack(carry);
      emit_scope(&loop, inner);
      return pack(loop.next, false);
    };
    const Value is_first = tally_.is_first;
    const Values initial = pack(loop.initial, true);
    const auto test = [](ir::Builder&, const Values& carry) { return ir::take(carry, 1); };
    results_[&loop] =
        unpack(is_scan(loop) ? ir::scan(builder, loop.iterations.value_or(0), initial, {}, body)
                             : ir::while_loop(builder, initial, test, body));
    tally_.is_first = is_first;
  }

  Value carried(Term term) {
    const Term derivation = derivation_of(term);
    if (derivation == nullptr) return carried_.at(term->loop)[term->number];
    return emit_operation(derivation, ir::map(derivation->operands, [&](Term operand) {
                            return operand->scope == term->scope ? carried(operand)
                                                                 : values_.at(operand);
                          }));
  }

  Value literal(ScalarKind kind, const Shape& shape, const std::vector<std::uint64_t>& elements) {
    const DType dtype = dtype_of(kind);
    std::string bytes;
    for (const std::uint64_t bits : elements) {
      const std::int64_t value =
          kind == kBool ? static_cast<std::int64_t>(bits) : signed_value(bits, kind);
      bytes += ir::encode_integer(value, kind.floating ? ir::unsigned_of(dtype) : dtype);
    }
    return ir::constant(top_, {ir::Type{dtype, shape}, std::move(bytes)});
  }

  /// Where the derivative is unknown it is NaN, which is better than a zero that looks right.
  Value rebuilt(Term term, Value bits) {
    const Value x = ir::bitcast(bits, dtype_of(term->kind));
    const Value sloped = slopes_.of_pattern(term->operands[0], x);
    return sloped ? sloped : without_derivative(x, all_floats_);
  }

  Value operation(Term term, const Values& v) {
    const Term first = term->operands[0];
    if (!term->kind.floating || first->kind.floating || !is_conversion(term->code))
      return emit_operation(term, v);
    return term->is(Opcode::bitcast) ? rebuilt(term, v[0])
                                     : slopes_.of_number(first, emit_operation(term, v));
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
      case TermForm::constant:
      case TermForm::undefined:
        return ir::broadcast(literal(term->kind, {}, {term->number}), shape_of(term), {});
      case TermForm::input:
        return inputs_[term->number];
      case TermForm::table:
        return literal(term->kind, shape_of(term), terms_.elements(term));
      case TermForm::operation:
        return operation(term, v);
      case TermForm::math:
        return term->function->emit(v);
      case TermForm::count_bits:
        return ir::convert(ir::unary(Op::bit_count, as_unsigned(v[0], term->kind)), v[0].dtype());
      case TermForm::plain_bits:
        return ir::bitcast(v[0], dtype_of(term->kind));
      case TermForm::rebuilt:
        return rebuilt(term, v[0]);
      case TermForm::element: {
        const std::uint64_t index = term->operands[1]->number;
        const std::int64_t length = v[0].shape()[0];
        if (!term->operands[1]->is_constant() || std::cmp_greater_equal(index, length))
          return ir::get_row(v[0], clamped(v[1], length));
        const auto start = static_cast<std::int64_t>(index);
        return ir::reshape(ir::slice_axis(v[0], 0, start, start + 1), {});
      }
      case TermForm::update:
        return ir::set_row(v[0], clamped(v[1], term->length), v[2]);
      case TermForm::splice:
        return splice(term, v);
      case TermForm::concatenate:
        return ir::concatenate(
            ir::map(v, [](Value part) { return ir::reshape(part, {part.type().size()}); }), 0);
      case TermForm::gather:
        return take(v[0], v[1]);
      case TermForm::carried:
        return carried(term);
      case TermForm::result:
        return results_.at(term->loop)[term->number];
      case TermForm::active:
        return is_scan(*term->loop) ? values_.at(term->loop->initial[0]) : literal(kBool, {}, {1});
    }
    bug("a term has no form");
  }

  const Terms& terms_;
  const TieTests& tests_;
  const Values &inputs_, &follower_;
  Value all_floats_;
  ir::Builder& top_;
  /// The terms that the outputs need, by their scopes, and the carried values.
  std::map<const TermLoop*, TermList> needed_;
  std::map<const TermLoop*, std::set<std::size_t>> slots_;
  std::unordered_map<Term, Value> values_, followed_;
  BitSlopes slopes_{values_};
  Tally tally_;
  std::map<const TermLoop*, Values> carried_, results_;
};

}  // namespace

Values emit(const Terms& terms, const TermList& outputs, const Values& inputs,
            ir::Builder& builder) {
  return emit_watched(terms, outputs, {}, inputs, {}, builder).outputs;
}

WatchedRun emit_watched(const Terms& terms, const TermList& outputs, const TieTests& tests,
                        const Values& inputs, const Values& follower, ir::Builder& builder) {
  return TermEmitter(terms, tests, inputs, follower, builder).run(outputs);
}

Value sum_of_floats(const Values& inputs, ir::Builder& builder) {
  Value sum = ir::zeros(builder, {f64, {}});
  for (const Value x : inputs) {
    if (ir::is_float(x.dtype()))
      sum = sum + ir::convert(ir::sum(x, ir::sequence(0, x.rank())), f64);
  }
  return sum;
}

Value without_derivative(Value x, Value all_floats) {
  const Value carrier = std::numeric_limits<double>::quiet_NaN() * all_floats;
  return ir::with_slope(x, ir::broadcast_to(ir::convert(carrier, x.dtype()), x.shape()));
}

}  // namespace systole::detail::lift
