#include "lift/corpus/memory.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(corpus::Order, price, quantity, is_buy);
LIFTED_STRUCT(corpus::Moments, mean, variance, count);

TEST(LiftedMemory, SmallHistogram) {
  compare(corpus::most_frequent_digit,
          [](Random& r) { return std::tuple{r.bits<std::uint64_t>()}; });
}

TEST(LiftedMemory, Sieve) {
  compare(corpus::count_primes, [](Random& r) { return std::tuple{r.integer(0, 200)}; });
}

TEST(LiftedMemory, LargeArrayOfFloats) {
  compare(corpus::deposit_charge,
          [](Random& r) { return std::tuple{r.reals<6>(0, 298), r.integer(0, 299)}; });
}

TEST(LiftedMemory, ArrayOfMixedStructs) {
  compare(corpus::match_orders, [](Random& r) {
    return std::tuple{r.several<5>([&] {
      return corpus::Order{r.real(1, 2), static_cast<std::int16_t>(r.integer(0, 9)), r.one_in(2)};
    })};
  });
}

TEST(LiftedMemory, StackPointer) {
  compare(corpus::evaluate_postfix, [](Random& r) {
    return std::tuple{r.bits<std::uint32_t>(), r.real(-1, 1), r.real(-1, 1)};
  });
}

TEST(LiftedMemory, SwappedBuffers) {
  compare(corpus::diffuse,
          [](Random& r) { return std::tuple{r.reals<6>(-1, 1), r.integer(0, 9)}; });
}

TEST(LiftedMemory, CopiesOfVaryingLength) {
  compare(corpus::splice,
          [](Random& r) { return std::tuple{r.reals<8>(-1, 1), r.integer(0, 3), r.integer(0, 5)}; },
          {.ulps = 0});
}

TEST(LiftedMemory, LinkedList) {
  compare(corpus::walk_list,
          [](Random& r) { return std::tuple{r.reals<5>(-1, 1), r.bits<std::uint32_t>()}; });
}

TEST(LiftedMemory, TableWithTwoAxes) {
  compare(corpus::edit_distance, [](Random& r) {
    const auto letter = [&] { return r.one_in(8) ? '\0' : r.pick({'a', 'b', 'c'}); };
    return std::tuple{r.several<6>(letter), r.several<6>(letter)};
  });
}

TEST(LiftedMemory, ConstantTableOfStructs) {
  compare(corpus::air_density, [](Random& r) { return std::tuple{r.real(0, 4)}; });
}

TEST(LiftedMemory, GlobalWithADynamicInitialiser) {
  compare(corpus::windowed, [](Random& r) { return std::tuple{r.real(-1, 1), r.bits<int>()}; });
}

TEST(LiftedMemory, StaticWithADynamicInitialiser) {
  compare(corpus::gauss_integral, [](Random& r) { return std::tuple{r.real(-1, 3)}; });
}

TEST(LiftedMemory, PointerWithAVaryingLength) {
  compare(corpus::horner,
          [](Random& r) { return std::tuple{r.reals<9>(-1, 1), r.integer(0, 9), r.real(-1, 1)}; });
}

TEST(LiftedMemory, PointerWithAConstantLength) {
  compare(corpus::positive_moments, [](Random& r) {
    const double top = r.real(-0.5, 2);
    return std::tuple{r.reals<40>(-1, top), Constant{40}};
  });
}

TEST(LiftedMemory, PointerThatIsWrittenTo) {
  compare(corpus::smooth, [](Random& r) {
    const auto sample = [&] { return static_cast<float>(r.real(-1, 1)); };
    return std::tuple{r.several<10>(sample), r.several<10>(sample), r.integer(0, 10), r.real(0, 1)};
  });
}

TEST(LiftedMemory, OutputParameters) {
  compare(corpus::solve_tridiagonal, [](Random& r) {
    return std::tuple{r.reals<5>(1.2, 4), r.reals<5>(-1, 1), r.real(-1, 1)};
  });
}

}  // namespace systole::testing
