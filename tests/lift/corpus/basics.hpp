// Functions whose results are easy to work out, for the tests of the interface.
#pragma once

namespace basics {

struct Spring {
  double stiffness, rest_length;
  int coils;
};

/// x^3 above 0, and -x below.
double bent_cube(double x);
double repeated_product(double factor, int times);
double energy(const Spring& spring, double length);
Spring stretched(Spring spring, double extra);
int split(double x, double& fraction, int* signs);
double triple(double x);
int triple(int x);
double polynomial(const double* coefficients, int count, double x);
double trace(const double (&matrix)[2][2]);
/// Has its minima at (1, 2) and (-1, 2).
double two_wells(const double (&point)[2]);
double checked_root(double x);
extern const int kLineOfTheThrow;
double asserted_log(double x);
double third_or_so(int index);
int quotient(int a, int b);
double log_or_line(double x);
double never_lifted(double x);

}  // namespace basics
