// Classes, templates, indirect calls and the standard library.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "geometry.hpp"

namespace corpus {

struct Body {
  Vector position, velocity;
  float restitution;
  std::int32_t bounces;
};

double shade(Vector direction, const Sphere& sphere);
void advance_body(Body& body, double seconds);
double dual_slope(double x);
double simpson_arc(double amplitude, double length);
double payoff(int kind, double spot, double strike);
double apply_filters(std::uint8_t choices, double x);
double fast_power(double x, unsigned exponent);
double subdivided_length(double from, double to);
int scoped_depth(int request);
std::pair<int, double> best_bid(const std::array<double, 3>& prices,
                                const std::array<int, 3>& tiers);
std::array<double, 6> sorted(std::array<double, 6> values);
std::array<int, 5> ranking(const std::array<float, 5>& scores);
double interpolate(const std::array<double, 7>& heights, double x);
double weighted_spread(const std::array<double, 6>& values, const std::array<double, 6>& weights);
std::array<int, 6> next_arrangement(std::array<int, 6> items);

}  // namespace corpus
