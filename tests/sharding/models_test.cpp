#include "systole/models.hpp"
#include "sharding/eight_devices.hpp"

namespace systole::testing {
namespace {

using ShardedModels = EightDevices;

TEST_F(ShardedModels, WriteAndLearnAsOnOneDevice) {
  const models::Transformer model =
      models::convert(models::load(SYSTOLE_GOLDENS "/tiny-llama").model, f32);
  const models::Transformer spread = shard(model, grid_, Partition::by_size(grid_, "model"));
  const models::Request request{{5, 6, 7, 8}, 20, {.temperature = 0}};
  const models::GeneratorOptions options{.chunks = {8}};
  EXPECT_EQ(models::Generator(spread, options).generate(request),
            models::Generator(model, options).generate(request));

  const auto slopes = jit(grad(
      [](const nn::Adapters& adapters, const models::Transformer& frozen, const Array& tokens) {
        return mean(
            nn::cross_entropy(nn::with_adapters(frozen, adapters)(tokens), roll(tokens, -1, 1)));
      }));
  const nn::Adapters adapters = models::load_adapters(SYSTOLE_GOLDENS "/tiny-llama-lora", model);
  const Array tokens = random::randint(random::key(0), {8, 9}, 0, 400);
  EXPECT_TRUE(agree(slopes(adapters, spread, shard(tokens, grid_, {"data"})),
                    slopes(adapters, model, tokens), 1e-4));
}

}  // namespace
}  // namespace systole::testing
