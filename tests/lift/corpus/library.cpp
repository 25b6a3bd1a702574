#include "library.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>

namespace corpus {

std::array<double, 22> elementary_functions(double x) {
  const double size = std::fabs(x);
  return {std::sqrt(size),      std::cbrt(x),     std::exp(x),      std::exp2(x),
          exp10(x / 2),         std::expm1(x),    std::log(size),   std::log2(size),
          std::log10(size),     std::log1p(size), std::sin(x),      std::cos(x),
          std::tan(x / 2),      std::asin(x / 3), std::acos(x / 3), std::atan(x),
          std::sinh(x),         std::cosh(x),     std::tanh(x),     std::asinh(x),
          std::acosh(2 + size), std::atanh(x / 3)};
}

std::array<double, 3> functions_of_two(double x, double y) {
  return {std::pow(x, y), std::atan2(y, x), std::hypot(x, y)};
}

std::array<double, 4> special_functions(double x) {
  int sign = 0;
  const double logarithm = lgamma_r(x, &sign);
  return {std::erf(x), std::erfc(x), logarithm, static_cast<double>(sign)};
}

std::array<double, 1> gamma_function(double x) { return {std::tgamma(x)}; }

std::array<double, 24> exact_functions(double x, double y, int exponent) {
  int power = 0;
  int quotient = 0;
  double whole = 0;
  const double mantissa = std::frexp(x, &power);
  const double fraction = std::modf(x, &whole);
  const double rest = std::remquo(x, y, &quotient);
  const bool fits = std::fabs(x) < 1e18;
  return {std::floor(x),
          std::ceil(x),
          std::trunc(x),
          std::round(x),
          std::rint(x),
          std::copysign(1.0, std::round(x)),
          std::fmod(x, y),
          std::fmin(x, y),
          std::fmax(x, y),
          std::fdim(x, y),
          std::copysign(x, y),
          std::nextafter(x, y),
          std::remainder(x, y),
          std::ldexp(x, exponent),
          std::scalbln(y, exponent),
          std::logb(x),
          mantissa,
          fraction,
          whole,
          rest,
          std::isfinite(x) ? static_cast<double>(power) : 0,
          std::isnan(rest) ? 0 : static_cast<double>(quotient % 8),
          static_cast<double>(std::ilogb(x)),
          fits ? static_cast<double>(std::lround(x) + 3 * std::llrint(x)) : 0};
}

std::array<float, 10> float_functions(float x, float y) {
  int power = 0;
  float whole = 0;
  return {std::frexp(x, &power), std::modf(x, &whole),    std::ldexp(x, -2), std::remainder(x, y),
          std::fdim(x, y),       std::round(x),           std::tgamma(y),    std::log2(y),
          std::hypot(x, y),      std::nexttoward(x, 9.0L)};
}

std::array<double, 5> long_double_functions(double x, double y) {
  const long double wide = x;
  int power = 0;
  const std::complex<long double> z(x, y);
  return {static_cast<double>(std::frexp(wide, &power)), static_cast<double>(std::ldexp(wide, -1)),
          static_cast<double>(std::sin(wide)), static_cast<double>(std::abs(z)),
          static_cast<double>((std::sqrt(z) / z * z).imag())};
}

std::array<Complex, 9> complex_exponentials(Complex z, Complex w) {
  return {z * w,       z / w,        std::exp(z),  std::sin(z), std::cos(z),
          std::tan(z), std::sinh(z), std::cosh(z), std::tanh(z)};
}

std::array<Complex, 5> complex_logarithms(Complex z, Complex exponent) {
  return {std::log(z), std::sqrt(z), std::pow(z, exponent), std::acosh(z),
          Complex(std::abs(z), std::arg(std::proj(z)))};
}

std::array<Complex, 5> complex_inverses(Complex z) {
  return {std::asin(z), std::acos(z), std::atan(z), std::asinh(z), std::atanh(z)};
}

std::array<std::complex<float>, 4> complex_floats(std::complex<float> z, std::complex<float> w) {
  return {z * w, z / w, std::exp(z), std::sqrt(w) * std::abs(z)};
}

std::array<long, 8> integers_and_text(int x, int y, const std::array<char, 4>& letters) {
  const auto sign = [](int order) { return order < 0 ? -1L : order > 0 ? 1L : 0L; };
  const std::array<char, 5> text{letters[0], letters[1], letters[2], letters[3], '\0'};
  const std::div_t narrow = std::div(x, y);
  const std::ldiv_t wide = std::ldiv(x * 0x100000001L, y);
  return {std::abs(x) + std::labs(y),
          narrow.quot,
          narrow.rem,
          wide.quot,
          wide.rem,
          static_cast<long>(std::strlen(text.data())),
          sign(std::strcmp(text.data(), "ab")),
          sign(std::memcmp(text.data(), "abba", 4))};
}

std::array<long, 6> search_text(const std::array<char, 4>& letters, char wanted, int most) {
  const std::array<char, 5> text{letters[0], letters[1], letters[2], letters[3], '\0'};
  const auto position = [&](const void* found) {
    return found == nullptr ? -1L : static_cast<const char*>(found) - text.data();
  };
  const int order = std::strncmp(text.data(), "aba", most);
  return {position(std::memchr(text.data(), wanted, most)),
          position(std::strchr(text.data(), wanted)),
          position(std::strrchr(text.data(), wanted)),
          static_cast<long>(strnlen(letters.data(), most)),
          order < 0,
          order > 0};
}

std::array<int, 16> classify_character(int character) {
  const int c = character;
  return {!std::isalnum(c), !std::isalpha(c), !std::isblank(c), !std::iscntrl(c),
          !std::isdigit(c), !std::isgraph(c), !std::islower(c), !std::isprint(c),
          !std::ispunct(c), !std::isspace(c), !std::isupper(c), !std::isxdigit(c),
          !isascii(c),      toascii(c),       std::tolower(c),  std::toupper(c)};
}

std::array<int, 21> sort_beyond_insertion(std::array<int, 21> values) {
  std::sort(values.begin(), values.end(), std::greater());
  return values;
}

}  // namespace corpus
