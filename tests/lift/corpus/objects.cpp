#include "objects.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace corpus {
namespace {

template <class T>
struct Dual {
  T value, slope;

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
};

template <int N, class T>
T power(T x) {
  if constexpr (N == 1) {
    return x;
  } else {
    return x * power<N - 1>(x);
  }
}

template <class F>
double simpson(const F& f, double length, int panels) {
  double sum = f(0) + f(length);
  for (int i = 1; i < panels; ++i) sum += (i % 2 == 0 ? 2 : 4) * f(length * i / panels);
  return sum * length / (3 * panels);
}

class Contract {
 public:
  explicit Contract(double strike) : strike_(strike) {}
  virtual ~Contract() = default;
  virtual double value(double spot) const { return spot - strike_; }

 private:
  double strike_;
};

struct Call : Contract {
  using Contract::Contract;
  double value(double spot) const override { return std::max(Contract::value(spot), 0.0); }
};

struct PoweredCall final : Call {
  using Call::Call;
  double value(double spot) const override { return power<2>(Call::value(spot)); }
};

double halve(double x) { return x / 2; }
double rectify(double x) { return x < 0 ? x / 8 : x; }
double soften(double x) { return x / (1 + x * x); }
constexpr double (*kFilters[])(double) = {halve, rectify, soften, [](double x) { return 1 - x; }};

double power_by_halves(double x, unsigned exponent, int bits) {
  if (bits == 0 || exponent == 0) return 1;
  const double root = power_by_halves(x, exponent / 2, bits - 1);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

double parabola_length(double from, double to, int depth) {
  const double chord = std::hypot(to - from, to * to - from * from), middle = (from + to) / 2;
  if (depth == 0 || chord < 0.5) return chord;
  return parabola_length(from, middle, depth - 1) + parabola_length(middle, to, depth - 1);
}

class Scope {
 public:
  Scope(int& log, int digit) : log_(log), digit_(digit) {}
  Scope(const Scope&) = delete;
  ~Scope() { log_ = 10 * log_ + digit_; }

 private:
  int& log_;
  int digit_;
};

}  // namespace

double shade(Vector direction, const Sphere& sphere) {
  direction = 1 / std::sqrt(dot(direction, direction)) * direction;
  const std::optional<double> distance = sphere.hit(direction);
  if (!distance) return Sphere{{0, 0, 3}, 2}.hit(direction).value_or(-direction.y);
  return dot(*distance * direction - sphere.centre, {0.6, 0, -0.8}) / sphere.radius;
}

void advance_body(Body& body, double seconds) {
  body.velocity += seconds * Vector{0, 0, -9.81};
  body.position += seconds * body.velocity;
  if (body.position.z >= 0) return;
  body.position.z *= -body.restitution;
  body.velocity.z *= -body.restitution;
  ++body.bounces;
}

double dual_slope(double x) {
  const Dual<double> variable{x, 1};
  return (power<4>(variable) + Dual<double>{-2, 0} * power<2>(variable)).slope;
}

double simpson_arc(double amplitude, double length) {
  int calls = 0;
  const auto speed = [amplitude, &calls](double t) {
    ++calls;
    return std::sqrt(1 + power<2>(amplitude * std::cos(t)));
  };
  const double arc = simpson(speed, length, length > 1 ? 8 : 4);
  return arc + calls;
}

double payoff(int kind, double spot, double strike) {
  const Contract forward(strike);
  const Call call(strike);
  const PoweredCall powered(strike / 2);
  const Contract* const contracts[] = {&forward, &call, &powered};
  return contracts[kind]->value(spot);
}

double apply_filters(std::uint8_t choices, double x) {
  for (; choices != 0; choices >>= 2) x = kFilters[choices & 3](x);
  return x;
}

double fast_power(double x, unsigned exponent) { return power_by_halves(x, exponent, 5); }

double subdivided_length(double from, double to) { return parabola_length(from, to, 3); }

int scoped_depth(int request) {
  int log = 0;
  [&] {
    const Scope outer(log, 1);
    for (int i = 0; i < 3; ++i) {
      const Scope inner(log, 2 + i);
      if (request == i) return;
      if (request == 3 + i) break;
      if (request % 2 == 0) continue;
      const Scope last(log, 7);
    }
    log += 5;
  }();
  return log;
}

std::pair<int, double> best_bid(const std::array<double, 3>& prices,
                                const std::array<int, 3>& tiers) {
  std::optional<std::tuple<int, double, int>> best;
  for (int i = 0; i < 3; ++i) {
    const std::tuple bid(tiers[i], prices[i], i);
    if (tiers[i] > 0 && (!best || *best < bid)) best = bid;
  }
  if (!best) return {-1, 0};
  const auto [tier, price, bidder] = *best;
  return {bidder, tier * price};
}

std::array<double, 6> sorted(std::array<double, 6> values) {
  std::sort(values.begin(), values.end());
  return values;
}

std::array<int, 5> ranking(const std::array<float, 5>& scores) {
  std::array<int, 5> order{};
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
  return order;
}

double interpolate(const std::array<double, 7>& heights, double x) {
  static constexpr std::array<double, 7> kKnots{0, 0.25, 0.5, 1, 2, 3, 5};
  const auto above = std::lower_bound(kKnots.begin(), kKnots.end(), x);
  if (above == kKnots.begin()) return heights.front();
  if (above == kKnots.end()) return heights.back();
  const auto i = above - kKnots.begin();
  return std::lerp(heights[i - 1], heights[i], (x - above[-1]) / (*above - above[-1]));
}

double weighted_spread(const std::array<double, 6>& values, const std::array<double, 6>& weights) {
  const double mean = std::inner_product(values.begin(), values.end(), weights.begin(), 0.0) /
                      std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return std::accumulate(values.begin(), values.end(), *high - *low,
                         [mean](double sum, double x) { return sum + std::abs(x - mean); });
}

std::array<int, 6> next_arrangement(std::array<int, 6> items) {
  if (!std::next_permutation(items.begin(), items.end())) items.fill(-1);
  return items;
}

}  // namespace corpus
