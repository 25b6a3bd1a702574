#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

bool is_outlined(const auto& f, X x) {
  return jit(f).stablehlo(x).find("func.call") != std::string::npos;
}

Array halve_until_small(X x) {
  return while_loop([](X y) { return max(y) > 1; }, [](X y) { return y / 2; }, x);
}

TEST(OutlineLoops, TakesALoopOverSmallArrays) {
  EXPECT_EQ(is_outlined(halve_until_small, ones({100})), devices()[0].platform == "cpu");
  EXPECT_TRUE(is(jit(halve_until_small)(array({3.0, 8.0})), "f64[2]", {0.375, 1}));
}

TEST(OutlineLoops, LeavesLargeArraysAndProductsToTheThreads) {
  EXPECT_FALSE(is_outlined(halve_until_small, ones({100'000})));
  EXPECT_FALSE(is_outlined(
      [](X x) { return fori_loop(0, 3, [](X, X m) { return matmul(m, m); }, x); }, ones({4, 4})));
}

TEST(OutlineLoops, LeavesPortableProgramsAlone) {
  EXPECT_EQ(to_stablehlo(halve_until_small, ones({100})).find("func.call"), std::string::npos);
}

TEST(OutlineLoops, StoresWhatSeveralResultsAreMadeFrom) {
  using Pair = std::pair<Array, Array>;
  const auto twist = [](X x) {
    const auto step = [](X, const Pair& p) {
      const Array shared = ((p.first + 1) * p.second - 3) * p.first + p.second;
      return Pair(shared + p.first, shared - p.second);
    };
    return fori_loop(0, 2, step, Pair(x, x + 1)).second;
  };
  const auto stores = [&](std::int64_t size) {
    return jit(twist).stablehlo(ones({size})).find("stablehlo.map") != std::string::npos;
  };
  EXPECT_EQ(stores(64), devices()[0].platform == "cpu");
  EXPECT_FALSE(stores(1));
  // (1, 2) becomes (4, 1), and then (13, 8).
  for (const DType dtype : {f32, f64, i32, u8})
    EXPECT_TRUE(agree(jit(twist)(ones({64}, dtype)), 8 * ones({64}, dtype)));
}

TEST(OutlineLoops, SurvivesALoopThatXlaFoldsAway) {
  const auto never_runs = [](X x) {
    return while_loop([](X i) { return i < 0; }, [&](X i) { return i + x; }, array(7));
  };
  const auto ignores_its_argument = [](X x) {
    return scan(
               [](const std::pair<Array, Array>& carry, X) {
                 return std::pair(std::pair(carry.first + 1, carry.second * 2), std::tuple());
               },
               std::pair(array(0), x), zeros({5}))
        .first.first;
  };
  EXPECT_TRUE(is(jit(never_runs)(array(1)), "i32[]", {7}));
  EXPECT_TRUE(is(jit(ignores_its_argument)(array(1)), "i32[]", {5}));
}

}  // namespace
}  // namespace systole::testing
