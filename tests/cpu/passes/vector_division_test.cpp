#include <random>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

template <class Integer>
void expect_floored_quotients() {
  using Limits = std::numeric_limits<Integer>;
  std::mt19937 random(5);
  const auto draw = [&] {
    const std::array<Integer, 5> edges{Limits::min(), Limits::max(), 0, 1,
                                       static_cast<Integer>(-1)};
    return random() % 4 == 0 ? edges[random() % 5]
                             : static_cast<Integer>(random() >> random() % 32);
  };
  std::vector<Integer> x(50'000), y(x.size()), quotients(x.size()), remainders(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::int64_t a = x[i] = draw(), b = y[i] = draw();
    if (b == 0) continue;
    const std::int64_t floored = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    quotients[i] = static_cast<Integer>(floored);
    remainders[i] = static_cast<Integer>(a - floored * b);
  }
  EXPECT_EQ(floor_divide(array(x), array(y)).template to_vector<Integer>(), quotients);
  EXPECT_EQ(remainder(array(x), array(y)).template to_vector<Integer>(), remainders);
}

TEST(VectorDivision, IsExactAtTheEdgesOfEachDtype) {
  expect_floored_quotients<std::int32_t>();
  expect_floored_quotients<std::uint32_t>();
  expect_floored_quotients<std::int16_t>();
  expect_floored_quotients<std::uint8_t>();
}

}  // namespace
}  // namespace systole::testing
