#include "lm/pretrained.hpp"

#include "models/gpt2.hpp"

namespace lm {

bool is_pretrained(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(folder / "config.json", ignored);
}

std::filesystem::path find_pretrained(const std::filesystem::path& folder_or_name) {
  if (std::error_code ignored; exists(folder_or_name, ignored)) return folder_or_name;
  auto options = sy::models::HubOptions::from_environment();
  options.tell = [](const std::string& line) { fmt::print(stderr, "{}\n", line); };
  return sy::models::fetch_gpt2(folder_or_name, options);
}

Pretrained read_pretrained(const std::filesystem::path& folder) {
  sy::models::Gpt2 gpt2 = sy::models::load_gpt2(folder);
  const Transformer& model = gpt2.model;
  // A checkpoint must be able to hold them.
  const auto within = [&](const Count& limits, std::int64_t size) {
    return limits.parse(limits.show(size), quote(folder) + ": ");
  };
  const Settings settings{.model = Kind::gpt,
                          .steps = 200,
                          .layers = within(kLayers, std::ssize(model.blocks)),
                          .hidden = within(kHidden, model.embedding.weight.shape(1)),
                          .heads = model.blocks[0].attention.heads,
                          .batch = 4,
                          .context = std::min<std::int64_t>(model.reach(), 128),
                          .learning_rate = 1e-4,
                          .schedule = Schedule::cosine,
                          .warmup = 20,
                          .weight_decay = 0.1,
                          .dropout = 0,
                          .gpt2_positions = within(kPositions, model.reach())};
  return {settings, Tokenizer{std::move(gpt2.tokenizer)}, model};
}

}  // namespace lm
