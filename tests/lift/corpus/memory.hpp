// Local arrays, pointers, tables and output parameters.
#pragma once

#include <array>
#include <cstdint>

namespace corpus {

struct Order {
  double price;
  std::int16_t quantity;
  bool is_buy;
};

struct Moments {
  double mean, variance;
  int count;
};

int most_frequent_digit(std::uint64_t number);
int count_primes(int limit);
double deposit_charge(const std::array<double, 6>& positions, int probe);
double match_orders(const std::array<Order, 5>& orders);
double evaluate_postfix(std::uint32_t program, double x, double y);
double diffuse(const double (&start)[6], int steps);
std::array<double, 8> splice(const std::array<double, 8>& values, int from, int count);
double walk_list(const std::array<double, 5>& values, std::uint32_t order);
int edit_distance(const char (&a)[6], const char (&b)[6]);
double air_density(double altitude);
double windowed(double x, int position);
double gauss_integral(double upper);
double horner(const double* coefficients, int count, double x);
Moments positive_moments(const double* values, int count);
void smooth(const float* in, float* out, int count, float weight);
bool solve_tridiagonal(const double (&diagonal)[5], double (&right)[5], double& determinant);

}  // namespace corpus
