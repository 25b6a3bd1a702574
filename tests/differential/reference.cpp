#include "differential/reference.hpp"

#include <cfloat>
#include <cmath>

namespace systole::testing::reference {
namespace {

constexpr double kAnything = std::numeric_limits<double>::infinity();

double epsilon(DType dtype) { return dtype == f32 ? FLT_EPSILON : DBL_EPSILON; }
double size_of(const Number& x) { return std::abs(static_cast<double>(x.value)); }
bool is_ordinary(const Number& x) { return std::isfinite(x.value) && std::isfinite(x.error); }

/// A result that may be off by `error`, and by so many roundings. A device flushes denormals.
Number rounded(double value, double error, double roundings, DType dtype) {
  const double least = dtype == f32 ? FLT_MIN : DBL_MIN, most = dtype == f32 ? FLT_MAX : DBL_MAX;
  const double result = dtype == f32 ? static_cast<float>(value) : value;
  if (!std::isfinite(result)) return error == 0 ? Number{result} : Number::unknown();
  if (error != 0) roundings += 1;
  error += roundings * epsilon(dtype) * std::abs(result);
  if (error != 0 || (value != 0 && std::abs(value) < 2 * least)) error += 2 * least;
  return error == 0 || std::abs(result) + error < most ? Number{result, error} : Number::unknown();
}

Number wrapped(std::uint64_t bits, DType dtype) {
  const int spare = 64 - 8 * static_cast<int>(itemsize(dtype));
  if (dtype == u8 || dtype == u32 || dtype == u64)
    return {static_cast<long double>(bits << spare >> spare)};
  return {static_cast<long double>(static_cast<std::int64_t>(bits << spare) >> spare)};
}

std::uint64_t bits_of(const Number& x) {
  return x.value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x.value))
                     : static_cast<std::uint64_t>(x.value);
}

Number of_integers(Binary operation, const Number& x, const Number& y, DType dtype) {
  const std::uint64_t a = bits_of(x), b = bits_of(y);
  const auto rest = [&] {
    const long double truncated = std::fmod(x.value, y.value);
    return truncated != 0 && (truncated < 0) != (y.value < 0) ? truncated + y.value : truncated;
  };
  switch (operation) {
    case Binary::add:
      return wrapped(a + b, dtype);
    case Binary::subtract:
      return wrapped(a - b, dtype);
    case Binary::multiply:
      return wrapped(a * b, dtype);
    case Binary::bit_and:
      return wrapped(a & b, dtype);
    case Binary::bit_xor:
      return wrapped(a ^ b, dtype);
    case Binary::remainder:
      return {rest()};
    default:
      return {(x.value - rest()) / y.value};
  }
}

Number of_floats(Binary operation, const Number& x, const Number& y, DType dtype,
                 double roundings = 0) {
  const auto a = static_cast<double>(x.value), b = static_cast<double>(y.value);
  const bool is_exact = x.is_exact() && y.is_exact();
  if (!is_exact && !(is_ordinary(x) && is_ordinary(y))) return Number::unknown();
  const auto result = [&](double value, double error) {
    return rounded(value, is_exact ? 0 : std::max(error, DBL_MIN), roundings, dtype);
  };
  if (operation == Binary::add) return result(a + b, x.error + y.error);
  if (operation == Binary::subtract) return result(a - b, x.error + y.error);
  if (operation == Binary::multiply)
    return result(a * b, x.error * std::abs(b) + y.error * std::abs(a) + x.error * y.error);
  // The sign of a zero is not followed.
  if (operation == Binary::divide) {
    if (std::abs(b) <= 2 * y.error) return Number::unknown();
    return result(a / b, 2 * (x.error + y.error * std::abs(a / b)) / std::abs(b));
  }
  if (std::abs(a) <= x.error && b <= y.error && !std::isnan(a + b)) return {0, 4};
  roundings = 8;
  return result(std::atan2(a, b), 2 * (x.error + y.error) / std::hypot(a, b));
}

/// Far from 1, the order of the chain rule's products decides what overflows.
bool is_moderate(const Number& x) {
  return is_ordinary(x) && size_of(x) < 1e6 && (x.value == 0 || size_of(x) > 1e-6);
}

