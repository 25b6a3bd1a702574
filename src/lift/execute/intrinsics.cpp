#include "lift/execute/intrinsics.hpp"

#include <bit>
#include <map>

namespace systole::detail::lift {
namespace {

using enum Code;

/// The functions of one call's arguments `x`, `y` and `z`.
struct Call {
  Algebra& a;
  Value x, y, z;
  Kind kind = x.kind();
  int width = kind.bits;

  Value number(std::int64_t value) const { return a.constant(kind, value); }
  Value real(double value) const { return a.of(a.terms.constant(kind, real_bits(value, kind))); }
  Value math(std::string_view name, Value operand) const {
    return a.math(*find_math(name), {operand});
  }
  Value is_negative(Value v) const { return a.binary(less, v, 0); }
  Value extreme(Code order, bool least) const {
    return choose(a, a.binary(order, x, y), least ? x : y, least ? y : x);
  }

  Value ones_in(Value v) const {
    if (v.is_constant()) return number(std::popcount(v.term->number));
    return a.within(a.of(a.terms.make({Form::count_bits, kind, {v.term}})), {0, width});
  }
  Value leading_zeros() const {
    Value smeared = x;
    for (int by = 1; by < width; by *= 2)
      smeared = a.binary(bit_or, smeared, a.binary(unsigned_shift_right, smeared, by));
    return ones_in(a.binary(bit_xor, smeared, -1));
  }
  /// With its groups of so many bits in the opposite order.
  Value reversed(int group) const {
    Value result = number(0);
    for (int at = 0; at < width; at += group)
      result = a.insert(result, width - group - at, a.extract(x, at, integer_kind(group)));
    return result;
  }
  Value funnel(bool left) const {
    const Value by = a.binary(unsigned_remainder, z, width);
    const Value rest = a.binary(subtract, number(width), by);
    const Value mixed = a.binary(bit_or, a.binary(shift_left, x, left ? by : rest),
                                 a.binary(unsigned_shift_right, y, left ? rest : by));
    return choose(a, a.binary(equal, by, 0), left ? x : y, mixed);
  }

  /// The wrapped result, and whether it is not the true one.
  Values with_overflow(Code code, bool is_signed) const {
    const Value result = a.binary(code, x, y);
    if (code == multiply) {
      const Value zero = a.binary(equal, y, 0);
      const Value minus_one = is_signed ? a.binary(equal, y, -1) : a.truth(false);
      const Value back = a.binary(is_signed ? divide : unsigned_divide, result, y);
      const Value wrong = choose(a, minus_one, a.binary(equal, x, Range::all(kind).low()),
                                 a.opposite(a.binary(equal, back, x)));
      return {result, a.binary(bit_and, a.opposite(zero), wrong)};
    }
    if (!is_signed)
      return {result,
              code == add ? a.binary(unsigned_less, result, x) : a.binary(unsigned_less, x, y)};
    const Value should_fall = code == add ? is_negative(y) : a.binary(less, number(0), y);
    return {result, a.binary(bit_xor, should_fall, a.binary(less, result, x))};
  }
  Value saturated(Code code, bool is_signed) const {
    const Values both = with_overflow(code, is_signed);
    const Range all = Range::all(kind);
    const Value limit = is_signed ? choose(a, is_negative(x), number(all.low()), number(all.high()))
                                  : number(code == add ? -1 : 0);
    return choose(a, both[1], limit, both[0]);
  }

