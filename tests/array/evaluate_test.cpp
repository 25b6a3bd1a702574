#include <thread>

#include "array/cell.hpp"
#include "pjrt/executable.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using detail::pjrt::program_count;

TEST(Recording, ManyOperationsAreOneProgram) {
  const std::size_t before = program_count();
  const Array x = array({3.0, 4.0});
  const Array norm = sqrt(sum(x * x));
  const Array unit = x / norm;
  EXPECT_EQ(program_count(), before);
  EXPECT_TRUE(is(unit, "f64[2]", {0.6, 0.8}, 1e-15));
  EXPECT_EQ(norm.item<double>(), 5);
  EXPECT_LE(program_count(), before + 1);
}

TEST(Recording, ALoopOverNumbersAndRowsCompilesOnce) {
  const Array x = array({1, 2, 3, 4, 5});
  const std::size_t before = program_count();
  for (int i = 0; i < 5; ++i) EXPECT_EQ((x[i] * i).item<int>(), (i + 1) * i);
  EXPECT_LE(program_count(), before + 1);
}

TEST(Recording, ALongChainNeedsFewProgramsAndLittleStack) {
#ifdef NDEBUG
  constexpr int kLinks = 1'000'000;
#else
  constexpr int kLinks = 20'000;  // Without the optimiser, a million take minutes.
#endif
  const std::size_t before = program_count();
  const Array one = array(1);
  Array total = array(0);
  for (int i = 0; i < kLinks; ++i) total += one;
  EXPECT_EQ(total.item<int>(), kLinks);
  EXPECT_LE(program_count(), before + 3);
}

TEST(Recording, UnreadResultsLetGoOfTheirInputs) {
  constexpr int kBatches = 200, kElements = 1 << 20;
  std::vector<Array> means;
  std::vector<std::weak_ptr<detail::Cell>> batches;
  std::ptrdiff_t most_alive = 0;
  for (int i = 0; i < kBatches; ++i) {
    const Array batch = array(std::vector<float>(kElements, static_cast<float>(i % 8)));
    batches.push_back(detail::Access::cell(batch));
    means.push_back(mean(batch * 2));
    most_alive =
        std::max(most_alive,
                 std::ranges::count_if(batches, [](const auto& each) { return !each.expired(); }));
  }
  EXPECT_LE(most_alive, 34);  // Twice the bound of 64 MiB.
  EXPECT_TRUE(agree(stack(means), astype(arange(kBatches) % 8 * 2, f32)));
}

TEST(Recording, ThousandsOfResultsAreJoinedByAFewPrograms) {
  const Array x = array({1.0, 2.0});
  std::vector<Array> scalars;
  std::vector<double> expected;
  Array total = array(0.0);
  const std::size_t before = program_count();
  for (int i = 0; i < 3000; ++i) {
    scalars.push_back(sum(x * i));
    expected.push_back(3 * i);
    total += max(square(x - i) - square(x + i) + 4 * x * i + 1);
  }
  EXPECT_TRUE(is(stack(scalars), "f64[3000]", expected));
  EXPECT_EQ(total.item<double>(), 3000);
  EXPECT_LE(program_count(), before + 20);
}

TEST(Recording, ATrajectoryNeedsAFewPrograms) {
  std::vector<Array> path{array(0.0)};
  const std::size_t before = program_count();
  for (int i = 0; i < 3000; ++i) path.push_back(path.back() * 1 + 2);
  EXPECT_TRUE(agree(stack(path), arange(0, 6002, 2, f64)));
  EXPECT_LE(program_count(), before + 20);
}

TEST(Recording, ThreadsShareArraysAndFunctions) {
  const Array shared = arange(100) * 2;
  const auto f = jit([](const Array& x, const Array& k) { return sum(x) + k; });
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&] {
      for (int k = 0; k < 50; ++k) EXPECT_EQ((f(shared + 1, array(k)) - k).item<int>(), 10'000);
    });
  }
}

TEST(Recording, RunningOutOfMemoryIsAnError) {
#ifdef SYSTOLE_SANITIZED
  GTEST_SKIP() << "AddressSanitizer stops at such a request";
#endif
  EXPECT_ERROR("memory", block_until_ready(ones({1LL << 46})));
}

}  // namespace
}  // namespace systole::testing