Number times(const Number& x, const Number& y, DType dtype) {
  return of_floats(Binary::multiply, x, y, dtype, 4);
}
Number over(const Number& x, const Number& y, DType dtype) {
  return of_floats(Binary::divide, x, y, dtype, 4);
}

Number total(const std::vector<Number>& terms, DType dtype) {
  double value = 0, error = 0, sizes = 0;
  for (const Number& term : terms) {
    if (!is_ordinary(term)) return Number::unknown();
    value += static_cast<double>(term.value), error += term.error, sizes += size_of(term);
  }
  if (!is_ordinary(rounded(2 * sizes, 0, 0, dtype))) return Number::unknown();
  return rounded(value, error + static_cast<double>(terms.size()) * epsilon(dtype) * sizes, 0,
                 dtype);
}

Number negated(const Number& x) { return {-x.value, x.error}; }
bool overlap(const Number& x, const Number& y) {
  return !(x.is_exact() && y.is_exact()) && !(std::abs(x.value - y.value) > x.error + y.error);
}

Number function_of(double (*f)(double), const Number& x, double roundings, DType dtype) {
  const auto at = static_cast<double>(x.value);
  if (x.is_exact()) return rounded(f(at), 0, roundings, dtype);
  if (!is_ordinary(x)) return Number::unknown();
  const double error = std::abs(f(at + x.error) - f(at)) + std::abs(f(at - x.error) - f(at));
  return std::isfinite(error) ? rounded(f(at), error + DBL_MIN, roundings, dtype)
                              : Number::unknown();
}

Number wave(double (*f)(double), const Number& x, DType dtype) {
  if (!is_ordinary(x)) return Number::unknown();
  return rounded(f(static_cast<double>(x.value)), x.error, 8, dtype);
}

Element extremum(bool is_maximum, const Element& x, const Element& y) {
  const Number &a = x.number, &b = y.number;
  if (!std::isfinite(a.error + b.error)) return Element::unknown();
  Element chosen = std::isnan(a.value) || (a.value > b.value) == is_maximum ? x : y;
  if (std::isnan(b.value)) chosen = y;
  if (std::isnan(a.value)) chosen = x;
  chosen.varies = x.varies || y.varies;
  if (overlap(a, b) && std::isfinite(chosen.number.value))
    chosen.number.error = std::max(a.error, b.error);
  if (overlap(a, b) || !(a.value < b.value || a.value > b.value)) chosen.slope = Number::unknown();
  if (!chosen.varies) chosen.slope = {};
  return chosen;
}

}  // namespace

Number Number::unknown() { return {0, kAnything}; }

bool Number::admits(long double actual) const {
  return error == kAnything || actual == value || (std::isnan(actual) && std::isnan(value)) ||
         std::abs(actual - value) <= error;
}

bool is_float(DType dtype) { return dtype == f32 || dtype == f64; }

Element convert(const Element& x, DType from, DType to) {
  const Number& n = x.number;
  if (is_float(to)) {
    const double value =
        to == f32 && !is_float(from) ? static_cast<float>(n.value) : static_cast<double>(n.value);
    return {rounded(value, n.error, 0, to),
            rounded(static_cast<double>(x.slope.value), x.slope.error, 2, to), x.varies};
  }
  if (!n.is_exact() || (is_float(from) && !(std::abs(n.value) < 0x1p62)))
    return {Number::unknown()};
  if (to == boolean) return {{n.value != 0 ? 1.0L : 0.0L}};
  const Number whole{std::trunc(n.value)}, result = wrapped(bits_of(whole), to);
  return {is_float(from) && result.value != whole.value ? Number::unknown() : result};
}

Element apply(Unary operation, const Element& x, DType dtype) {
  const Number& n = x.number;
  if (operation == Unary::square) return apply(Binary::multiply, x, x, dtype);
  if (!is_float(dtype))
    return operation == Unary::abs && n.value >= 0 ? x : apply(Binary::subtract, {}, x, dtype);
  Number y, factor;
  switch (operation) {
    case Unary::negative:
      y = negated(n), factor = {-1};
      break;
    case Unary::abs:
      y = {std::abs(n.value), n.error};
      factor = size_of(n) > n.error ? Number{n.value > 0 ? 1.0L : -1.0L} : Number::unknown();
      break;
    case Unary::floor:
      y = function_of(std::floor, n, 0, dtype);
      break;
    case Unary::sqrt:
      y = function_of(std::sqrt, n, 0, dtype), factor = over({0.5}, y, dtype);
      break;
    case Unary::exp:
      factor = y = function_of(std::exp, n, 8, dtype);
      break;
    case Unary::log:
      y = function_of(std::log, n, 8, dtype), factor = over({1}, n, dtype);
      break;
    case Unary::sin:
      y = wave(std::sin, n, dtype), factor = wave(std::cos, n, dtype);
      break;
    default:
      y = function_of(std::tanh, n, 8, dtype);
      factor = function_of([](double v) { return std::pow(std::cosh(v), -2); }, n, 16, dtype);
  }
  if (!x.varies) return {y};
  return {y, is_moderate(n) && is_moderate(y) ? times(factor, x.slope, dtype) : Number::unknown(),
          true};
}

