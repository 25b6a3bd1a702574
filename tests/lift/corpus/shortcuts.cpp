#include "shortcuts.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

namespace corpus {

double skip_at_zero(double x) { return x == 0 ? 0 : std::sin(3 * x); }
double sentinel(double x) { return x == 0 ? 42 : 3 * x; }

double three_ways(double x) {
  if (x > 2) return std::expm1(x - 2);
  if (x < 2) return -std::expm1(2 - x);
  return 0;
}

double two_ramps(double x) { return (x > 0 ? x : 0) - (-x > 0 ? -x : 0); }

double power_with_shortcuts(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (exponent == 2) return base * base;
  return std::exp(exponent * std::log(base));
}

double whole_orders(double order) {
  if (order != std::floor(order)) return std::exp2(order);
  double power = 1;
  for (int i = 0; i < static_cast<int>(order); ++i) power *= 2;
  return power;
}

double whole_after_shift(double x) { return whole_orders(3 + x); }

double sparse_dot(const double* weights, const double* values, int count) {
  double total = 0;
  for (int i = 0; i < count; ++i) {
    if (weights[i] != 0) total += weights[i] * values[i];
  }
  return total;
}

float skip_at_one(float x) { return x == 1 ? 0 : std::log(x); }
double by_mode(double mode, double x) { return mode == 1 ? 2 * x : 5 * x; }
double sinc_plus(double x) { return (x == 0 ? 1 : std::sin(x) / x) + x; }
double growth_factor(double rate, double time) {
  return rate == 0 ? time : std::expm1(rate * time) / rate;
}

double length_or_zero(const std::array<double, 2>& v) {
  const double square = v[0] * v[0] + v[1] * v[1];
  return square > 0 ? std::sqrt(square) : 0;
}

double turned_height(const std::array<double, 2>& turn) {
  const double angle = std::sqrt(turn[0] * turn[0] + turn[1] * turn[1]);
  return angle == 0 ? 0 : turn[0] / angle * std::sin(angle);
}

double cancelling_growth(double x) { return x == 0 ? 0.5 : (std::expm1(x) - x) / (x * x); }

double entropy_term(double p) { return p == 0 ? 0 : -p * std::log(p); }

double larger_by_equality(double x, double y) { return std::fmax(x, y) == x ? x : y; }

double scaled_into_range(double x) {
  if (x == 0) return 0;
  double scale = 1;
  for (; std::abs(x) < 1; scale /= 1024) x *= 1024;
  return x * scale;
}

double root_from_one(double x) {
  double root = 1;
  for (int i = 0; i < 1000; ++i) {
    const double excess = root * root - x;
    if (excess == 0 || (i > 0 && std::abs(excess) < 1e-14)) break;
    root -= excess / (2 * root);
  }
  return root;
}

double leg(double hypotenuse, double other) {
  return std::sqrt(hypotenuse * hypotenuse - other * other);
}

namespace {
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
std::uint64_t bits(double x) { return std::bit_cast<std::uint64_t>(x); }
}  // namespace

double masked_sign(double x) { return std::bit_cast<double>(bits(x) & ~kSignBit); }
double flipped_sign(double x) { return std::bit_cast<double>(bits(x) ^ kSignBit); }
double times_eight(double x) { return std::bit_cast<double>(bits(x) + (std::uint64_t{3} << 52)); }

double high_and_low(double x) {
  const auto high = std::bit_cast<double>(bits(x) >> 27 << 27);
  const double low = x - high;
  return high * high + 2 * high * low + low * low;
}

float rough_log2(float x) {
  return static_cast<float>(std::bit_cast<std::int32_t>(x)) / (1 << 23) - 127;
}
float rough_exp2(float x) {
  return std::bit_cast<float>(static_cast<std::int32_t>((x + 127) * (1 << 23)));
}

float rough_inverse_root(float x) {
  auto y = std::bit_cast<float>(0x5f3759df - (std::bit_cast<std::int32_t>(x) >> 1));
  for (int i = 0; i < 5; ++i) y *= 1.5F - 0.5F * x * y * y;
  return y;
}

}  // namespace corpus
