#include "cpu/kernels/panel_matmul.hpp"

#include <bit>
#include <cmath>

#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

class PanelKernel : public EveryTarget {};

/// Small integers, whose products and sums are exact.
struct WholeNumbers {
  WholeNumbers(std::mt19937& random, Index size) : floats(uniform(random, size, 8)) {
    for (float& x : floats) {
      x = std::round(x);
      halves.push_back(static_cast<Bf16Bits>(std::bit_cast<std::uint32_t>(x) >> 16));
    }
  }
  Coded as(Coding coding, Index stride) const {
    return {coding == Coding::bf16 ? static_cast<const void*>(halves.data()) : floats.data(),
            coding, stride};
  }

  Floats floats;
  std::vector<Bf16Bits> halves;
};

/// To 8 bits, and in a tie to even.
float in_eight_bits(float x) {
  int exponent = 0;
  const float fraction = std::frexp(x, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

TEST_P(PanelKernel, AddsItsTermAndRoundsOnce) {
  std::mt19937 random(1);
  const auto one_of = [&]<class T>(std::initializer_list<T> all) {
    return all.begin()[random() % all.size()];
  };
  for (int trial = 0; trial < 24; ++trial) {
    const Index rows = one_of({3, 17, 50, 601}),
                depth = rows > 100 ? 33 : one_of({9, 64, 577, 2100});
    const Index columns = one_of({16, 70, 200}), rank = one_of({0, 3, 20});
    const bool is_turned = one_of({false, true});
    const WholeNumbers x(random, rows * depth), w(random, depth * columns), u(random, rank * rows),
        v(random, rank * columns);
    const CodedMatmul call{1,
                           rows,
                           depth,
                           columns,
                           x.as(one_of({Coding::f32, Coding::rounded, Coding::bf16}), depth),
                           false,
                           w.as(one_of({Coding::f32, Coding::bf16}), is_turned ? depth : columns),
                           is_turned};
    const LowRankTerm term{rank, {u.floats.data(), rows}, {v.floats.data(), columns}};
    SpawnedThreads threads(one_of({1, 3}));
    Floats exact = poisoned(rows * columns);
    std::vector<Bf16Bits> rounded(exact.size(), 0x7fc0);
    panel_matmul(call, term, {exact.data(), Coding::f32}, threads);
    panel_matmul(call, term, {rounded.data(), Coding::bf16}, threads);
    for (Index at = 0; at < rows * columns; at += 7) {
      const Index i = at / columns, j = at % columns;
      float sum = 0;
      for (Index k = 0; k < depth; ++k)
        sum += x.floats[i * depth + k] * w.floats[is_turned ? j * depth + k : k * columns + j];
      for (Index k = 0; k < rank; ++k) sum += u.floats[k * rows + i] * v.floats[k * columns + j];
      ASSERT_EQ(exact[at], sum) << trial;
      ASSERT_EQ(std::bit_cast<float>(std::uint32_t{rounded[at]} << 16), in_eight_bits(sum))
          << trial;
    }
    EXPECT_EQ(std::ranges::count(rounded, 0x7fc0), 0) << trial;
  }
}

SYSTOLE_ON_EVERY_TARGET(PanelKernel);

}  // namespace
}  // namespace systole::detail::kernels