  int mantissa() const { return kind == kFloat ? 23 : 52; }
  std::int64_t bias() const { return kind == kFloat ? 127 : 1023; }
  Value plain_bits(Value v) const {
    if (v.is_constant()) return a.convert(bitcast, v, integer_kind(width));
    return a.of(a.terms.make({Form::plain_bits, integer_kind(width), {v.term}}));
  }
  Value exponent_field() const {
    return a.binary(bit_and, a.binary(unsigned_shift_right, plain_bits(x), mantissa()),
                    2 * bias() + 1);
  }
  /// x times two to a power. Three factors span all the exponents.
  Value scaled(Value power) const {
    power = a.convert(convert, power, integer_kind(width));
    const Value most = a.constant(power.kind(), 3 * (bias() - 1));
    power = Call{a, Call{a, power, most, {}}.extreme(less, true), a.negate(most), {}}.extreme(
        less, false);
    Value result = x;
    for (const int parts : {3, 2, 1}) {
      const Value part = a.binary(divide, power, parts);
      const Value bits = a.binary(shift_left, a.binary(add, part, bias()), mantissa());
      result = a.binary(multiply, result, a.convert(bitcast, bits, kind));
      power = a.binary(subtract, power, part);
    }
    return result;
  }
  Values fraction_and_exponent() const {
    const Value field = exponent_field();
    const Value special =
        a.binary(bit_or, a.binary(equal, field, 0), a.binary(equal, field, 2 * bias() + 1));
    const Value exponent =
        choose(a, special, a.constant(field.kind(), 0), a.binary(subtract, field, bias() - 1));
    return {scaled(a.negate(exponent)), a.convert(convert, exponent, kInt)};
  }

  /// `y` has a bit for each class: two of NaN, then from minus infinity up to infinity.
  Value is_in_classes() const {
    const Value field = exponent_field();
    const Value bits = plain_bits(x);
    const Value whole = a.binary(equal, a.binary(shift_left, bits, width - mantissa()), 0);
    const Value top = a.binary(equal, field, 2 * bias() + 1);
    const auto small = [&](std::int64_t value) { return a.constant(kInt, value); };
    const Value size = choose(a, a.binary(equal, field, 0), choose(a, whole, small(0), small(1)),
                              choose(a, top, small(3), small(2)));
    const Value place =
        choose(a, is_negative(bits), a.binary(subtract, small(5), size), a.binary(add, size, 6));
    const Value chosen = choose(a, a.binary(bit_and, top, a.opposite(whole)), small(1), place);
    return a.convert(unsigned_convert, a.binary(unsigned_shift_right, y, chosen), kBool);
  }

