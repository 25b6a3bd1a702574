// Floats of three widths, and <cmath>.
#pragma once

#include <array>
#include <complex>
#include <utility>

namespace corpus {

struct Rounded {
  double down, up, nearest, even, whole, fraction, wrapped, mantissa;
  long integer;
  int exponent;
};

double kepler(double mean_anomaly, double eccentricity);
double black_scholes(double spot, double strike, double volatility, double years, bool is_call);
double great_circle(double latitude, double longitude, double to_latitude, double to_longitude);
double activation(int kind, double x);
double incomplete_gamma(double a, double x);
Rounded round_every_way(double x);
double guarded_ratio(double a, double b);
float tone_map(float radiance, float exposure);
std::array<float, 3> hue_to_rgb(float hue, float saturation);
long double exponential_series(long double x);
std::pair<std::complex<double>, std::complex<double>> quadratic_roots(double a, double b, double c);
std::complex<double> line_impedance(std::complex<double> load, std::complex<double> propagation);

}  // namespace corpus
