#include "cpu/passes/tuning.hpp"

#include "array/trace.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "support/arrays.hpp"

namespace systole::testing::tuning {
namespace {

namespace cpu = detail::cpu;
using X = const Array&;

template <class F>
detail::ir::Region graph_of(const F& f, X x) {
  return detail::trace("test", {detail::type_of(x)}, detail::FlatCall(f, x),
                       {.bake_literals = true, .backend = &detail::compiler::kPortable})
      .graph;
}

bool gets_older_generator(const detail::ir::Region& graph) {
  return cpu::tuning_for(*cpu::outline_loops(graph)).older_generator;
}

Array churned(Array x, int steps) {
  for (int i = 0; i < steps; ++i) x = x * x - 0.5;
  return x;
}

TEST(Tuning, ALongRunOfElementwiseWorkGetsTheOlderGenerator) {
  EXPECT_FALSE(gets_older_generator(graph_of([](X x) { return churned(x, 100); }, zeros({8}))));
  EXPECT_TRUE(gets_older_generator(graph_of([](X x) { return churned(x, 1000); }, zeros({8}))));
}

TEST(Tuning, TheSameWorkBetweenProductsDoesNot) {
  const auto layers = [](X start) {
    Array x = start;
    for (int i = 0; i < 10; ++i) x = x + churned(matmul(x, x), 100);
    return x;
  };
  EXPECT_FALSE(gets_older_generator(graph_of(layers, zeros({8, 8}))));
}

TEST(Tuning, ALoopWithAScatterIsOutlinedUnlessThatSlowsALargeOne) {
  const auto counted = [](X indices) {
    const auto step = [&](X i, X counts) { return counts.at(indices[slice(0, 4)] + i).add(1); };
    return fori_loop(0, 3, step, zeros({16})).at(indices).add(1);
  };
  const detail::ir::Region few = graph_of(counted, zeros({8}, i32));
  EXPECT_TRUE(contains(*cpu::outline_loops(few), detail::ir::Op::outline));
  EXPECT_TRUE(gets_older_generator(few));
  const detail::ir::Region many = graph_of(counted, zeros({5000}, i32));
  EXPECT_FALSE(contains(*cpu::outline_loops(many), detail::ir::Op::outline));
  EXPECT_FALSE(gets_older_generator(many));
}

TEST(Tuning, ALoopThatScattersManyWindowsOrIntoALargeTableIsNotOutlined) {
  for (const auto& [windows, entries] : {std::pair(20000, 64), std::pair(16, 1000000)}) {
    const auto counted = [&, size = entries](X indices) {
      const auto step = [&](X i, X counts) { return counts.at(indices + i).add(1); };
      return fori_loop(0, 3, step, zeros({size}));
    };
    EXPECT_FALSE(gets_older_generator(graph_of(counted, zeros({windows}, i32))));
  }
}

}  // namespace
}  // namespace systole::testing::tuning
