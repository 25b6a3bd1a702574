#include <unistd.h>

#include "array/evaluate.hpp"
#include "pjrt/buffer.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

/// Starts a loop of convolutions, for which the CPU's plugin writes machine code as it runs.
Array start_convolving(std::int64_t steps) {
  const auto run = jit([](const Array& start, const Array& weight, const Array& count) {
    using Carry = std::pair<Array, Array>;
    const auto step = [&](const Carry& carry) {
      const nn::Conv layer{.weight = weight, .options = {.padding = Padding::same()}};
      return Carry(carry.first + 1, tanh(layer(carry.second)));
    };
    const auto unfinished = [&](const Carry& carry) { return carry.first < count; };
    return while_loop(unfinished, step, Carry(array(std::int64_t{0}), start)).second;
  });
  return run(ones({1, 500, 2}), ones({3, 2, 2}), array(steps));
}

TEST(Exit, WaitsForARunInFlight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    static const detail::pjrt::Buffer* result = nullptr;
    // The first handler to be registered is the last to run.
    std::atexit([] { _exit(result->is_ready() ? 0 : 1); });
    const Array value = start_convolving(200);
    result = detail::buffers_of({value})[0].get();
    std::exit(2);
  };
  EXPECT_EXIT(leave(), ::testing::ExitedWithCode(0), "");
}

TEST(Exit, AbandonsARunThatWouldNotEnd) {
  if (devices()[0].platform != "cpu") GTEST_SKIP() << "it would keep an accelerator busy";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    start_convolving(std::numeric_limits<std::int64_t>::max());
    std::exit(3);
  };
  EXPECT_EXIT(leave(), ::testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace systole::testing
