// A ball that is thrown, slowed by the air, and bounces. Units are metres and seconds.
#pragma once

struct Throw {
  double speed, angle, drag, wind, restitution;
};

struct Position {
  double x, y;
};

/// Where the ball is, `time` after it left the hand.
Position simulate(const Throw& ball, double time);
