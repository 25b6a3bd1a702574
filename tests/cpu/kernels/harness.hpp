#pragma once

#include "cpu/kernels/targets.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

using Floats = std::vector<float>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline Floats poisoned(std::int64_t size) {
  Floats values(static_cast<std::size_t>(size), kNan);
  return values;
}

inline Floats uniform(std::mt19937& random, std::int64_t size, float limit = 1) {
  Floats values = poisoned(size);
  std::uniform_real_distribution<float> distribution(-limit, limit);
  std::ranges::generate(values, [&] { return distribution(random); });
  return values;
}

/// Starts a thread for each helper.
class SpawnedThreads : public Threads {
 public:
  explicit SpawnedThreads(std::int64_t count) : count_(count) {}
  std::int64_t count() const override { return count_; }
  bool schedule(void (*function)(void*), void* data) override {
    helpers_.emplace_back(function, data);
    return true;
  }
  std::size_t started() const { return helpers_.size(); }

 private:
  std::int64_t count_;
  std::vector<std::jthread> helpers_;
};

/// Runs a suite once for each instruction set that this machine has.
class EveryTarget : public ::testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

#define SYSTOLE_ON_EVERY_TARGET(Suite)                                               \
  INSTANTIATE_TEST_SUITE_P(Targets, Suite,                                           \
                           ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& target) { return hwy::TargetName(target.param); })

}  // namespace systole::detail::kernels
