// The small GPT-2 of tests/data, in each of the forms that a repository may have.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {

/// Contents by name.
using ModelFiles = std::map<std::string, std::string>;

inline ModelFiles tiny_gpt2() {
  ModelFiles files;
  for (const std::string name : {"config.json", "model.safetensors", "tokenizer.json"})
    files[name] = read_file(SYSTOLE_GOLDENS "/tiny-gpt2/" + name);
  return files;
}

/// With vocab.json and merges.txt in place of tokenizer.json, as Windows would save them.
inline ModelFiles with_older_tokenizer(ModelFiles files) {
  const nlohmann::json model = nlohmann::json::parse(files.at("tokenizer.json"))["model"];
  files.erase("tokenizer.json");
  std::string merges = "\xef\xbb\xbf#version: 0.2\r\n";
  for (const nlohmann::json& pair : model["merges"])
    merges += pair[0].get<std::string>() + ' ' + pair[1].get<std::string>() + "\r\n";
  files["merges.txt"] = merges;
  files["vocab.json"] = model["vocab"].dump();
  return files;
}

inline ModelFiles with_shards(ModelFiles files) {
  const TemporaryFolder folder;
  std::map<std::string, std::map<std::string, Array>> shards;
  nlohmann::json index;
  for (const auto& [name, tensor] :
       io::load_safetensors(folder.write("all", files.at("model.safetensors")))) {
    const std::string shard = name < "transformer.h.1" ? "model-00001-of-00002.safetensors"
                                                       : "model-00002-of-00002.safetensors";
    shards[shard][name] = tensor;
    index["weight_map"][name] = shard;
  }
  files.erase("model.safetensors");
  files["model.safetensors.index.json"] = index.dump();
  for (const auto& [name, tensors] : shards) {
    io::save_safetensors(folder.path() / name, tensors);
    files[name] = read_file(folder.path() / name);
  }
  return files;
}

/// With the tokens of added-tokens.json, and a row of the embedding for each.
inline ModelFiles with_added_tokens(ModelFiles files) {
  using nlohmann::json;
  json tokenizer = json::parse(files.at("tokenizer.json")),
       config = json::parse(files.at("config.json"));
  tokenizer["added_tokens"] =
      json::parse(read_file(SYSTOLE_GOLDENS "/added-tokens.json"))["added_tokens"];
  config["vocab_size"] = 329;
  files["tokenizer.json"] = tokenizer.dump();
  files["config.json"] = config.dump();
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("all", files.at("model.safetensors"));
  auto tensors = io::load_safetensors(path);
  tensors["transformer.wte.weight"] = concat({tensors["transformer.wte.weight"], zeros({9, 16})});
  io::save_safetensors(path, tensors);
  files["model.safetensors"] = read_file(path);
  return files;
}

inline std::filesystem::path write_model(const TemporaryFolder& parent,
                                         const std::filesystem::path& name,
                                         const ModelFiles& files) {
  remove_all(parent.path() / name);
  create_directories(parent.path() / name);
  for (const auto& [file, content] : files) parent.write(name / file, content);
  return parent.path() / name;
}

}  // namespace systole::testing
