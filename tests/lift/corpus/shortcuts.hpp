// Code that treats exact values apart, and code that works on the bits of floats.
#pragma once

#include <array>

namespace corpus {

double skip_at_zero(double x);
double sentinel(double x);
double three_ways(double x);
double two_ramps(double x);
double power_with_shortcuts(double base, double exponent);
double whole_orders(double order);
double whole_after_shift(double x);
double sparse_dot(const double* weights, const double* values, int count);
float skip_at_one(float x);
double by_mode(double mode, double x);
double sinc_plus(double x);
double growth_factor(double rate, double time);
double length_or_zero(const std::array<double, 2>& v);
double turned_height(const std::array<double, 2>& turn);
double cancelling_growth(double x);
double entropy_term(double p);
double larger_by_equality(double x, double y);
double scaled_into_range(double x);
double root_from_one(double x);
double leg(double hypotenuse, double other);

double masked_sign(double x);
double flipped_sign(double x);
double times_eight(double x);
double high_and_low(double x);
float rough_log2(float x);
float rough_exp2(float x);
float rough_inverse_root(float x);

}  // namespace corpus