Element apply(Binary operation, const Element& x, const Element& y, DType dtype) {
  const Number &a = x.number, &b = y.number;
  if (operation == Binary::maximum || operation == Binary::minimum)
    return extremum(operation == Binary::maximum, x, y);
  if (operation >= Binary::less && operation <= Binary::equal) {
    const bool holds = (operation != Binary::equal && a.value < b.value) ||
                       (operation != Binary::less && a.value == b.value);
    return {overlap(a, b) ? Number::unknown() : Number{holds ? 1.0L : 0.0L}};
  }
  if (!is_float(dtype))
    return {a.is_exact() && b.is_exact() ? of_integers(operation, a, b, dtype) : Number::unknown()};

  const Number z = of_floats(operation, a, b, dtype);
  if (!x.varies && !y.varies) return {z};
  if (!is_moderate(a) || !is_moderate(b)) return {z, Number::unknown(), true};
  Number by_x{1}, by_y{operation == Binary::add ? 1.0L : -1.0L};
  if (operation == Binary::multiply) by_x = b, by_y = a;
  if (operation == Binary::divide) by_x = over({1}, b, dtype), by_y = over(negated(z), b, dtype);
  if (operation == Binary::atan2) {
    const Number square = total({times(a, a, dtype), times(b, b, dtype)}, dtype);
    by_x = over(b, square, dtype), by_y = over(negated(a), square, dtype);
  }
  return {z, total({times(by_x, x.slope, dtype), times(by_y, y.slope, dtype)}, dtype), true};
}

Element sum(const std::vector<Element>& terms, DType dtype) {
  Element result;
  if (!is_float(dtype)) {
    for (const Element& term : terms) result = apply(Binary::add, result, term, dtype);
    return result;
  }
  std::vector<Number> numbers, slopes;
  for (const Element& term : terms) {
    numbers.push_back(term.number), slopes.push_back(term.slope);
    result.varies = result.varies || term.varies;
  }
  return {total(numbers, dtype), total(slopes, dtype), result.varies};
}

Tensor Tensor::build(DType dtype, const Shape& shape,
                     const std::function<Element(Position)>& element) {
  Tensor made{dtype, shape, {}};
  Position position(shape.size());
  for (std::size_t axis = 1; axis > 0;) {
    made.elements.push_back(element(position));
    for (axis = shape.size(); axis > 0 && ++position[axis - 1] == shape[axis - 1]; --axis)
      position[axis - 1] = 0;
  }
  return made;
}

std::size_t Tensor::offset(const Position& position) const {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    offset = offset * shape[axis] +
             (shape[axis] == 1 ? 0 : position[position.size() - shape.size() + axis]);
  return offset;
}

std::vector<Element> Tensor::line(Position position, int axis) const {
  std::vector<Element> along;
  for (position[axis] = 0; position[axis] < shape[axis]; ++position[axis])
    along.push_back((*this)[position]);
  return along;
}

Tensor Tensor::row(std::int64_t index) const {
  const std::int64_t count = size() / shape[0];
  return {dtype,
          {shape.begin() + 1, shape.end()},
          {elements.begin() + index * count, elements.begin() + (index + 1) * count}};
}

Tensor stack(const std::vector<Tensor>& rows) {
  Tensor all{rows[0].dtype, rows[0].shape, {}};
  all.shape.insert(all.shape.begin(), std::ssize(rows));
  for (const Tensor& row : rows)
    all.elements.insert(all.elements.end(), row.elements.begin(), row.elements.end());
  return all;
}

}  // namespace systole::testing::reference
