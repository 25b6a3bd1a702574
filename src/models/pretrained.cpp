#include "models/pretrained.hpp"

#include <set>

#include "systole/systole.hpp"

namespace systole::models {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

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

/// Reads each tensor of the files once, when it is asked for.
class TensorFiles {
 public:
  TensorFiles(fs::path folder, const FoundModel& files) : folder_(std::move(folder)) {
    for (const fs::path& path : files.weights) {
      const io::SafetensorsFile file(path);
      for (const std::string& name : file.names()) left_.emplace(name, file);
    }
    if (left_.contains("transformer.wte.weight")) prefix_ = "transformer.";
  }

  Array take(const std::string& given, const Shape& shape) {
    const std::string name = given.starts_with("lm_head.") ? given : prefix_ + given;
    const auto found = left_.extract(name);
    if (!found) throw Error(fmt::format("{} has no tensor {:?}", quote(folder_), name));
    Array x = found.mapped().load(Array(), name);
    if (x.shape() != shape || !isdtype(x.dtype(), "real floating")) {
      throw Error(fmt::format("{} has {:?} as {}, but config.json makes it {}", quote(folder_),
                              name, to_string(ArrayType{x.dtype(), x.shape()}),
                              to_string(ArrayType{f32, shape})));
    }
    return x;
  }

  /// Whether they hold a read-out that is not a copy of the embedding.
  bool have_own_readout(bool is_gpt2) const {
    const std::string head = "lm_head.weight";
    const std::string table = prefix_ + (is_gpt2 ? "wte.weight" : "model.embed_tokens.weight");
    if (!left_.contains(head) || !left_.contains(table)) return false;
    const Array a = left_.at(head).load(Array(), head), b = left_.at(table).load(Array(), table);
    return a.shape() != b.shape() || any(a != b).item<bool>();
  }

  /// Some files also hold the causal mask, the rotary frequencies, and a copy of the embedding.
  void require_all_taken() const {
    for (const auto& [name, file] : left_) {
      if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
          name.ends_with(".rotary_emb.inv_freq") || name == "lm_head.weight")
        continue;
      throw Error(
          fmt::format("{} has a tensor {:?}, for which the model of config.json has no place",
                      quote(folder_), name));
    }
  }

 private:
  fs::path folder_;
  std::map<std::string, io::SafetensorsFile> left_;
  std::string prefix_;
};

}  // namespace

FoundModel find_model_files(const FileSource& source) {
  const auto path = source.find("config.json");
  if (!path) throw Error(source.name + " has no config.json");
  FoundModel files = read_json(*path, [&](json config) {
    const Architecture architecture = read_architecture(config, "config.json of " + source.name);
    for (const char* key : {"_name_or_path", "name_or_path"}) config.erase(key);
    return FoundModel{architecture, config.dump(), {}, {}};
  });
  files.tokenizer = find_tokenizer_files(source);
  files.weights = find_weights(source);
  return files;
}

Pretrained load(const fs::path& source, const HubOptions& hub) {
  const fs::path folder = find_model(source, Part::model, find_model_files, hub);
  FoundModel files = find_model_files(folder_source(folder));
  Tokenizer tokenizer = read_tokenizer(files.tokenizer, files.architecture.tokens);
  TensorFiles tensors(folder, files);
  // As in `transformers`, the tensors count for more than the config.
  if (files.architecture.is_tied && tensors.have_own_readout(files.architecture.is_gpt2)) {
    files.architecture.is_tied = false;
    json config = json::parse(files.config);
    config["tie_word_embeddings"] = false;
    files.config = config.dump();
  }
  // Each block is transposed at once, so the files' own tensors are never all in memory.
  Transformer model = assemble(files.architecture, std::bind_front(&TensorFiles::take, &tensors),
                               block_until_ready<Transformer::Block>);
  tensors.require_all_taken();
  block_until_ready(model);
  return {std::move(model), std::move(tokenizer), files.config};
}

Tokenizer load_tokenizer(const fs::path& source, const HubOptions& hub) {
  if (std::error_code ignored; is_regular_file(source, ignored))
    return read_tokenizer({{"tokenizer.json", source}}, std::nullopt);
  const fs::path folder = find_model(source, Part::tokenizer, find_tokenizer_files, hub);
  return read_tokenizer(find_tokenizer_files(folder_source(folder)), std::nullopt);
}

}  // namespace systole::models
