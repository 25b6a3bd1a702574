// Branches, loops and jumps.
#pragma once

#include <cstdint>

namespace corpus {

enum class Easing : std::uint8_t { linear, quadratic, smooth, bounce, hold };

double income_tax(double income, int children, bool married);
double ease(Easing easing, double t);
int days_before(int year, int month, int day);
int collatz_steps(std::uint32_t start);
int mandelbrot(double real, double imaginary);
int smallest_factor(int number);
int pythagorean_leg(int perimeter);
double unrolled_power_sum(double x, int count);
double retry_with_backoff(double load, int budget);
double zigzag(double x, int steps, bool falling);
int run_machine(std::uint64_t program, int start);
double pendulum(double angle, double damping);
double projectile_range(double angle, double drag);

}  // namespace corpus
