#include "traps.hpp"

#include <cmath>
#include <cstring>
#include <variant>
#include <vector>

namespace corpus {

std::int32_t wrapped_square(std::uint32_t x) {
  const auto square = static_cast<std::int32_t>(x * x);
  return square < 0 ? square / 4 : square % 8;
}

int signs_of_positives(double x, double y) {
  return (x * x >= 0 ? 1 : 0) + (std::fabs(x) >= 0 ? 2 : 0) + (std::exp(y) >= 0 ? 4 : 0) +
         (std::signbit(y + 0.0) ? 8 : 0);
}

std::array<double, 6> overflowing_steps(double x, double y) {
  const auto finite = [](double value) { return std::isfinite(value) ? 1.0 : 0.0; };
  return {finite(std::log(std::exp(x))),        finite(std::log(std::pow(x, y))),
          finite(std::exp(x) * std::exp(-y)),   finite(std::sqrt(x * 1e154 * (x * 1e154))),
          finite(std::pow(std::exp(x), 1 / y)), finite(x * 1e300 * (y * 1e-300))};
}

double rounded_by_adding(double x, double magic) { return (x + magic) - magic; }

double beside_a_pointer(double x, double y) {
  struct {
    const double* source;
    double values[4];
  } view{&x, {1, 2, 3, 4}};
  view.values[static_cast<int>(x * x / 3)] = y;
  return *view.source * view.values[1];
}

double number_or_pointer(double x, double y) {
  std::variant<double, const double*> held = x * x;
  if (x < y) held = &y;
  return held.index() == 0 ? std::get<0>(held) : 3 * *std::get<1>(held);
}

double whole_or_real(double x, int n) {
  std::variant<long, double> held = long{n};
  if (x > 0) held = x * x;
  return std::visit([&](auto value) { return x * static_cast<double>(value); }, held);
}

double counts_or_products(double x, int steps) {
  union Cell {
    double real;
    long whole;
  } cells[40];
  bool is_real[40];
  for (int i = 0; i < 40; ++i) {
    is_real[i] = std::sin(i * x) > 0;
    if (is_real[i]) {
      cells[i].real = x * i;
    } else {
      cells[i].whole = i % 2 == 0 ? i : -(1L << 51) - i;
    }
  }
  double total = 0;
  for (int k = 0; k < steps; ++k) {
    const int i = k * 7 % 40;
    total += is_real[i] ? cells[i].real : static_cast<double>(cells[i].whole >> (i % 2 * 48));
  }
  return total;
}

double pinned_chain(double stiffness, double gravity) {
  struct Bead {
    double height[3], speed[3], force[3];
    bool is_pinned;
  };
  struct Link {
    Bead *first, *second;
  };
  std::vector<Bead> beads;
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) beads.push_back({{0.1 * i, 0.1 * j, 0}, {}, {}, i == 0});
  }
  std::vector<Link> links;
  for (int i = 1; i < 64; ++i) links.push_back({&beads[i - 1], &beads[i]});
  for (int step = 0; step < 20; ++step) {
    for (Bead& bead : beads) bead.force[0] = -gravity;
    for (const Link& link : links) {
      const double pull = stiffness * (link.second->height[0] - link.first->height[0]);
      link.first->force[0] += pull;
      link.second->force[0] -= pull;
    }
    for (Bead& bead : beads) {
      if (bead.is_pinned) continue;
      bead.speed[0] += 0.05 * bead.force[0];
      bead.height[0] += 0.05 * bead.speed[0];
    }
  }
  return beads[3].height[0] + beads[9].height[0];
}

double shifted_tail(double x, int from) {
  double source[300];
  double target[300] = {};
  for (int i = 0; i < 300; ++i) source[i] = x * i;
  const int count = from < 300 ? 300 - from : 0;
  std::memcpy(target, source + (from < 300 ? from : 300), count * sizeof(double));
  return target[1];
}

}  // namespace corpus
