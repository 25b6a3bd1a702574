#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>

namespace systole::models {

/// They apply in this order.
struct Sampling {
  /// 0 takes the likeliest token each time.
  double temperature = 1;
  /// Only so many of the likeliest tokens can be drawn. 0 is no limit.
  std::int64_t top_k = 0;
  /// Only the fewest likeliest tokens whose probabilities add up to this.
  double top_p = 1;
  std::uint64_t seed = 0;
};

/// Draws the tokens of one text, on the host.
class Sampler {
 public:
  /// Throws if a setting is out of range.
  explicit Sampler(const Sampling& sampling);

  /// Nothing if a logit is NaN, or the greatest is infinite.
  std::optional<std::int32_t> operator()(std::span<const float> logits);

 private:
  Sampling sampling_;
  std::mt19937_64 random_;
};

}  // namespace systole::models
