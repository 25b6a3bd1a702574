#include "lm/checkpoint.hpp"

#include <nlohmann/json.hpp>

#include "lm/pretrained.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

constexpr const char* kFormat = "systole-lm";
constexpr const char* kVersion = "5";

Choice<TextRecord::Origin> text_origin() { return {"text", {"file", "plays", "unrecorded"}, ""}; }

struct Tensors {
  Frozen frozen;
  Training latest;
  std::optional<Training> before_cooldown;
  SYSTOLE_FIELDS(frozen, latest, before_cooldown)
};

/// The settings decide all the static values, so any that the file has are left alone. Frozen
/// weights keep the dtype that they came in.
Tensors load_like(const sy::io::SafetensorsFile& file, const Tensors& like) {
  const std::vector<std::string> paths = sy::tree::paths(like);
  const std::vector<sy::Array> leaves = sy::tree::leaves(like);
  std::map<std::string, sy::Array> by_path;
  for (std::size_t i = 0; i < paths.size(); ++i)
    by_path[paths[i]] = paths[i].starts_with("frozen.") ? sy::Array() : leaves[i];
  by_path = file.load(by_path);
  auto path = paths.begin();
  return sy::tree::map([&](const sy::Array&) { return by_path.at(*path++); }, like);
}

/// A checkpoint's metadata, as the current version has it.
class Entries {
 public:
  Entries(std::filesystem::path path, const sy::io::SafetensorsFile& file)
      : path_(std::move(path)), metadata_(file.metadata()) {
    if (at("content") != kFormat)
      throw sy::Error(fmt::format("{} is not a checkpoint of systole-lm", quote(path_)));
    if (at("version") == "1") {
      metadata_.insert({{"model", "lstm"},
                        {"heads", "4"},
                        {"embedding", "64"},
                        {"schedule", "cooldown"},
                        {"warmup", "100"},
                        {"weight-decay", "0.15"},
                        {"beta2", "0.99"},
                        {"clip", "1"},
                        {"dropout", "0.15"},
                        {"precision", "f32"}});
    }
    if (at("version") == "1" || at("version") == "2") {
      metadata_.insert({{"added-tokens", "[]"},
                        {"add-prefix-space", "false"},
                        {"text", "unrecorded"},
                        {"encoding", ""}});
    } else if (at("version") != "3" && at("version") != "4" && at("version") != kVersion) {
      throw sy::Error(fmt::format(
          "{} has format version {:?}, and this systole-lm reads up to version {}; upgrade Systole",
          quote(path_), at("version"), kVersion));
    } else if (!file.has_checksums()) {
      throw sy::Error(damaged() + "it has lost its checksums, as when another tool rewrites it");
    }
    if (at("version") != kVersion) metadata_.emplace("lora", "0");
    if (metadata_.contains("positions")) describe_gpt2();
  }

  const std::string& at(const char* key) const {
    const auto found = metadata_.find(key);
    if (found != metadata_.end()) return found->second;
    throw sy::Error(fmt::format("{} is not a checkpoint of systole-lm: its metadata has no \"{}\"",
                                quote(path_), key));
  }

  std::string damaged() const { return fmt::format("{} is damaged: ", quote(path_)); }

  Settings settings() const {
    Settings stored;
    for_each_setting([&](const auto& quantity,
                         auto& value) { value = quantity.parse(at(quantity.name), damaged()); },
                     stored);
    if (metadata_.contains("config")) stored.base = base_of(at("config"), at("pretrained"));
    if (stored.lora > 0 && !stored.base) throw sy::Error(damaged() + "its adapters have no model");
    return stored;
  }

  TextRecord text() const {
    return {at("text-hash"), text_origin().parse(at("text"), damaged()), at("encoding")};
  }

  Tokenizer tokenizer() const {
    if (metadata_.contains("tokenizer")) return {Tokenizer::Pairs::from_json(at("tokenizer"))};
    const std::u32string characters = from_utf8(at("vocabulary"));
    const Vocabulary vocabulary(characters);
    if (characters.empty() || vocabulary.characters() != characters)
      throw sy::Error(damaged() + "its vocabulary is not valid");
    return {vocabulary};
  }

