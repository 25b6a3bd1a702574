#include "cpu/kernels/cell.hpp"

#include <bit>
#include <cmath>

#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Activations {
  Floats sigmoid, tanh;
};

Activations activate(const Floats& x) {
  const Index size = std::ssize(x);
  Floats gates;
  for (int gate = 0; gate < 4; ++gate) gates.insert(gates.end(), x.begin(), x.end());
  Floats cell(x.size(), 0);
  Floats output = poisoned(size);
  Threads alone;
  parallel_for(alone, 1, [&](Index /*task*/) {
    cell_step({1, size, gates.data(), cell.data(), cell.data(), output.data()});
  });
  return {{gates.begin(), gates.begin() + size}, {gates.begin() + 2 * size, gates.end() - size}};
}

/// Floats of both signs and of every exponent from tiny to the edge of underflow in sigmoid.
Floats sweep() {
  Floats x;
  const auto last = std::bit_cast<std::uint32_t>(87.0F);
  for (auto bits = std::bit_cast<std::uint32_t>(1e-37F); bits < last; bits += 20011) {
    x.push_back(std::bit_cast<float>(bits));
    x.push_back(-x.back());
  }
  return x;
}

double ulps(float actual, double expected) {
  return std::abs(actual - expected) / std::ldexp(1.0, std::ilogb(expected) - 23);
}

class CellKernel : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(CellKernel);

TEST_P(CellKernel, SigmoidIsWithinThreeUlp) {
  const Floats x = sweep();
  const Floats y = activate(x).sigmoid;
  for (std::size_t n = 0; n < x.size(); ++n) {
    ASSERT_LE(ulps(y[n], 1 / (1 + std::exp(-double{x[n]}))), 3) << x[n];
  }
}

TEST_P(CellKernel, TanhIsWithinThreeUlp) {
  const Floats x = sweep();
  const Floats y = activate(x).tanh;
  for (std::size_t n = 0; n < x.size(); ++n) {
    ASSERT_LE(ulps(y[n], std::tanh(double{x[n]})), 3) << x[n];
  }
}

// 21 elements reach the wide, the narrow and the single-lane code.
TEST_P(CellKernel, HugeInputsSaturateExactly) {
  for (const float huge : {89.0F, 1e4F, std::numeric_limits<float>::max(), kInfinity}) {
    EXPECT_EQ(activate(Floats(21, huge)).sigmoid, Floats(21, 1));
    EXPECT_EQ(activate(Floats(21, huge)).tanh, Floats(21, 1));
    EXPECT_EQ(activate(Floats(21, -huge)).sigmoid, Floats(21, 0));
    EXPECT_EQ(activate(Floats(21, -huge)).tanh, Floats(21, -1));
  }
}

TEST_P(CellKernel, NanStaysNan) {
  const Activations y = activate(poisoned(21));
  for (const float value : y.sigmoid) EXPECT_TRUE(std::isnan(value));
  for (const float value : y.tanh) EXPECT_TRUE(std::isnan(value));
}

}  // namespace
}  // namespace systole::detail::kernels
