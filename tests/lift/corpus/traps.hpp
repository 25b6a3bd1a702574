// Code whose meaning a compiler of real numbers, or a careless model of memory, would change.
#pragma once

#include <array>
#include <cstdint>

namespace corpus {

std::int32_t wrapped_square(std::uint32_t x);
int signs_of_positives(double x, double y);
std::array<double, 6> overflowing_steps(double x, double y);
double rounded_by_adding(double x, double magic);
double beside_a_pointer(double x, double y);
double number_or_pointer(double x, double y);
double whole_or_real(double x, int n);
double counts_or_products(double x, int steps);
double pinned_chain(double stiffness, double gravity);
double shifted_tail(double x, int from);

}  // namespace corpus
