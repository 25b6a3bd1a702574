#include "models/gpt2.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace systole::models {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string quote(const fs::path& path) { return fmt::format("{:?}", path.native()); }

/// `use` of the file's content. JSON's errors gain the file's name.
template <class Use>
auto read_json(const fs::path& path, const Use& use) try {
  return use(json::parse(io::read_text(path)));
} catch (const json::exception& error) {
  const std::string_view cause = error.what();
  throw Error(
      fmt::format("{} is damaged: {}", quote(path), cause.substr(cause.find(' ') + 1, 200)));
}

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

BytePairs read_tokenizer(const fs::path& folder, std::int64_t size) {
  const std::string prefix = fmt::format("the tokenizer in {} is damaged: ", quote(folder));
  // A model may have rows to spare, whose tokens are empty.
  std::vector<std::string> tokens(size), merges;
  const auto add_token = [&](const std::string& token, const json& number) {
    if (const auto place = number.get<std::int64_t>(); place >= 0 && place < size) {
      tokens[place] = token;
      return;
    }
    throw Error(fmt::format("{}{:?} is token {}, and the model has {}", prefix, token,
                            number.dump(), size));
  };
  const auto add_tokens = [&](const json& vocabulary) {
    for (const auto& entry : vocabulary.items()) add_token(entry.key(), entry.value());
  };
  if (std::error_code ignored; exists(folder / "merges.txt", ignored)) {
    read_json(folder / "vocab.json", add_tokens);
    std::istringstream lines(io::read_text(folder / "merges.txt"));
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty() && !line.starts_with("#version")) merges.push_back(line);
    }
  } else {
    read_json(folder / "tokenizer.json", [&](const json& all) {
      add_tokens(all.at("model").at("vocab"));
      for (const json& added : all.at("added_tokens"))
        add_token(added.at("content"), added.at("id"));
      for (const json& merge : all.at("model").at("merges")) {
        merges.push_back(merge.is_string() ? merge.get<std::string>()
                                           : merge.at(0).get<std::string>() + ' ' +
                                                 merge.at(1).get<std::string>());
      }
    });
  }
  return {std::move(tokens), std::move(merges), prefix};
}

/// Hands out each of a file's tensors once.
class Weights {
 public:
  explicit Weights(fs::path path) : path_(std::move(path)), left_(io::load_safetensors(path_)) {
    if (left_.contains("transformer.wte.weight")) prefix_ = "transformer.";
  }

  Array take(const std::string& name, const Shape& shape) {
    const auto found = left_.extract(prefix_ + name);
    if (!found) throw Error(fmt::format("{} has no tensor {:?}", quote(path_), prefix_ + name));
    const Array& x = found.mapped();
    if (x.shape() != shape || !isdtype(x.dtype(), "real floating")) {
      throw Error(fmt::format("{} has {:?} as {}, but config.json makes it {}", quote(path_),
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
                      quote(path_), name));
    }
  }

 private:
  fs::path path_;
  std::map<std::string, Array> left_;
  std::string prefix_;
};

Transformer read_model(const fs::path& path, const Sizes& sizes) {
  Weights weights(path);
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
  const Sizes sizes = read_config(folder / "config.json");
  return {read_tokenizer(folder, sizes.tokens), read_model(folder / "model.safetensors", sizes)};
}

}  // namespace systole::models
