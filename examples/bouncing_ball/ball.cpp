#include "ball.hpp"

#include <algorithm>
#include <cmath>

Position simulate(const Throw& ball, double time) {
  constexpr double kGravity = 9.81, kStep = 0.01;
  double x = 0, y = 1.5;
  double vx = ball.speed * std::cos(ball.angle), vy = ball.speed * std::sin(ball.angle);

  while (time > 0) {
    double step = std::min(kStep, time);
    const bool lands = y + vy * step < 0;
    if (lands) step = y / -vy;

    x += vx * step;
    y += vy * step;
    const double slowing = ball.drag * std::hypot(vx - ball.wind, vy);
    vx -= slowing * (vx - ball.wind) * step;
    vy -= (slowing * vy + kGravity) * step;
    time -= step;

    if (lands) {
      y = 0;
      vy = std::abs(ball.restitution * vy);
    }
  }
  return {x, y};
}
