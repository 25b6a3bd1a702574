#include "lift/corpus/controller.h"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(Controller, gains, integral, last_error, saturated);

TEST(LiftedC, PointerToAStruct) {
  compare(controller_step, [](Random& r) {
    const Controller controller{{r.real(0, 1), r.real(0, 1), r.real(0, 1)},
                                r.real(-1, 1),
                                r.real(-1, 1),
                                r.bits<std::uint8_t>()};
    return std::tuple{std::array{controller}, r.real(-1, 1)};
  });
}

TEST(LiftedC, PointerToBytes) {
  compare(fletcher_checksum, [](Random& r) {
    return std::tuple{r.several<20>([&] { return r.bits<std::uint8_t>(); }), r.integer(0, 20)};
  });
}

TEST(LiftedC, Union) {
  compare(inverse_root, [](Random& r) { return std::tuple{r.magnitude(0.1, 100)}; },
          {.scale = 0, .gradients = false});
}

TEST(LiftedC, AFloatMadeFromTheBitsOfAnotherHasADerivative) {
  EXPECT_NEAR(grad(lifted(inverse_root))(array(4.0f)).item<float>(), -0.0625, 1e-7);
}

TEST(LiftedC, VariableLengthArray) {
  compare(median_of_first, [](Random& r) { return std::tuple{r.reals<7>(-1, 1), Constant{5}}; },
          {.ulps = 0});
}

}  // namespace systole::testing
