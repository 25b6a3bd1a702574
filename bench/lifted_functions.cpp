#include "lifted_functions.hpp"

#include <cmath>

double kepler(double mean_anomaly, double eccentricity) {
  double anomaly = mean_anomaly;
  for (int i = 0; i < 50; ++i) {
    const double step = (anomaly - eccentricity * std::sin(anomaly) - mean_anomaly) /
                        (1 - eccentricity * std::cos(anomaly));
    anomaly -= step;
    if (std::abs(step) < 1e-12) break;
  }
  return anomaly;
}

double range(double angle, double drag) {
  constexpr double kSpeed = 20, kGravity = 9.81, kStep = 0.02;
  double x = 0, y = 0, u = kSpeed * std::cos(angle), v = kSpeed * std::sin(angle);
  while (y >= 0) {
    const double friction = drag * std::sqrt(u * u + v * v);
    u -= friction * u * kStep;
    v -= (kGravity + friction * v) * kStep;
    x += u * kStep;
    y += v * kStep;
  }
  return x - y * u / v;
}

int mandelbrot(double real, double imag) {
  double x = 0, y = 0;
  int steps = 0;
  for (; steps < 100 && x * x + y * y <= 4; ++steps) {
    const double next = x * x - y * y + real;
    y = 2 * x * y + imag;
    x = next;
  }
  return steps;
}

void all_kepler(const double* x, const double* y, double* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = kepler(x[i], y[i]);
}

void all_range(const double* x, const double* y, double* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = range(x[i], y[i]);
}

void all_mandelbrot(const double* x, const double* y, double* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = mandelbrot(x[i], y[i]);
}
