#include "failures.hpp"

#include <cassert>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

namespace corpus {
namespace {

struct ParseError : std::runtime_error {
  ParseError(const std::string& cause, int position)
      : std::runtime_error(cause + " at " + std::to_string(position)) {}
};

void require(bool condition, const char* name, double value) {
  if (condition) return;
  std::ostringstream message;
  message << name << " is out of range: " << value;
  throw std::out_of_range(message.str());
}

}  // namespace

double gas_pressure(double volume, double temperature) {
  if (temperature < 0) throw std::domain_error("negative temperature");
  if (3 * volume <= 1.25) {
    const std::string text = std::to_string(volume);
    throw std::invalid_argument("the volume " + text + " leaves no room for the molecules");
  }
  return 8 * temperature / (3 * volume - 1) - 3 / (volume * volume);
}

// Without the check in it, the loop would never end for some inputs.
Loan plan_loan(double principal, double rate, double payment) {
  require(rate >= 0, "the rate", rate);
  int months = 1;
  for (; principal * (1 + rate) > payment; ++months) {
    require(months < 24, "the debt", principal);
    principal = principal * (1 + rate) - payment;
  }
  return {principal * (1 + rate), months};
}

double cholesky_corner(double a, double b, double c) {
  assert(a > 0.1 && "the matrix must be positive definite");
  const double rest = c - b * b / a;
  if (rest < 0.1) std::abort();
  return std::sqrt(rest);
}

double checked_lookup(const std::array<double, 5>& values, int index, bool halve) {
  std::optional<double> found;
  if (values.at(index) > 0) found = values[index];
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is meant to throw.
  return halve ? found.value() / 2 : found.value_or(-1);
}

int parse_number(const std::array<char, 4>& text) {
  int value = 0;
  for (int i = 0; i < 4 && text[i] != ' '; ++i) {
    if (text[i] < '0' || text[i] > '9') throw ParseError(std::string("no digit: ") + text[i], i);
    value = 10 * value + (text[i] - '0');
  }
  return value;
}

double unchecked_mean(const std::array<double, 4>& values, int index, int count) {
  const double doubled[4] = {2 * values[0], 2 * values[1], 2 * values[2], 2 * values[3]};
  const int share = 100 / count;
  return doubled[index] * share;
}

}  // namespace corpus
