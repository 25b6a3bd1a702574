#include "models/gpt2.hpp"

#include <set>

#include "models/hub.hpp"
#include "models/tokenizer_files.hpp"

namespace systole::models {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

struct Sizes {
  std::int64_t layers, width, heads, positions, tokens;
};

Sizes read_config(const fs::path& path) {
  return read_json(path, [&](const json& config) {
    const auto size = [&](const char* key) {
      constexpr std::int64_t kGreatest = 1 << 24;
      const json& value = config.at(key);
      if (value.is_number_integer() && value >= 1 && value <= kGreatest)
        return value.get<std::int64_t>();
      throw Error(fmt::format("{}: {} must be a whole number from 1 to {}, got {}", quote(path),
                              key, kGreatest, value.is_primitive() ? value.dump() : "a list"));
    };
    const auto require = [&](const char* key, const json& wanted) {
      const auto found = config.find(key);
      if (found == config.end() || found->is_null() || *found == wanted) return;
      throw Error(fmt::format("{} has {} = {}, and Systole runs only GPT-2, with {}", quote(path),
                              key, found->is_primitive() ? found->dump() : "a list",
                              wanted.dump()));
    };
    require("model_type", "gpt2");
    const Sizes sizes{size("n_layer"), size("n_embd"), size("n_head"), size("n_positions"),
                      size("vocab_size")};
    if (sizes.width % sizes.heads != 0)
      throw Error(fmt::format("{}: n_embd does not divide into n_head heads", quote(path)));
    require("activation_function", "gelu_new");
    require("layer_norm_epsilon", 1e-5);
    require("n_inner", 4 * sizes.width);
    require("scale_attn_weights", true);
    require("scale_attn_by_inverse_layer_idx", false);
    require("tie_word_embeddings", true);
    return sizes;
  });
}

/// model.safetensors, or else the shards that its index lists.
std::vector<fs::path> find_weights(const FileSource& source) {
  if (const auto whole = source.find("model.safetensors")) return {*whole};
  const auto index = source.find("model.safetensors.index.json");
  if (!index) {
    throw Error(source.name +
                " has no model.safetensors or model.safetensors.index.json; weights in other "
                "formats must be converted");
  }
  const auto names = read_json(*index, [](const json& all) {
    std::set<std::string> listed;
    for (const json& name : all.at("weight_map")) listed.insert(name.get<std::string>());
    return listed;
  });
  std::vector<fs::path> shards;
  for (const std::string& name : names) {
    const auto shard = is_plain_name(name) ? source.find(name) : std::nullopt;
    if (!shard)
      throw Error(fmt::format("{} lists the shard {:?}, which is not a file beside its index",
                              source.name, name));
    shards.push_back(*shard);
  }
  return shards;
}

struct Gpt2Files {
  Sizes sizes;
  TokenizerFiles tokenizer;
  std::vector<fs::path> weights;
};

/// The weights come last, so that they are not downloaded for a model that cannot be run.
Gpt2Files find_gpt2_files(const FileSource& source) {
  const auto config = source.find("config.json");
  if (!config) throw Error(source.name + " has no config.json");
  return {read_config(*config), find_tokenizer_files(source), find_weights(source)};
}

/// Hands out each tensor of the files once.
class Weights {
 public:
  Weights(fs::path folder, const std::vector<fs::path>& files) : folder_(std::move(folder)) {
    for (const fs::path& file : files) left_.merge(io::load_safetensors(file));
    if (left_.contains("transformer.wte.weight")) prefix_ = "transformer.";
  }

  Array take(const std::string& name, const Shape& shape) {
    const auto found = left_.extract(prefix_ + name);
    if (!found) throw Error(fmt::format("{} has no tensor {:?}", quote(folder_), prefix_ + name));
    const Array& x = found.mapped();
    if (x.shape() != shape || !isdtype(x.dtype(), "real floating")) {
      throw Error(fmt::format("{} has {:?} as {}, but config.json makes it {}", quote(folder_),
                              found.key(), to_string(ArrayType{x.dtype(), x.shape()}),
                              to_string(ArrayType{f32, shape})));
    }
    return astype(x, f32);
  }

  nn::Linear linear(const std::string& name, std::int64_t inputs, std::int64_t outputs) {
    return {take(name + ".weight", {inputs, outputs}), take(name + ".bias", {outputs})};
  }
  nn::LayerNorm norm(const std::string& name, std::int64_t width) {
    return {take(name + ".weight", {width}), take(name + ".bias", {width})};
  }

  /// Some files also hold the causal mask, and a copy of the embedding.
  void require_all_taken() const {
    for (const auto& [name, tensor] : left_) {
      if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
          name == "lm_head.weight")
        continue;
      throw Error(
          fmt::format("{} has a tensor {:?}, for which the model of config.json has no place",
                      quote(folder_), name));
    }
  }

 private:
  fs::path folder_;
  std::map<std::string, Array> left_;
  std::string prefix_;
};

Transformer read_model(Weights weights, const Sizes& sizes) {
  const std::int64_t width = sizes.width;
  Transformer model{.embedding = {weights.take("wte.weight", {sizes.tokens, width})},
                    .positions = {weights.take("wpe.weight", {sizes.positions, width})},
                    .norm = weights.norm("ln_f", width),
                    .approximate_gelu = true};
  for (std::int64_t i = 0; i < sizes.layers; ++i) {
    const std::string block = fmt::format("h.{}.", i);
    const auto matrices =
        split(weights.take(block + "attn.c_attn.weight", {width, 3 * width}), 3, 1);
    const auto biases = split(weights.take(block + "attn.c_attn.bias", {3 * width}), 3);
    const auto part = [&](int k) { return nn::Linear{matrices[k], biases[k]}; };
    const nn::MultiHeadAttention attention{
        part(0),     part(1),        part(2), weights.linear(block + "attn.c_proj", width, width),
        sizes.heads, /*causal=*/true};
    model.blocks.push_back({weights.norm(block + "ln_1", width), attention,
                            weights.norm(block + "ln_2", width),
                            weights.linear(block + "mlp.c_fc", width, 4 * width),
                            weights.linear(block + "mlp.c_proj", 4 * width, width)});
    block_until_ready(model.blocks.back());
  }
  weights.require_all_taken();
  return model;
}

}  // namespace

Gpt2 load_gpt2(const fs::path& folder) {
  const Gpt2Files files = find_gpt2_files(folder_source(folder));
  return {read_tokenizer(files.tokenizer, files.sizes.tokens),
          read_model({folder, files.weights}, files.sizes)};
}

fs::path fetch_gpt2(const std::string& name, const HubOptions& options) {
  return fetch_model(name, find_gpt2_files, options);
}

}  // namespace systole::models
