// Adapters in the files of `peft`. Its lora_A and lora_B are the transposes of `a` and `b`.
#include <cmath>
#include <fstream>

#include "models/hub/hub.hpp"
#include "models/settings_reader.hpp"
#include "models/tokenizer/pattern.hpp"
#include "systole/models/pretrained.hpp"
#include "systole/systole.hpp"

namespace systole::models {
namespace {

constexpr const char* kAdapterConfig = "adapter_config.json";
constexpr const char* kAdapterWeights = "adapter_model.safetensors";

/// A layer of `transformers`. GPT-2's c_attn is three of ours side by side.
struct PeftModule {
  std::string name;
  std::vector<std::string> paths;

  std::string tensor(char which) const {
    return fmt::format("base_model.model.{}.lora_{}.weight", name, which);
  }
};

std::vector<PeftModule> modules_of(const Transformer& model) {
  const std::vector<PeftModule> gpt2{
      {"attn.c_attn", {"attention.query", "attention.key", "attention.value"}},
      {"attn.c_proj", {"attention.output"}},
      {"mlp.c_fc", {"up"}},
      {"mlp.c_proj", {"down"}}};
  const std::vector<PeftModule> llama{{"self_attn.q_proj", {"attention.query"}},
                                      {"self_attn.k_proj", {"attention.key"}},
                                      {"self_attn.v_proj", {"attention.value"}},
                                      {"self_attn.o_proj", {"attention.output"}},
                                      {"mlp.gate_proj", {"gate"}},
                                      {"mlp.up_proj", {"up"}},
                                      {"mlp.down_proj", {"down"}}};
  std::vector<PeftModule> all;
  for (std::size_t i = 0; i < model.blocks.size(); ++i) {
    for (PeftModule each : model.positions ? gpt2 : llama) {
      each.name =
          fmt::format("{}.{}.{}", model.positions ? "transformer.h" : "model.layers", i, each.name);
      for (std::string& path : each.paths) path = fmt::format("blocks.{}.{}", i, path);
      all.push_back(each);
    }
  }
  if (model.readout) all.push_back({"lm_head", {"readout"}});
  return all;
}

/// One adapter for all the module's layers, whose rank is the sum of theirs.
std::optional<nn::Adapter> joined(const PeftModule& module, const nn::Adapters& adapters) {
  std::vector<Array> as, bs;
  double scale = 0;
  for (std::size_t i = 0; i < module.paths.size(); ++i) {
    if (!adapters.contains(module.paths[i])) continue;
    const nn::Adapter& own = adapters.at(module.paths[i]);
    if (scale == 0) scale = own.scale != 0 ? own.scale : 1;
    std::vector<Array> row(module.paths.size(), zeros_like(own.b));
    row[i] = own.scale == scale ? own.b : own.b * (own.scale / scale);
    as.push_back(own.a);
    bs.push_back(concat(row, 1));
  }
  if (as.empty()) return std::nullopt;
  return nn::Adapter{concat(as, 1), concat(bs, 0), scale};
}

/// As `peft` does, it names a kind of module by the end of its path if all of that kind are meant.
std::set<std::string> targets_of(const std::vector<PeftModule>& modules,
                                 const std::set<std::string>& adapted) {
  const auto kind_of = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
  std::set<std::string> partial, targets;
  for (const PeftModule& module : modules) {
    if (!adapted.contains(module.name)) partial.insert(kind_of(module.name));
  }
  for (const std::string& name : adapted)
    targets.insert(partial.contains(kind_of(name)) ? name : kind_of(name));
  return targets;
}

void write_whole(const std::filesystem::path& path, const std::string& text) {
  const std::filesystem::path partial = path.native() + ".partial";
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(partial);
  file << text;
  file.close();
  rename(partial, path);
}

std::pair<std::filesystem::path, std::filesystem::path> find_adapter_files(
    const FileSource& source) {
  const auto need = [&](const char* name) {
    const auto path = source.find(name);
    if (!path) throw Error(fmt::format("{} has no {}", source.name, name));
    return *path;
  };
  return {need(kAdapterConfig), need(kAdapterWeights)};
}

/// Gives a module's scale, from its name and its rank.
std::function<double(const std::string&, double)> read_scales(const nlohmann::json& json,
                                                              const std::string& subject) {
  SettingsReader config(json, subject);
  config.allow("peft_type", {"LORA"});
  config.allow("bias", {"none"});
  // The other ways also change the model's own weights.
  config.allow("init_lora_weights", {true, false, "gaussian", "eva", "orthogonal"});
  const double usual = config.positive("lora_alpha", 8);
  const bool is_stabilised = config.flag("use_rslora");
  std::vector<std::pair<std::string, double>> alphas;
  for (const auto& entry : config["alpha_pattern"].items())
    alphas.emplace_back(entry.key(), entry.value().get<double>());
  // The tensors show which modules have adapters, and their ranks.
  static const std::set<std::string> kHarmless{"auto_mapping",
                                               "base_model_name_or_path",
                                               "eva_config",
                                               "exclude_modules",
                                               "fan_in_fan_out",
                                               "inference_mode",
                                               "layers_pattern",
                                               "layers_to_transform",
                                               "lora_dropout",
                                               "megatron_core",
                                               "peft_version",
                                               "qalora_group_size",
                                               "r",
                                               "rank_pattern",
                                               "revision",
                                               "target_modules",
                                               "task_type"};
  config.refuse_others([](const std::string& key) { return kHarmless.contains(key); });
  return [=](const std::string& name, double rank) {
    const auto found = std::ranges::find_if(alphas, [&](const auto& each) {
      return Pattern(fmt::format(R"((.*\.)?({})$)", each.first)).end_of_match(name, 0) != name.npos;
    });
    return (found == alphas.end() ? usual : found->second) /
           (is_stabilised ? std::sqrt(rank) : rank);
  };
}

}  // namespace

void save_adapters(const std::filesystem::path& folder, const Transformer& model,
                   const nn::Adapters& adapters, const std::string& base) try {
  if (adapters.empty()) throw Error("save_adapters: there are none");
  nn::with_adapters(model, adapters);  // It throws unless they fit.
  nlohmann::json config{{"peft_type", "LORA"},
                        {"task_type", "CAUSAL_LM"},
                        {"bias", "none"},
                        {"inference_mode", true},
                        {"fan_in_fan_out", model.positions.has_value()}};
  if (!base.empty()) config["base_model_name_or_path"] = base;
  const std::vector<PeftModule> modules = modules_of(model);
  std::map<std::string, Array> tensors;
  std::set<std::string> adapted;
  for (const PeftModule& module : modules) {
    const std::optional<nn::Adapter> adapter = joined(module, adapters);
    if (!adapter) continue;
    adapted.insert(module.name);
    block_until_ready(std::pair(tensors[module.tensor('A')] = transpose(adapter->a),
                                tensors[module.tensor('B')] = transpose(adapter->b)));
    const std::int64_t rank = adapter->a.shape(1);
    const double alpha = adapter->scale * static_cast<double>(rank);
    if (*config.emplace("r", rank).first != rank) config["rank_pattern"][module.name] = rank;
    if (*config.emplace("lora_alpha", alpha).first != alpha)
      config["alpha_pattern"][module.name] = alpha;
  }
  config["target_modules"] = targets_of(modules, adapted);
  create_directories(folder);
  io::save_safetensors(folder / kAdapterWeights, tensors, {{"format", "pt"}});
  write_whole(folder / kAdapterConfig, config.dump(2) + '\n');
} catch (const std::system_error& error) {
  throw Error(
      fmt::format("cannot write adapters to {}: {}", quote(folder), error.code().message()));
}

nn::Adapters load_adapters(const std::filesystem::path& source, const Transformer& model,
                           const HubOptions& hub) {
  const auto [config, weights] = find_adapter_files(
      folder_source(find_model(source, Part::adapters, find_adapter_files, hub)));
  const auto scale_of = read_json(
      config, [&, &path = config](const auto& all) { return read_scales(all, quote(path)); });
  std::map<std::string, Array> left = io::load_safetensors(weights);
  nn::Adapters adapters;
  for (const PeftModule& module : modules_of(model)) {
    if (!left.contains(module.tensor('A')) || !left.contains(module.tensor('B'))) continue;
    const Array a = transpose(left.extract(module.tensor('A')).mapped());
    const std::vector<Array> bs =
        split(transpose(left.extract(module.tensor('B')).mapped()), std::ssize(module.paths), -1);
    const double scale = scale_of(module.name, static_cast<double>(a.shape(-1)));
    for (std::size_t i = 0; i < bs.size(); ++i)
      block_until_ready(adapters[module.paths[i]] = {a, bs[i], scale});
  }
  if (!left.empty()) {
    throw Error(fmt::format("{} has a tensor {:?}, for which the model has no place",
                            quote(weights), left.begin()->first));
  }
  nn::with_adapters(model, adapters);
  return adapters;
}

}  // namespace systole::models
