#include "calls.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <vector>

namespace corpus {
namespace {

template <int... K>
double harmonics(double x, std::integer_sequence<int, K...> /*orders*/) {
  return (... + ((x + K % 3) * x / ((K + 1) * (K + 1) + x * x)));
}

/// Some 300 operations, and as many constants.
double wave(double x) {
  const double y = harmonics(x, std::make_integer_sequence<int, 100>());
  return x < -1 ? y * x : y;
}

double two_waves(double x, double y) {
  return wave(x) * wave(y) + harmonics(x - y, std::make_integer_sequence<int, 40>());
}

struct Estimate {
  double value, error;
};

int estimate(const double& x, bool is_doubled, Estimate* out, double* slope) {
  if (x > 1.5) return 1;
  const double y = harmonics(x, std::make_integer_sequence<int, 100>());
  out->value = is_doubled ? 2 * y : y;
  out->error += y * y;
  if (slope != nullptr) *slope = y / (2 + x * x);
  return 0;
}

double checked_wave(double x) {
  if (x < -1) throw std::domain_error("too low");
  if (x > 1.5) throw std::range_error("too high");
  return harmonics(x, std::make_integer_sequence<int, 100>());
}

/// It would never end for 0.
double doubled_to_one(double x) {
  if (x > 100) throw std::range_error("too large");
  double total = harmonics(x, std::make_integer_sequence<int, 100>());
  while (std::abs(x) < 1) {
    total += x;
    x *= 2;
  }
  return total;
}

double wave_or_zero(double x) {
  return x == 0 ? 0 : harmonics(x, std::make_integer_sequence<int, 100>());
}

double wave_on_the_heap(double x) {
  const std::vector<double> both{x, harmonics(x, std::make_integer_sequence<int, 60>())};
  return both[0] * both[1];
}

double node_price(int left, int ups, const double* terms) {
  if (left == 0) return std::max(std::pow(terms[0], ups) - terms[1], 0.0);
  return (node_price(left - 1, ups + 1, terms) + node_price(left - 1, ups, terms)) / 2;
}

double minor_of(int n, const double* a, int row, std::vector<char>& is_used) {
  if (row == n) return 1;
  double total = 0, sign = 1;
  for (int column = 0; column < n; ++column) {
    if (is_used[column] != 0) continue;
    is_used[column] = 1;
    total += sign * a[row * n + column] * minor_of(n, a, row + 1, is_used);
    is_used[column] = 0;
    sign = -sign;
  }
  return total;
}

void visit_leaves(int depth, double x, int& count, double& total) {
  if (depth == 0) {
    total += x / ++count;
    return;
  }
  visit_leaves(depth - 1, x, count, total);
  visit_leaves(depth - 1, x, count, total);
  total *= 0.5;
}

}  // namespace

double one_call(double x) { return wave(x); }

double calls_side_by_side(double x, double y) {
  return wave(x) + wave(y) - wave(x + y) * wave(x - y) + wave(x * y) + wave(2 * x) + wave(3 * y) +
         wave(x / 3);
}

double calls_on_branches(double x, int which) {
  switch (which) {
    case 0:
      return wave(x);
    case 1:
      return 2 * wave(std::sqrt(x * x + 1));
    case 2:
      return x > 0 ? wave(std::log(x)) : wave(x) + wave(-x);
    default:
      return x;
  }
}

double calls_in_turn(double x) { return wave(wave(x) + wave(-2 * x)) + wave(wave(3 * x)); }

double nested_calls(double x, double y) {
  return x < y ? two_waves(x, y) + wave(x * y) : two_waves(y, 1) * two_waves(x, x);
}

double calls_with_results_in_memory(double x, double y) {
  Estimate first{1, 2}, second{3, 4};
  double slope = 5;
  int status = estimate(x, false, &first, nullptr);
  status += 2 * estimate(y, true, &second, nullptr);
  status += 4 * estimate(x + y, x < y, &first, nullptr);
  status += 8 * estimate(second.value, false, &second, &slope);
  return status + first.value * second.error + first.error - second.value * slope;
}

double calls_that_may_throw(double x, double y) {
  const double first = checked_wave(x);
  const double second = y < 0.5 ? checked_wave(y) : 0;
  return first + second + checked_wave(x * y);
}

double calls_that_could_hang(double x, double y) {
  const double first = doubled_to_one(x);
  const double second = y != 0 ? doubled_to_one(y) : 1;
  return first + second + doubled_to_one(x - 200);
}

double calls_that_fail_in_turn(double x, double y) {
  const double first = doubled_to_one(x);
  const double second = doubled_to_one(first + y);
  return second + doubled_to_one(y - 200) + doubled_to_one(x);
}

double calls_with_a_shortcut(double x, double y) {
  return wave_or_zero(x) + wave_or_zero(y) + wave_or_zero(x - y);
}

double calls_that_allocate(double x, double y) { return wave_on_the_heap(x) - wave_on_the_heap(y); }

double copied_table(double x, int k) {
  const std::array<double, 6> kept{2, 3, 5, 7, 11, 13};
  std::array<double, 6> changed{2, 3, 5, 7, 11, 13};
  changed[k] = x;
  return kept[k] * changed[5 - k] + changed[2];
}

double tree_price(int steps, double up, double strike) {
  const double terms[] = {up, strike};
  return node_price(steps, 0, terms);
}

static double gated_node(int left, int ups, const double* terms) {
  if (left == 0) return std::sin(terms[0] * ups) * terms[1];
  const double mean =
      0.7 * gated_node(left - 1, ups + 1, terms) - gated_node(left - 1, ups, terms) / (ups + 4);
  return mean > 0.25 ? std::sqrt(mean) - 0.25 : std::fmax(mean, -terms[1]);
}

double gated_tree(int steps, double x, double y) {
  const double terms[] = {x, y};
  return gated_node(steps, 0, terms);
}

double expanded_determinant(int n, const double* a) {
  std::vector<char> is_used(n);
  return minor_of(n, a, 0, is_used);
}

double counted_leaves(int depth, double x) {
  int count = 0;
  double total = 0;
  visit_leaves(depth, x, count, total);
  return total;
}

}  // namespace corpus
