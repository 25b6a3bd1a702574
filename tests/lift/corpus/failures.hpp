// Code that throws, asserts or has undefined behaviour for some of its inputs.
#pragma once

#include <array>

namespace corpus {

struct Loan {
  double payment;
  int months;
};

double gas_pressure(double volume, double temperature);
Loan plan_loan(double principal, double rate, double payment);
double cholesky_corner(double a, double b, double c);
double checked_lookup(const std::array<double, 5>& values, int index, bool halve);
int parse_number(const std::array<char, 4>& text);
double unchecked_mean(const std::array<double, 4>& values, int index, int count);

}  // namespace corpus
