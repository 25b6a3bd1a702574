// Seeded inputs that are the same under every standard library.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>

namespace systole::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed, bool with_edges = true)
      : engine_(seed), with_edges_(with_edges) {}

  double real(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }
  /// Positive, with an evenly spread logarithm.
  double magnitude(double low, double high) {
    return std::exp(real(std::log(low), std::log(high)));
  }
  /// Both ends are included.
  int integer(int low, int high) {
    return low + static_cast<int>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int count) { return integer(1, count) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  /// Any `T`. Small numbers and the ends of the range come often.
  template <class T>
  T bits() {
    using Limits = std::numeric_limits<T>;
    if (one_in(8)) return pick<T>({0, 1, static_cast<T>(-1), Limits::min(), Limits::max()});
    const int shift = one_in(2) ? 0 : integer(0, 63);
    return static_cast<T>(static_cast<std::int64_t>(engine_()) >> shift);
  }

  /// Whether to give an exact special value now. It is never so where gradients are checked: a
  /// branch for one value has a derivative of its own, which finite differences step over.
  bool edge() { return with_edges_ && one_in(16); }
  double or_edge(double usual, std::initializer_list<double> edges) {
    return edge() ? pick(edges) : usual;
  }

  template <std::size_t N, class Make>
  auto several(const Make& make) {
    std::array<decltype(make()), N> values{};
    for (auto& value : values) value = make();
    return values;
  }
  template <std::size_t N>
  std::array<double, N> reals(double low, double high) {
    return several<N>([&] { return real(low, high); });
  }
  template <std::size_t N>
  std::array<int, N> integers(int low, int high) {
    return several<N>([&] { return integer(low, high); });
  }

 private:
  std::mt19937_64 engine_;
  bool with_edges_;
};

}  // namespace systole::testing
