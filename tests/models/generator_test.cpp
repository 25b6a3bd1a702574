#include <numeric>

#include "support/arrays.hpp"
#include "systole/models.hpp"

namespace systole::testing {
namespace {

using models::Tokens;
using Finish = models::Generated::Finish;

class Generating : public ::testing::Test {
 protected:
  static Tokens prompt_of(int size) {
    return random::randint(random::key(size), {size}, 0, 400).to_vector<std::int32_t>();
  }

  /// Whether each token of the reply is the likeliest when the model reads the whole text at once.
  ::testing::AssertionResult is_greedy(Tokens text, const Tokens& reply) const {
    const auto first = std::ssize(text) - 1;
    text.insert(text.end(), reply.begin(), reply.end());
    text.resize(512);
    const Tokens likeliest = likeliest_(model_, array(text)).to_vector<std::int32_t>();
    if (std::equal(reply.begin(), reply.end(), likeliest.begin() + first))
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "after a prompt of " << first + 1;
  }

  const models::Transformer model_ =
      models::convert(models::load(SYSTOLE_GOLDENS "/tiny-llama").model, f32);
  const std::function<Array(const models::Transformer&, const Array&)> likeliest_ =
      jit([](const models::Transformer& model, const Array& text) {
        return argmax(model(text[newaxis])[0], -1);
      });
};

// The cache holds a third of what they need, so some lose their pages and start again.
TEST_F(Generating, RequestsJoinAndLeaveWithoutChangingEachOther) {
  models::Generator generator(model_, {.batch = 3, .cache_tokens = 512, .chunks = {4, 64}});
  const std::vector<int> sizes{120, 1, 50, 2, 250, 127, 128};
  std::map<std::int64_t, Tokens> replies;
  std::size_t most_at_once = 0;
  for (std::size_t step = 0, added = 0; added < sizes.size() || !generator.empty(); ++step) {
    if (step % 5 == 0 && added < sizes.size())
      generator.add({prompt_of(sizes[added++]), 140, {.temperature = 0}});
    if (step == 12) generator.cancel(1);
    const std::vector<models::Generated> drawn = generator.step();
    most_at_once = std::max(most_at_once, drawn.size());
    for (const auto& [request, token, finish] : drawn) {
      replies[request].push_back(token);
      EXPECT_EQ(finish, replies[request].size() == 140 ? Finish::length : Finish::no);
    }
  }
  EXPECT_EQ(most_at_once, 3);
  ASSERT_EQ(replies.size(), sizes.size());
  for (const auto& [request, reply] : replies) {
    EXPECT_EQ(reply.size(), request == 1 ? 7 : 140);
    EXPECT_TRUE(is_greedy(prompt_of(sizes[request]), reply));
  }
}

TEST_F(Generating, ARequestEndsAtAnEndTokenOrWithTheContext) {
  models::Generator generator(model_, {.context = 20});
  const Tokens reply = generator.generate({prompt_of(5), 0, {.temperature = 0}});
  EXPECT_EQ(reply.size(), 16);
  EXPECT_TRUE(is_greedy(prompt_of(5), reply));
  EXPECT_EQ(generator.generate({prompt_of(5), 0, {.temperature = 0}, {reply[3]}}),
            Tokens(reply.begin(), std::ranges::find(reply, reply[3])));
  EXPECT_ERROR("do not fit into a context of 20", generator.add({prompt_of(5), 17}));
  EXPECT_ERROR("do not fit into a context of 20", generator.add({prompt_of(21)}));
  EXPECT_ERROR("the prompt is empty", generator.add({}));
  EXPECT_ERROR("holds token 400", generator.add({{400}}));
  EXPECT_ERROR("top_p from 0 to 1", generator.add({{1}, 1, {.top_p = 2}}));
  EXPECT_TRUE(generator.empty());
  EXPECT_ERROR("to the model's 512", models::Generator(model_, {.context = 513}));
}

TEST_F(Generating, ARequestThatGivesNaNSpoilsNoOtherNorItsPages) {
  models::Transformer model = model_;
  model.embedding.weight = model.embedding.weight.at(7).set(kNaN);
  models::Generator generator(model, {.batch = 2, .context = 64});
  generator.add({{1, 2, 3, 4, 5, 6, 7}});
  generator.add({{1, 2}, 1});
  EXPECT_EQ(generator.step().at(0).finish, Finish::failure);
  EXPECT_EQ(generator.step().at(0).finish, Finish::length);
  EXPECT_ERROR("not finite", generator.generate({{1, 2, 3, 4, 5, 6, 7}}));
  EXPECT_TRUE(is_greedy({1, 2}, generator.generate({{1, 2}, 2, {.temperature = 0}})));
}

TEST(Sampler, DrawsInProportionToWhatItsLimitsLeave) {
  const auto expect_shares = [](const models::Sampling& sampling,
                                const std::vector<double>& weights) {
    constexpr int kDraws = 40'000;
    models::Sampler sampler(sampling);
    const std::vector<float> logits{std::log(1.0F), std::log(4.0F), -HUGE_VALF, std::log(2.0F),
                                    std::log(3.0F)};
    std::vector<int> counts(logits.size());
    for (int i = 0; i < kDraws; ++i) ++counts.at(sampler(logits).value_or(-1));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const double share = weights[i] / total;
      EXPECT_NEAR(counts[i], kDraws * share, 4 * std::sqrt(kDraws * share * (1 - share))) << i;
    }
  };
  expect_shares({}, {1, 4, 0, 2, 3});
  expect_shares({.temperature = 0.5}, {1, 16, 0, 4, 9});
  expect_shares({.temperature = 0}, {0, 1, 0, 0, 0});
  expect_shares({.top_k = 2}, {0, 4, 0, 0, 3});
  expect_shares({.top_p = 0.75}, {0, 4, 0, 2, 3});
  expect_shares({.top_k = 3, .top_p = 0.75}, {0, 4, 0, 0, 3});
  expect_shares({.top_p = 0}, {0, 1, 0, 0, 0});
}

TEST(Sampler, ANucleusMayBeLarge) {
  models::Sampler sampler({.top_p = 0.5});
  std::int32_t greatest = 0;
  for (int i = 0; i < 500; ++i)
    greatest = std::max(greatest, sampler(std::vector<float>(2000)).value_or(-1));
  EXPECT_GT(greatest, 950);
  EXPECT_LT(greatest, 1000);
}

}  // namespace
}  // namespace systole::testing