  // Code calls fma for the digits that a product loses, so it cannot be a product and a sum. The
  // products of halves are exact, and the error of each sum is kept.
  Value fused() const {
    const auto halves = [&](Value v) {
      const auto low = static_cast<std::int64_t>(mask_of(mantissa() / 2 + 1));
      const Value high = a.convert(bitcast, a.binary(bit_and, plain_bits(v), ~low), kind);
      return std::array{high, a.binary(subtract, v, high)};
    };
    Value sum = z;
    Value lost = real(0);
    for (const Value left : halves(x)) {
      for (const Value right : halves(y)) {
        const Value term = a.binary(multiply, left, right);
        const Value next = a.binary(add, sum, term);
        const Value added = a.binary(subtract, next, sum);
        lost = a.binary(add, lost,
                        a.binary(add, a.binary(subtract, sum, a.binary(subtract, next, added)),
                                 a.binary(subtract, term, added)));
        sum = next;
      }
    }
    const Value exact = a.binary(add, sum, lost);
    return choose(a, a.binary(equal, exact, exact), exact,
                  a.binary(add, a.binary(multiply, x, y), z));
  }
};

struct Builtin {
  /// A letter for each argument: f for a float, i for an integer.
  std::string_view arguments;
  Values (*compute)(const Call&);
};

const std::map<std::string_view, Builtin>& builtins() {
  // clang-format off
  static const std::map<std::string_view, Builtin> table{
    {"smin", {"ii", [](const Call& c) { return Values{c.extreme(less, true)}; }}},
    {"smax", {"ii", [](const Call& c) { return Values{c.extreme(less, false)}; }}},
    {"umin", {"ii", [](const Call& c) { return Values{c.extreme(unsigned_less, true)}; }}},
    {"umax", {"ii", [](const Call& c) { return Values{c.extreme(unsigned_less, false)}; }}},
    {"abs", {"ii", [](const Call& c) { return Values{choose(c.a, c.is_negative(c.x), c.a.negate(c.x), c.x)}; }}},
    {"ctpop", {"i", [](const Call& c) { return Values{c.ones_in(c.x)}; }}},
    {"ctlz", {"ii", [](const Call& c) { return Values{c.leading_zeros()}; }}},
    {"cttz", {"ii", [](const Call& c) {
      return Values{c.ones_in(c.a.binary(bit_and, c.a.binary(bit_xor, c.x, -1), c.a.binary(add, c.x, -1)))};
    }}},
    {"bswap", {"i", [](const Call& c) { return Values{c.reversed(8)}; }}},
    {"bitreverse", {"i", [](const Call& c) { return Values{c.reversed(1)}; }}},
    {"fshl", {"iii", [](const Call& c) { return Values{c.funnel(true)}; }}},
    {"fshr", {"iii", [](const Call& c) { return Values{c.funnel(false)}; }}},
    {"sadd.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(add, true); }}},
    {"uadd.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(add, false); }}},
    {"ssub.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(subtract, true); }}},
    {"usub.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(subtract, false); }}},
    {"smul.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(multiply, true); }}},
    {"umul.with.overflow", {"ii", [](const Call& c) { return c.with_overflow(multiply, false); }}},
    {"sadd.sat", {"ii", [](const Call& c) { return Values{c.saturated(add, true)}; }}},
    {"uadd.sat", {"ii", [](const Call& c) { return Values{c.saturated(add, false)}; }}},
    {"ssub.sat", {"ii", [](const Call& c) { return Values{c.saturated(subtract, true)}; }}},
    {"usub.sat", {"ii", [](const Call& c) { return Values{c.saturated(subtract, false)}; }}},
    {"ptrmask", {"ii", [](const Call& c) { return Values{c.a.binary(bit_and, c.x, c.y)}; }}},
    {"__systole_bits", {"f", [](const Call& c) { return Values{c.plain_bits(c.x)}; }}},
    {"is.fpclass", {"fi", [](const Call& c) { return Values{c.is_in_classes()}; }}},
    {"ldexp", {"fi", [](const Call& c) { return Values{c.scaled(c.y)}; }}},
    {"frexp", {"f", [](const Call& c) { return c.fraction_and_exponent(); }}},
    {"fma", {"fff", [](const Call& c) { return Values{c.fused()}; }}},
    {"fmuladd", {"fff", [](const Call& c) { return Values{c.a.binary(add, c.a.binary(multiply, c.x, c.y), c.z)}; }}},
    {"powi", {"fi", [](const Call& c) {
      return Values{c.a.math(*find_math("pow"), {c.x, c.a.convert(convert, c.y, c.kind)})};
    }}},
    {"lround", {"f", [](const Call& c) { return Values{c.a.convert(convert, c.math("round", c.x), kWord)}; }}},
    {"lrint", {"f", [](const Call& c) { return Values{c.a.convert(convert, c.math("rint", c.x), kWord)}; }}},
  };
  // clang-format on
  return table;
}

std::optional<Values> by_exact_name(Algebra& algebra, std::string_view name,
                                    const Values& arguments) {
  static const std::map<std::string_view, std::string_view> synonyms{
      {"minnum", "fmin"},    {"maxnum", "fmax"},    {"nearbyint", "rint"},
      {"roundeven", "rint"}, {"llround", "lround"}, {"llrint", "lrint"}};
  if (const auto synonym = synonyms.find(name); synonym != synonyms.end()) name = synonym->second;
  std::string letters;
  for (const Value argument : arguments) letters += argument.kind().floating ? 'f' : 'i';
  if (const MathFunction* function = find_math(name)) {
    if (letters != std::string(function->arity, 'f')) return std::nullopt;
    return Values{algebra.math(*function, arguments)};
  }
  const auto found = builtins().find(name);
  if (found == builtins().end() || found->second.arguments != letters) return std::nullopt;
  return found->second.compute(
      {algebra, arguments[0], arguments[arguments.size() / 2], arguments.back()});
}

}  // namespace

std::optional<Values> pure_builtin(Algebra& algebra, std::string_view name,
                                   const Values& arguments) {
  if (std::optional<Values> results = by_exact_name(algebra, name, arguments)) return results;
  if (!name.ends_with('f') && !name.ends_with('l')) return std::nullopt;
  return by_exact_name(algebra, name.substr(0, name.size() - 1), arguments);
}

}  // namespace systole::detail::lift
