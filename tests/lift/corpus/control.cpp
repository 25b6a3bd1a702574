#include "control.hpp"

#include <cmath>

namespace corpus {

double income_tax(double income, int children, bool married) {
  if (income <= 0) return 0;
  double taxable = income - (married ? 2.0 : 1.0) - 0.3 * (children > 3 ? 3 : children);
  if (taxable < 0) return children > 0 && !married ? 0.1 * taxable : 0;
  double tax = 0;
  if (taxable > 8) {
    tax += 0.45 * (taxable - 8);
    taxable = 8;
  } else if (taxable < 1 || (married && children > 1)) {
    tax -= 0.05 * taxable;
  }
  return tax + (taxable > 3 ? 0.6 + 0.3 * (taxable - 3) : 0.2 * taxable);
}

double ease(Easing easing, double t) {
  switch (easing) {
    case Easing::bounce:
      if (t > 0.5) return 1 - std::fabs(std::sin(6 * t)) * (1 - t);
      t *= 2;
      [[fallthrough]];
    case Easing::quadratic:
      t *= t;
      [[fallthrough]];
    case Easing::linear:
      break;
    case Easing::smooth:
      return t * t * (3 - 2 * t);
    default:
      t = t < 1 ? 0 : 1;
  }
  return t;
}

int days_before(int year, int month, int day) {
  int days = day - 1;
  for (int earlier = 1; earlier < month; ++earlier) {
    switch (earlier) {
      case 2:
        days += year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
        continue;
      case 4:
      case 6:
      case 9:
      case 11:
        --days;
        break;
      default:
        break;
    }
    days += 31;
  }
  return days;
}

int collatz_steps(std::uint32_t start) {
  int steps = 0;
  for (std::uint64_t n = start; n > 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++steps;
  return steps;
}

int mandelbrot(double real, double imaginary) {
  double x = 0, y = 0;
  int count = 0;
  while (count < 200 && x * x + y * y <= 4) {
    const double next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
    ++count;
  }
  return count;
}

int smallest_factor(int number) {
  if (number < 2) return 0;
  int factor = 2;
  do {
    if (number % factor == 0) return factor;
    factor += factor == 2 ? 1 : 2;
  } while (factor * factor <= number);
  return number;
}

int pythagorean_leg(int perimeter) {
  int a = 1;
  for (; 3 * a < perimeter; ++a) {
    if (a % 7 == 0) continue;
    for (int b = a + 1;; ++b) {
      const int c = perimeter - a - b;
      if (c <= b) break;
      if (a * a + b * b == c * c) goto found;
    }
  }
  return -1;
found:
  return a;
}

// The switch jumps into the loop, which so has four entries.
double unrolled_power_sum(double x, int count) {
  if (count <= 0) return 0;
  double sum = 0;
  int rounds = (count + 3) / 4;
  switch (count % 4) {
    default:
      do {
        sum = sum * x + 1;
        [[fallthrough]];
        case 3:
          sum = sum * x + 0.5;
          [[fallthrough]];
        case 2:
          sum = sum * x - 0.25;
          [[fallthrough]];
        case 1:
          sum = sum * x + 0.125;
      } while (--rounds > 0);
  }
  return sum;
}

double retry_with_backoff(double load, int budget) {
  double waited = 0, delay = 0.1;
again:
  if (load < 1) goto done;
  if (--budget < 0) goto give_up;
  waited += delay * load;
  delay *= 1.5;
  load *= 0.7;
  goto again;
give_up:
  waited = -waited;
done:
  return waited + load;
}

// Either half of the cycle may be entered first, so neither dominates the other.
double zigzag(double x, int steps, bool falling) {
  if (falling) goto fall;
rise:
  x = 0.9 * x + 0.4;
  if (--steps <= 0) return x;
  if (x < 1) goto rise;
fall:
  x = 0.8 * std::sin(x) - 0.1;
  if (--steps <= 0) return -x;
  if (x > 0.3) goto fall;
  goto rise;
}

int run_machine(std::uint64_t program, int start) {
  int accumulator = start, counter = 3, position = 0;
  for (int fuel = 40; fuel > 0 && position < 16; --fuel) {
    switch (program >> (4 * position++) & 7) {
      case 0:
        accumulator += counter;
        break;
      case 1:
        accumulator = accumulator * 3 % 1001;
        break;
      case 2:
        if (counter-- > 0) position /= 2;
        break;
      case 3:
        while (accumulator != 0 && accumulator % 2 == 0) accumulator /= 2;
        break;
      case 4:
        if (accumulator < 0) return position;
        [[fallthrough]];
      case 5:
        accumulator = 7 - accumulator;
        break;
      default:
        ++counter;
    }
  }
  return accumulator;
}

double pendulum(double angle, double damping) {
  constexpr double kStep = 0.005;
  double speed = 0;
  for (int step = 0; step < 1000; ++step) {
    speed -= kStep * (std::sin(angle) + damping * speed);
    angle += kStep * speed;
  }
  return angle;
}

double projectile_range(double angle, double drag) {
  constexpr double kStep = 0.02;
  double x = 0, y = 0, vx = 10 * std::cos(angle), vy = 10 * std::sin(angle);
  while (true) {
    const double slowing = drag * std::hypot(vx, vy);
    vx -= kStep * slowing * vx;
    vy -= kStep * (9.81 + slowing * vy);
    if (y + kStep * vy < 0) return x - vx * y / vy;
    x += kStep * vx;
    y += kStep * vy;
  }
}

}  // namespace corpus
