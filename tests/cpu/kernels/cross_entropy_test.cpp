#include "cpu/kernels/cross_entropy.hpp"

#include <cmath>

#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

class CrossEntropyKernel : public EveryTarget {};

TEST_P(CrossEntropyKernel, MatchesTheFormulaForAnyNumberOfClasses) {
  std::mt19937 random(1);
  Threads threads;
  for (std::int32_t classes = 1; classes <= 50; ++classes) {
    Floats logits = uniform(random, classes, 5);
    if (classes > 1) logits[0] = -INFINITY;
    const std::int32_t label = classes - 1;
    const float d_loss = -2;
    float loss = kNan;
    Floats d_logits = poisoned(classes);
    cross_entropy({1, classes, logits.data(), &label}, &loss, threads);
    cross_entropy_gradient({1, classes, logits.data(), &label}, &d_loss, d_logits.data(), threads);

    double total = 0;
    for (const double logit : logits) total += std::exp(logit);
    EXPECT_NEAR(loss, std::log(total) - logits[label], 2e-6) << classes;
    for (std::int32_t i = 0; i < classes; ++i) {
      EXPECT_NEAR(d_logits[i], d_loss * (std::exp(double{logits[i]}) / total - (i == label)), 1e-6)
          << classes;
    }
  }
}

TEST_P(CrossEntropyKernel, ANanLogitSpoilsItsLossButNotAZeroCotangent) {
  Threads threads;
  for (Index place = 0; place < 20; ++place) {
    Floats logits(20);
    logits[place] = kNan;
    const std::int32_t label = 3;
    const float d_loss = 0;
    float loss = 0;
    Floats d_logits = poisoned(20);
    cross_entropy({1, 20, logits.data(), &label}, &loss, threads);
    cross_entropy_gradient({1, 20, logits.data(), &label}, &d_loss, d_logits.data(), threads);
    EXPECT_TRUE(std::isnan(loss));
    EXPECT_EQ(d_logits, Floats(20));
  }
}

SYSTOLE_ON_EVERY_TARGET(CrossEntropyKernel);

}  // namespace
}  // namespace systole::detail::kernels
