#include "lm/pretrained.hpp"

#include <nlohmann/json.hpp>

namespace lm {

bool is_pretrained(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(folder / "config.json", ignored);
}

Base base_of(std::string config, std::string name) {
  const std::int64_t positions = Transformer::zeros(config).context_length;
  const nlohmann::json type = nlohmann::json::parse(config)["model_type"];
  const char* family = type == "llama"   ? "Llama"
                       : type == "qwen2" ? "Qwen 2"
                       : type == "qwen3" ? "Qwen 3"
                                         : "GPT-2";
  return {std::move(config), std::move(name), family, positions};
}

Pretrained read_pretrained(const std::filesystem::path& folder_or_name) {
  auto hub = sy::models::HubOptions::from_environment();
  hub.tell = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  auto [model, tokenizer, config] = sy::models::load(folder_or_name, hub);
  // A checkpoint must be able to hold them.
  const auto within = [&](const Count& limits, std::int64_t size) {
    return limits.parse(limits.show(size), quote(folder_or_name) + ": ");
  };
  std::error_code ignored;
  const Settings settings{
      .model = Kind::gpt,
      .steps = 200,
      .layers = within(kLayers, std::ssize(model.blocks)),
      .hidden = within(kHidden, model.embedding.weight.shape(1)),
      .heads = within(kHeads, model.blocks[0].attention.heads),
      .batch = 4,
      .context = std::min<std::int64_t>(model.context_length, 128),
      .learning_rate = 1e-4,
      .schedule = Schedule::cosine,
      .warmup = 20,
      .weight_decay = 0.1,
      .dropout = 0,
      .base = base_of(config, exists(folder_or_name, ignored) ? "" : folder_or_name.native())};
  return {settings, Tokenizer{tokenizer}, model};
}

}  // namespace lm
