// The variants are the dtypes of the weights.
#include <systole/models.hpp>

#include "worker.hpp"

namespace bench {
namespace {

namespace models = sy::models;

models::Transformer read_llama(const Job& job) {
  const std::vector<std::uint8_t> config = job.read("config").to_vector<std::uint8_t>();
  const auto like = models::Transformer::zeros(std::string(config.begin(), config.end()));
  const std::vector<std::string> paths = sy::tree::paths(like);
  auto path = paths.begin();
  const auto read = [&](const Array&) {
    Array weight = sy::astype(job.read("model." + *path++), job.wants("f32") ? sy::f32 : sy::bf16);
    sy::block_until_ready(weight);
    return weight;
  };
  models::Transformer model = sy::tree::map(read, like);
  return job.wants("int8") ? models::convert(std::move(model), sy::i8) : model;
}

/// Its results are the logits after the last token of the prompt, which is decoded by itself.
models::Generator start_generator(const Job& job) {
  const auto logits = [](const models::Transformer& model, const Array& tokens) {
    const auto cache = model.empty_cache(1, tokens.size());
    return model
        .read(model.read(cache, sy::slice_in_dim(tokens, 0, -1, 1)).first,
              tokens[{sy::slice(), sy::slice(-1, {})}])
        .second[0];
  };
  const models::Transformer model = read_llama(job);
  sy::io::save_safetensors(
      job.results, sy::Fields{{"logits", sy::jit(logits)(model, job.read("prompt")[sy::newaxis])}});
  return models::Generator(model,
                           {.context = job.read("prompt").size() + job.read("length").item<int>()});
}

}  // namespace

void llama_prompt(const Job& job) {
  models::Generator generator = start_generator(job);
  const models::Request request{
      job.read("prompt").to_vector<std::int32_t>(), 1, {.temperature = 0}};
  serve([&](int count) {
    for (int i = 0; i < count; ++i) generator.generate(request);
    return 0;
  });
}

void llama_decode(const Job& job) {
  models::Generator generator = start_generator(job);
  const models::Request request{job.read("prompt").to_vector<std::int32_t>(),
                                job.read("length").item<int>() + 1,
                                {.temperature = 0}};
  const auto read_prompt = [&] {
    generator.add(request);
    while (generator.step().empty()) continue;
  };
  const auto decode = [&](int /*count*/) {
    while (!generator.empty()) generator.step();
    return 0;
  };
  serve(decode, read_prompt);
}

void lora(const Job& job) {
  const models::Transformer model = read_llama(job);
  const auto loss = [&](const sy::nn::Adapters& adapters, std::monostate state,
                        const Array& window) {
    const Array logits = sy::nn::with_adapters(model, adapters)(sy::slice_in_dim(window, 0, -1, 1));
    const Array targets = sy::slice_in_dim(window, 1, window.shape(1), 1);
    return std::pair(sy::mean(sy::nn::cross_entropy(logits, targets)), state);
  };
  train(job, loss, job.problem.load(sy::nn::init_adapters(sy::random::key(0), model), "adapters"),
        std::monostate(), {.learning_rate = 1e-4, .weight_decay = 0});
}

}  // namespace bench