 private:
  /// Up to version 4, the only pretrained model was GPT-2, in entries of its own.
  void describe_gpt2() try {
    using nlohmann::json;
    const auto entry = [&](const char* key) { return json::parse(at(key)); };
    const auto tokens = entry("tokens").get<std::vector<std::string>>();
    json vocabulary = json::object(), added = entry("added-tokens");
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (!tokens[i].empty()) vocabulary.emplace(tokens[i], i);
    }
    const json end{{"id", vocabulary.at("<|endoftext|>")}, {"content", "<|endoftext|>"}};
    if (std::ranges::none_of(added, [&](const json& each) { return each.at("id") == end["id"]; }))
      added.push_back(end);
    const json config{{"model_type", "gpt2"},        {"n_layer", entry("layers")},
                      {"n_embd", entry("hidden")},   {"n_head", entry("heads")},
                      {"vocab_size", tokens.size()}, {"n_positions", entry("positions")}};
    const json tokenizer{
        {"model", {{"vocab", vocabulary}, {"merges", entry("merges")}}},
        {"added_tokens", added},
        {"pre_tokenizer", {{"type", "ByteLevel"}, {"add_prefix_space", entry("add-prefix-space")}}},
        {"systole", {{"end_tokens", json::array({end["id"]})}, {"model_tokens", tokens.size()}}}};
    metadata_.insert(
        {{"config", config.dump()}, {"pretrained", ""}, {"tokenizer", tokenizer.dump()}});
  } catch (const nlohmann::json::exception&) {
    throw sy::Error(damaged() + "its tokenizer is not valid");
  }

  std::filesystem::path path_;
  sy::io::Metadata metadata_;
};

}  // namespace

std::filesystem::path checkpoint_path(const std::filesystem::path& folder) {
  return folder / "checkpoint.safetensors";
}

void save(const std::filesystem::path& folder, const Checkpoint& checkpoint) {
  sy::io::Metadata metadata{{"content", kFormat},
                            {"version", kVersion},
                            {"text-hash", checkpoint.text.hash},
                            {"text", text_origin().show(checkpoint.text.origin)},
                            {"encoding", checkpoint.text.encoding}};
  for_each_setting(
      [&](const auto& quantity, auto value) { metadata[quantity.name] = quantity.show(value); },
      checkpoint.settings);
  if (const auto& base = checkpoint.settings.base)
    metadata.insert({{"config", base->config}, {"pretrained", base->name}});
  if (const Tokenizer::Pairs* pairs = checkpoint.tokenizer.pairs()) {
    metadata["tokenizer"] = pairs->to_json();
  } else {
    metadata["vocabulary"] = to_utf8(checkpoint.tokenizer.characters().characters());
  }
  sy::io::save_safetensors(
      checkpoint_path(folder),
      Tensors{checkpoint.frozen, checkpoint.latest, checkpoint.before_cooldown}, metadata);
}

Checkpoint load(const std::filesystem::path& folder) {
  const std::filesystem::path path = checkpoint_path(folder);
  if (std::error_code error; !exists(path, error) && !error) {
    throw sy::Error(fmt::format(
        "there is no checkpoint in {}; name the folder that `systole-lm train` wrote to",
        quote(folder)));
  }
  const sy::io::SafetensorsFile file(path);
  const Entries entries(path, file);
  const Settings settings = entries.settings();
  Tokenizer tokenizer = entries.tokenizer();

  // Only the shapes are used, so the weights are never drawn.
  const auto [weights, frozen] = parted(settings, init_model(settings, tokenizer.size()));
  Tensors like{frozen, Training::init(settings, weights, frozen, 0), std::nullopt};
  const auto step =
      file.load(like.latest.optimiser.step, "latest.optimiser.step").item<std::int64_t>();
  if (step < 0 || step > settings.steps)
    throw sy::Error(
        fmt::format("{}it is at step {} of {}", entries.damaged(), step, settings.steps));
  if (step > settings.cooldown_start()) like.before_cooldown = like.latest;
  const Tensors stored = load_like(file, like);
  // Without checksums this is the only sign of a damaged weight. No run saves such numbers.
  if (!file.has_checksums() && !stored.latest.is_finite())
    throw sy::Error(entries.damaged() + "it holds NaN or infinity");
  return {settings,      std::move(tokenizer), entries.text(),
          stored.frozen, stored.latest,        stored.before_cooldown};
}

}  // namespace lm
