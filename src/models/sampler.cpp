#include "systole/models/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "systole/error.hpp"

namespace systole::models {
namespace {

struct Candidate {
  float weight;
  std::int32_t token;
};

bool is_likelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

double total_of(std::span<const Candidate> candidates) {
  double total = 0;
  for (const Candidate& each : candidates) total += each.weight;
  return total;
}

/// The nucleus is usually small, so it sorts only as many as it turns out to need.
void keep_nucleus(std::vector<Candidate>& all, double share) {
  double missing = share * total_of(all);
  for (auto next = all.begin(); next != all.end();) {
    const auto end = next + std::min(all.end() - next, 64 + 8 * (next - all.begin()));
    std::partial_sort(next, end, all.end(), is_likelier);
    for (; next != end; ++next) {
      missing -= next->weight;
      if (missing <= 0) return void(all.erase(next + 1, all.end()));
    }
  }
}

}  // namespace

Sampler::Sampler(const Sampling& sampling) : sampling_(sampling), random_(sampling.seed) {
  if (!(sampling.temperature >= 0 && std::isfinite(sampling.temperature) && sampling.top_k >= 0 &&
        sampling.top_p >= 0 && sampling.top_p <= 1)) {
    throw Error(fmt::format(
        "Sampling: needs a temperature and a top_k of at least 0, and a top_p from 0 to 1; got {}, "
        "{} and {}",
        sampling.temperature, sampling.top_k, sampling.top_p));
  }
}

std::optional<std::int32_t> Sampler::operator()(std::span<const float> logits) {
  float greatest = -HUGE_VALF;
  std::int32_t likeliest = 0;
  for (std::int32_t i = 0; i < std::ssize(logits); ++i) {
    if (logits[i] <= greatest) continue;
    if (std::isnan(logits[i])) return std::nullopt;
    greatest = logits[i];
    likeliest = i;
  }
  if (!std::isfinite(greatest)) return std::nullopt;
  if (sampling_.temperature < 1e-6) return likeliest;

  // A million tokens that are less likely than this together have a chance of 1e-7.
  constexpr float kLeastExponent = -30;
  const auto sharpness = static_cast<float>(1 / sampling_.temperature);
  std::vector<Candidate> all;
  for (std::int32_t i = 0; i < std::ssize(logits); ++i) {
    const float exponent = (logits[i] - greatest) * sharpness;
    if (exponent > kLeastExponent) all.push_back({std::exp(exponent), i});
  }
  if (sampling_.top_k > 0 && sampling_.top_k < std::ssize(all)) {
    std::partial_sort(all.begin(), all.begin() + sampling_.top_k, all.end(), is_likelier);
    all.resize(sampling_.top_k);
  }
  if (sampling_.top_p < 1) keep_nucleus(all, sampling_.top_p);
  // The standard's distributions differ between libraries, and its engines do not.
  double rest = total_of(all) * std::ldexp(static_cast<double>(random_() >> 11), -53);
  for (const Candidate& each : all) {
    rest -= each.weight;
    if (rest < 0) return each.token;
  }
  return likeliest;
}

}  // namespace systole::models
