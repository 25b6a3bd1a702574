#include "basics.hpp"

#include <cassert>
#include <cmath>
#include <stdexcept>

namespace basics {

double bent_cube(double x) { return x > 0 ? x * x * x : -x; }

double repeated_product(double factor, int times) {
  double product = 1;
  while (times-- > 0) product *= factor;
  return product;
}

double energy(const Spring& spring, double length) {
  const double stretch = length - spring.rest_length;
  return spring.stiffness / spring.coils * stretch * stretch / 2;
}

Spring stretched(Spring spring, double extra) {
  return {spring.stiffness / 2, spring.rest_length + extra, spring.coils + 1};
}

int split(double x, double& fraction, int* signs) {
  fraction = x - std::floor(x);
  ++signs[x < 0 ? 0 : 1];
  return static_cast<int>(std::floor(x));
}

double triple(double x) { return 3 * x; }
int triple(int x) { return 3 * x; }

double polynomial(const double* coefficients, int count, double x) {
  double value = 0;
  for (int i = 0; i < count; ++i) value = value * x + coefficients[i];
  return value;
}

double trace(const double (&matrix)[2][2]) { return matrix[0][0] + matrix[1][1]; }

double two_wells(const double (&point)[2]) {
  const double across = point[0] < 0 ? point[0] + 1 : point[0] - 1, along = point[1] - 2;
  return across * across / 4 + along * along;
}

const int kLineOfTheThrow = __LINE__ + 2;
double checked_root(double x) {
  if (x < 0) throw std::domain_error("no real root");
  return std::sqrt(x);
}

double asserted_log(double x) {
  assert(x > 0);
  return std::log(x);
}

double third_or_so(int index) {
  const double values[3] = {0.25, 0.375, 0.5};
  return values[index];
}

int quotient(int a, int b) { return a / b; }

double log_or_line(double x) {
  if (x <= 0) return 2 * x;
  return std::log(x) + std::sqrt(x);
}

double never_lifted(double x) { return x + 17; }

}  // namespace basics
