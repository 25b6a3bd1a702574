#include "support/arrays.hpp"

namespace systole::testing {
namespace {

TEST(LstmInALoop, LooksUpItsGatesOnlyIfTheWeightsStayTheSame) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const auto embedding = nn::Embedding::init(random::key(0), 5, 7);
  const auto layer = nn::LSTM::init(random::key(1), 7, 150);
  // Entry 4 is never read, and must not spoil the others.
  const nn::Embedding spoilt{embedding.weight.at(4).set(kNaN)};
  const Array tokens = random::randint(random::key(2), {30, 1, 2}, 0, 4);
  for (const bool drifts : {false, true}) {
    const auto run = [&](const Array& all) {
      const auto step = [&](const nn::LSTM::State& state, const Array& token) {
        nn::LSTM now = layer;
        if (drifts) now.bias = now.bias + mean(state.cell);
        return now(state, spoilt(token));
      };
      return scan(step, layer.zero_state(2), all).second;
    };
    EXPECT_EQ(jit(run).stablehlo(tokens).find("systole_lookup_lstm") == std::string::npos, drifts);
    EXPECT_TRUE(agree(jit(run)(tokens), jit(run, {.tuned_kernels = false})(tokens), kRounding));
  }
}

}  // namespace
}  // namespace systole::testing
