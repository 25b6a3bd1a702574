#include "numerics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace corpus {

double kepler(double mean_anomaly, double eccentricity) {
  double anomaly =
      eccentricity < 0.6 ? mean_anomaly : std::copysign(std::numbers::pi, mean_anomaly);
  double step = 0;
  do {
    step = (anomaly - eccentricity * std::sin(anomaly) - mean_anomaly) /
           (1 - eccentricity * std::cos(anomaly));
    anomaly -= step;
  } while (std::abs(step) > 1e-12);
  return anomaly;
}

double black_scholes(double spot, double strike, double volatility, double years, bool is_call) {
  constexpr double kRate = 0.03;
  const double sign = is_call ? 1 : -1;
  if (years <= 0) return std::fmax(sign * (spot - strike), 0);
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double spread = volatility * std::sqrt(years);
  const double upper = (std::log(spot / strike) + kRate * years) / spread + spread / 2;
  return sign * (spot * normal(sign * upper) -
                 strike * std::exp(-kRate * years) * normal(sign * (upper - spread)));
}

double great_circle(double latitude, double longitude, double to_latitude, double to_longitude) {
  const double turn = to_longitude - longitude;
  const double east = std::cos(to_latitude) * std::sin(turn);
  const double north = std::cos(latitude) * std::sin(to_latitude) -
                       std::sin(latitude) * std::cos(to_latitude) * std::cos(turn);
  return std::atan2(std::hypot(east, north),
                    std::sin(latitude) * std::sin(to_latitude) +
                        std::cos(latitude) * std::cos(to_latitude) * std::cos(turn));
}

// Several of these are NaN for some x, and such a result is no failure.
double activation(int kind, double x) {
  switch (kind) {
    case 0:
      return std::tanh(x) + std::atan(x);
    case 1:
      return std::log1p(std::exp(x));
    case 2:
      return x < 0 ? std::expm1(x) : std::cbrt(1 + x) - 1;
    case 3:
      return x * (1 + std::erf(x)) / 2;
    case 4:
      return std::asin(x) - 2 * std::acos(x);
    case 5:
      return std::asinh(x) + std::cosh(x) / (2 + std::sinh(x) * std::sinh(x));
    case 6:
      return std::atanh(x / 2) + std::acosh(2 + x * x);
    case 7:
      return std::log2(x) + std::log10(3 + x) + std::exp2(x);
    case 8:
      return std::pow(std::abs(x), x) + std::pow(x, 3);
    case 9:
      return std::fma(x, std::tan(x / 2), std::fdim(x, 0.5));
    default:
      return std::tgamma(2 + x);
  }
}

double incomplete_gamma(double a, double x) {
  if (x <= 0) return 0;
  const double front = std::exp(a * std::log(x) - x - std::lgamma(a));
  if (x < a + 1) {
    double term = 1 / a, sum = term;
    for (int n = 1; term > 1e-17 * sum; ++n) {
      term *= x / (a + n);
      sum += term;
    }
    return front * sum;
  }
  double tail = 0;
  for (int n = 80; n > 0; --n) tail = n * (a - n) / (x + 2 * n + 1 - a + tail);
  return 1 - front / (x + 1 - a + tail);
}

Rounded round_every_way(double x) {
  Rounded out{.down = std::floor(x),
              .up = std::ceil(x),
              .nearest = std::round(x),
              .even = std::nearbyint(x),
              .wrapped = std::fmod(x, 0.75),
              .integer = std::lround(x)};
  out.fraction = std::modf(x, &out.whole);
  out.mantissa = std::ldexp(std::frexp(x, &out.exponent), 3);
  return out;
}

double guarded_ratio(double a, double b) {
  if (std::isnan(a)) return std::fmin(a, b);
  if (std::isinf(b)) return std::signbit(b) ? -1 : 1;
  if (!(b >= -1)) return std::isunordered(a, b) ? 7 : a * b;
  const double ratio = a / b;
  return std::isfinite(ratio) || a > 0 ? ratio : std::copysign(3.0, b);
}

float tone_map(float radiance, float exposure) {
  const float exposed = radiance * std::exp2(exposure);
  const float linear = std::clamp(1.2F * exposed / (1 + exposed), 0.0F, 1.0F);
  return linear < 0.0031308F ? 12.92F * linear : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

std::array<float, 3> hue_to_rgb(float hue, float saturation) {
  const int sector = static_cast<int>(hue);
  const float within = hue - static_cast<float>(sector), low = 1 - saturation;
  const float moving = 1 - saturation * (sector % 2 == 0 ? 1 - within : within);
  std::array<float, 3> rgb{low, low, low};
  rgb[(sector + 1) / 2 % 3] = 1;
  rgb[(7 - sector) % 3] = moving;
  return rgb;
}

long double exponential_series(long double x) {
  long double term = 1, sum = 1;
  for (int n = 1; term > 1e-19L * sum; ++n) {
    term *= std::fabs(x) / n;
    sum += term;
  }
  return std::sqrt(x < 0 ? 1 / sum : sum);
}

std::pair<std::complex<double>, std::complex<double>> quadratic_roots(double a, double b,
                                                                      double c) {
  const std::complex<double> root = std::sqrt(std::complex<double>(b * b - 4 * a * c));
  const std::complex<double> half = -(b + (b < 0 ? -root : root)) / 2.0;
  return {half / a, c / half};
}

std::complex<double> line_impedance(std::complex<double> load, std::complex<double> propagation) {
  std::complex<double> reflection = (load - 1.0) / (load + 1.0) * std::exp(-2.0 * propagation);
  if (std::abs(reflection) > 0.5) reflection = std::polar(0.5, std::arg(std::conj(reflection)));
  return (1.0 + reflection) / (1.0 - reflection);
}

}  // namespace corpus
