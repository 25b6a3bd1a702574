// Finds out how a ball was thrown from noisy sightings of it, by the derivatives of a simulation
// that knows nothing of Systole. Usage: bouncing_ball [picture.svg]
#include <cmath>
#include <cstdio>
#include <systole/systole.hpp>
#include <vector>

#include "../picture.hpp"
#include "ball.hpp"

namespace sy = systole;

constexpr Throw kTruth{.speed = 10, .angle = 1.2, .drag = 0.05, .wind = 3, .restitution = 0.85};
constexpr Throw kGuess{.speed = 8, .angle = 1.1, .drag = 0.02, .wind = 0, .restitution = 0.7};
constexpr int kSightings = 60;
constexpr double kDuration = 5, kNoise = 0.08;

struct Sightings {
  sy::Array time, x, y;
};

/// Makes up the measurements, with the natively compiled simulation.
Sightings observe(const Throw& ball) {
  const sy::Array times = sy::linspace(0, kDuration, kSightings, sy::f64);
  std::vector<double> xs, ys;
  for (const double time : times.to_vector<double>()) {
    const auto [x, y] = simulate(ball, time);
    xs.push_back(x);
    ys.push_back(y);
  }
  const sy::Array noise = kNoise * sy::random::normal(sy::random::key(0), {2, kSightings}, sy::f64);
  return {times, sy::array(xs) + noise[0], sy::array(ys) + noise[1]};
}

Throw fit(const Sightings& seen, const Throw& guess) {
  // One throw at many times. A struct goes in and comes out as a map of its fields.
  const auto lifted = sy::lifted(simulate);
  const auto trajectory = sy::vmap(lifted, {std::nullopt, 0});
  const auto misses = [&](const sy::Fields& ball) {
    const sy::Fields position = trajectory(ball, seen.time);
    return std::pair(position.at("x") - seen.x, position.at("y") - seen.y);
  };
  const auto best = sy::optim::levenberg_marquardt(misses, lifted.to_arrays<0>(guess));
  return lifted.from_arrays<0>(best.x);
}

std::vector<Picture::Point> path(const Throw& ball) {
  std::vector<Picture::Point> points;
  for (int i = 0; i <= 1000; ++i) {
    const auto [x, y] = simulate(ball, kDuration * i / 1000);
    points.push_back({x, y});
  }
  return points;
}

Picture draw(const Sightings& seen, const Throw& fitted) {
  Picture picture("A bouncing ball, fitted through its unchanged simulation", {-0.3, -0.6},
                  {17, 6});
  picture.line({{0, 0}, {17, 0}}, "#555", 1);
  for (int x = 0; x <= 16; x += 2) picture.label({x - 0.1, -0.5}, std::to_string(x) + " m", "#555");
  picture.line(path(kGuess), "#e69f00", 1.5);
  picture.line(path(fitted), "#0072b2", 2.5);
  const std::vector<double> xs = seen.x.to_vector<double>(), ys = seen.y.to_vector<double>();
  for (std::size_t i = 0; i < xs.size(); ++i) picture.dot({xs[i], ys[i]}, "#222", 3);
  picture.label({14.5, 5.4}, "● sightings", "#222");
  picture.label({14.5, 4.9}, "— first guess", "#e69f00");
  picture.label({14.5, 4.4}, "— fit", "#0072b2");
  return picture;
}

/// The root mean square of the distance between two balls in flight.
double distance(const Throw& first, const Throw& second) {
  const std::vector<Picture::Point> a = path(first), b = path(second);
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    squares += std::pow(a[i].x - b[i].x, 2) + std::pow(a[i].y - b[i].y, 2);
  }
  return std::sqrt(squares / static_cast<double>(a.size()));
}

void print(const char* name, const Throw& ball) {
  std::printf("%-6s %7.3f %7.3f %7.3f %7.3f %12.3f %8.3f m\n", name, ball.speed, ball.angle,
              ball.drag, ball.wind, ball.restitution, distance(ball, kTruth));
}

int main(int argc, char** argv) try {
  const Sightings seen = observe(kTruth);
  const Throw fitted = fit(seen, kGuess);

  std::puts("         speed   angle    drag    wind  restitution     off by");
  print("truth", kTruth);
  print("guess", kGuess);
  print("fit", fitted);
  draw(seen, fitted).save(argc > 1 ? argv[1] : "bouncing_ball.svg");

  if (distance(fitted, kTruth) < kNoise) return 0;
  std::fputs("the fit is further from the truth than the noise explains\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
