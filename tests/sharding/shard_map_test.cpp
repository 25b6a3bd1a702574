#include "sharding/eight_devices.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using Function = std::function<Array(X)>;

class ShardMap : public EightDevices {
 protected:
  /// Whether a per-device function has the values, derivatives and batches of a plain one.
  ::testing::AssertionResult acts_as(const Function& plain, const Function& body,
                                     const Partition& in, const Partition& out) const {
    const auto all_of = [](const Function& f) {
      const auto loss = [&](X x) { return sum(sin(ravel(f(x))) * cos(arange(f(x).size()))); };
      const Array at = noise({8, 4}, 1);
      return jit([&](X x) {
        return std::tuple(jvp(f, x, square(x)), vmap(grad(loss))(stack({x, -x})),
                          grad([&](X y) { return sum(square(grad(loss)(y))); })(x));
      })(at);
    };
    return agree(all_of(shard_map(body, grid_, {in}, {out})), all_of(plain), 1e-13);
  }
};

/// The sum of the four blocks of rows.
Array total(X x) { return sum(reshape(x, {4, 2, 4}), 0); }

TEST_F(ShardMap, Psum) {
  EXPECT_TRUE(acts_as([](X x) { return total(x * x); }, [](X x) { return psum(x * x, "data"); },
                      {"data", "model"}, {{}, "model"}));
  EXPECT_TRUE(acts_as([](X x) { return x / mean(x); },
                      [](X x) { return x / pmean(mean(x), {"data", "model"}); }, {"data", "model"},
                      {"data", "model"}));
}

TEST_F(ShardMap, AllGather) {
  EXPECT_TRUE(acts_as([](X x) { return matmul(x, transpose(x)); },
                      [](X x) { return matmul(x, transpose(all_gather(x, "data"))); }, {"data"},
                      {"data"}));
  EXPECT_TRUE(acts_as([](X x) { return exp(x); },
                      [](X x) { return all_gather(exp(x), "model", 1); }, {{}, "model"}, {}));
}

TEST_F(ShardMap, ReduceScatter) {
  EXPECT_TRUE(acts_as([](X x) { return total(x * x); },
                      [](X x) { return reduce_scatter(x * x, "data", 1); }, {"data"},
                      {{}, "data"}));
}

TEST_F(ShardMap, PpermuteInALoop) {
  const auto twice_round = [](X x) {
    return fori_loop(
        0, 2, [&](X, X y) { return x * ppermute(y, "data", {{0, 1}, {1, 2}, {2, 3}, {3, 0}}); }, x);
  };
  EXPECT_TRUE(acts_as([](X x) { return x * roll(x * roll(x, 2, 0), 2, 0); }, twice_round, {"data"},
                      {"data"}));
  const auto one_way =
      shard_map([](X x) { return ppermute(x, "data", {{1, 6}}); }, line_, {{"data"}}, {{"data"}});
  EXPECT_TRUE(is(one_way(arange(1, 9)), "i32[8]", {0, 0, 0, 0, 0, 0, 2, 0}));
}

TEST_F(ShardMap, EachDeviceKnowsItsPlace) {
  const auto f = [](X x) {
    return x + 100 * axis_size("data") + 10 * axis_index("data") + axis_index({"model", "data"});
  };
  const Partition each{MeshAxes{"data", "model"}};
  EXPECT_TRUE(is(shard_map(f, grid_, {each}, {each})(zeros({8}, i32)), "i32[8]",
                 {400, 404, 411, 415, 422, 426, 433, 437}));
}

TEST_F(ShardMap, DataParallelGradientsByHandAndThroughCaptures) {
  const nn::Linear layer{noise({3, 2}, 1), noise({2}, 2)};
  const Array x = noise({16, 3}, 3);
  const auto loss = [](const nn::Linear& own, X rows) { return mean(tanh(own(rows))); };
  const auto by_hand = [&](const nn::Linear& own, X rows) {
    return pmean(value_and_grad(loss)(own, rows), "data");
  };
  EXPECT_TRUE(agree(shard_map(by_hand, line_, {{}, {"data"}}, {{}})(layer, x),
                    value_and_grad(loss)(layer, x), 1e-14));
  const auto captured = [&](const nn::Linear& own) {
    return shard_map([&](X rows) { return pmean(loss(own, rows), "data"); }, line_, {{"data"}},
                     {{}})(x);
  };
  EXPECT_TRUE(agree(grad(captured)(layer), grad(loss)(layer, x), 1e-14));
}

TEST_F(ShardMap, DevicesMayLoopForDifferentTimes) {
  const auto halvings = [](X x) {
    return while_loop([](X y) { return y[0] > 1; }, [](X y) { return y / 2; }, x);
  };
  const auto f = shard_map(halvings, line_, {{"data"}}, {{"data"}});
  EXPECT_TRUE(is(grad([&](X x) { return sum(f(x)); })(arange(1, 9, 1, f32)), "f32[8]",
                 {1, 0.5, 0.25, 0.25, 0.125, 0.125, 0.125, 0.125}));
}

TEST_F(ShardMap, MistakesAreRefusedBeforeAnythingRuns) {
  const auto run = [&](const Function& f, const Partition& out, std::int64_t size = 8) {
    return shard_map(f, line_, {{"data"}}, {out})(zeros({size}));
  };
  EXPECT_ERROR("may differ between the devices along `data`", run([](X x) { return x; }, {}));
  EXPECT_ERROR("argument 0 (f32[6]) has 6 along axis 0", run([](X x) { return x; }, {"data"}, 6));
  EXPECT_ERROR("would wait for each other", run(
                                                [](X x) {
                                                  return cond(
                                                      x[0] > 0, [](X y) { return psum(y, "data"); },
                                                      [](X y) { return y; }, x);
                                                },
                                                {"data"}));
  EXPECT_ERROR("does not divide over 8 devices",
               run([](X x) { return reduce_scatter(x, "data"); }, {"data"}));
  EXPECT_ERROR("is a second",
               run([](X x) { return ppermute(x, "data", {{0, 1}, {2, 1}}); }, {"data"}));
  EXPECT_ERROR("only be called inside shard_map", psum(zeros({}), "data"));
}

}  // namespace
}  // namespace systole::testing
