#include "lm/model.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using nn::LSTM;

TEST(Lstm, TheLossAndEveryGradientArePyTorchs) {
  const io::SafetensorsFile file = goldens("lstm");
  const lm::Lstm blank{nn::Embedding(), {{}, {}}, nn::Linear{{}, Array()}};
  const auto loss = [&](const lm::Lstm& model) {
    const Array logits =
        model(file.load(lm::Lstm::State(2), "state"), file.load(Array(), "tokens")).second;
    return mean(nn::cross_entropy(logits, file.load(Array(), "labels")));
  };
  for (const bool tuned : {true, false}) {
    EXPECT_TRUE(
        agree(jit(value_and_grad(loss), {.tuned_kernels = tuned})(file.load(blank, "model")),
              std::pair(file.load(Array(), "loss"), file.load(blank, "gradients")), kRounding));
  }
}

struct Problem {
  LSTM layer;
  LSTM::State state;
  Array xs;
  SYSTOLE_FIELDS(layer, state, xs)
};

Problem problem(std::int64_t steps, std::int64_t batch, std::int64_t inputs, std::int64_t hidden) {
  int seed = 0;
  const auto draw = [&](const Shape& shape, double scale) {
    return astype((noise(shape, ++seed) - 0.55) * scale, f32);
  };
  const double scale = 4 / std::sqrt(hidden);
  return {
      {draw({inputs, 4 * hidden}, scale), draw({hidden, 4 * hidden}, scale), draw({4 * hidden}, 1)},
      {draw({batch, hidden}, 2), draw({batch, hidden}, 4)},
      draw({steps, batch, inputs}, 3)};
}

std::pair<LSTM::State, Array> forward(const Problem& p) { return p.layer(p.state, p.xs); }

/// Depends on every result, each element in its own way.
Array loss(const Problem& p) {
  Array total = zeros({});
  for (X leaf : tree::leaves(forward(p)))
    total += sum(leaf * noise(leaf.shape(), leaf.ndim(), f32));
  return total;
}

/// Whether `f` with the kernels agrees with `f` in f64, where the layer is its definition.
template <class F>
::testing::AssertionResult matches_definition(const F& f, const Problem& p) {
  return agree(jit(f)(p), as(f32, jit(f, {.tuned_kernels = false})(as(f64, p))), kRounding);
}

TEST(Lstm, TheKernelsMatchTheDefinitionAtAnySize) {
  const auto both = [](const Problem& p) { return std::pair(forward(p), grad(loss)(p)); };
  for (const auto& [steps, batch, inputs, hidden] : std::vector<std::array<int, 4>>{{1, 1, 1, 1},
                                                                                    {5, 1, 3, 16},
                                                                                    {2, 13, 70, 33},
                                                                                    {7, 32, 64, 64},
                                                                                    {3, 50, 9, 150},
                                                                                    {0, 2, 3, 4},
                                                                                    {2, 0, 3, 4}}) {
    EXPECT_TRUE(matches_definition(both, problem(steps, batch, inputs, hidden)))
        << steps << ' ' << batch << ' ' << hidden;
  }
}

TEST(Lstm, RowsOfASmallTableGiveWhatTheDefinitionDoes) {
  for (const auto& [steps, batch, entries, hidden] :
       std::vector<std::array<int, 4>>{{4, 1, 1, 1}, {9, 13, 7, 33}, {5, 70, 65, 80}}) {
    const Array tokens = astype(noise({steps, batch}, 7) * 1000, i32) % entries;
    // Here `xs` is the table.
    const auto looked_up = [&](const Problem& p) {
      return Problem{p.layer, p.state, nn::Embedding{p.xs}(tokens)};
    };
    const auto gradient = grad([&](const Problem& p) { return loss(looked_up(p)); });
    const auto both = [&](const Problem& p) {
      return std::pair(forward(looked_up(p)), gradient(p));
    };
    Problem p = problem(steps, batch, 5, hidden);
    p.xs = noise({entries, 5}, 8, f32);
    EXPECT_TRUE(matches_definition(both, p)) << steps << ' ' << batch << ' ' << hidden;
    EXPECT_EQ(jit(both).stablehlo(p).find("systole_lookup_lstm_gradient") != std::string::npos,
              plugin_info().tuned_kernels);
    if (batch == 13) {
      EXPECT_TRUE(matches_definition([&](const Problem& q) { return jvp(gradient, q, q); }, p));
    }
  }
}

TEST(Lstm, ARowOfNaNThatIsNeverLookedUpSpoilsNoGradient) {
  const Problem p = problem(6, 2, 4, 5);
  const nn::Embedding table{ones({3, 4}).at(2).set(kNaN)};
  const auto total = [&](const nn::LSTM& layer) {
    return sum(layer(p.state, table(reshape(arange(12) % 2, {6, 2}))).second);
  };
  EXPECT_TRUE(all(isfinite(jit(grad(total))(p.layer).input_weight)).item<bool>());
}

TEST(Lstm, TheKernelsAreCalledUnlessTurnedOff) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const Problem p = problem(2, 2, 2, 2);
  EXPECT_NE(jit(forward).stablehlo(p).find("\"systole_lstm\""), std::string::npos);
  EXPECT_NE(jit(grad(loss)).stablehlo(p).find("\"systole_lstm_gradient\""), std::string::npos);
  EXPECT_EQ(to_stablehlo(jit(grad(loss)), p).find("custom_call"), std::string::npos);
}

TEST(Lstm, OtherTransformsSeeThroughTheKernels) {
  const Problem p = problem(3, 2, 4, 5);
  const auto scaled = [](const Problem& q, X factor) {
    return loss({q.layer, q.state, q.xs * factor});
  };
  const Array factors = array({1.0F, -0.5F});
  EXPECT_TRUE(matches_definition([](const Problem& q) { return jvp(forward, q, q); }, p));
  EXPECT_TRUE(matches_definition(
      [&](const Problem& q) { return vmap(grad(scaled), {std::nullopt, 0})(q, factors); }, p));
  EXPECT_TRUE(matches_definition(
      grad([](const Problem& q) { return optim::global_norm(grad(loss)(q)); }), p));
  EXPECT_TRUE(matches_definition(
      grad([&](const Problem& q) {
        return sum(scan([&](X none, X factor) { return std::pair(none, scaled(q, factor)); },
                        array(0), factors)
                       .second);
      }),
      p));
}

TEST(Lstm, APullbackCanBeUsedTwice) {
  const auto pull = vjp(loss, problem(3, 2, 4, 5)).second;
  const Problem first = pull(ones({}));
  block_until_ready(first);
  EXPECT_TRUE(agree(pull(ones({})), first));
}

TEST(Lstm, WrongShapesAreNamed) {
  const Problem p = problem(3, 2, 4, 5);
  EXPECT_ERROR("the input must be [steps,batch,4], got f32[2,4]", p.layer(p.state, p.xs[0]));
  EXPECT_ERROR("the state must be [2,5], got f32[3,5]", p.layer(p.layer.zero_state(3), p.xs));
}

}  // namespace
}  // namespace systole::testing
