// Against what tests/data/make_llamas.py got from `transformers` and `peft`.
#include "models/tiny_gpt2.hpp"
#include "systole/models.hpp"

namespace systole::testing {
namespace {

using models::Tokens;
using nlohmann::json;

models::Pretrained tiny(const std::string& kind) {
  return models::load(SYSTOLE_GOLDENS "/tiny-" + kind);
}

/// The values of `name` have the logits of one token in `every`.
void expect_as_in_transformers(const std::string& name, const models::Pretrained& loaded,
                               int every) {
  const json expected = json::parse(read_file(SYSTOLE_GOLDENS "/" + name + ".json"));
  const models::Tokenizer tokenizer = models::Tokenizer::from_json(loaded.tokenizer.to_json());
  for (const auto& entry : expected["tokens"].items()) {
    EXPECT_EQ(tokenizer.encode(entry.key()), entry.value().get<Tokens>()) << entry.key();
    if (entry.key().find("<|im_end|>") == std::string::npos) continue;
    EXPECT_EQ(tokenizer.encode(entry.key(), {false, true}), expected["as_text"].get<Tokens>());
  }
  for (const json& chat : expected["chats"]) {
    std::vector<models::Message> messages;
    for (const json& each : chat["messages"]) messages.push_back({each["role"], each["content"]});
    EXPECT_EQ(tokenizer.encode_chat(messages), chat["tokens"].get<Tokens>());
  }

  const auto values = goldens(name).load();
  const auto logits = jit([&](const models::Transformer& model) {
    return model(values.at("tokens")[newaxis])[{0, slice(), slice({}, {}, every)}];
  });
  const models::Transformer wide = models::convert(loaded.model, f32);
  EXPECT_TRUE(agree(logits(wide), values.at("logits"), 2e-5));
  // Each product rounds to 8 bits, and the errors add up over the blocks.
  for (const models::Transformer& model : {loaded.model, models::convert(loaded.model, i8)}) {
    const Array error =
        linalg::norm(logits(model) - values.at("logits")) / linalg::norm(values.at("logits"));
    EXPECT_LT(error.item<double>(), 0.05);
  }

  Tokens reply = expected["reply"];
  if (std::ranges::count(tokenizer.end_tokens(), reply.back()) > 0) reply.pop_back();
  EXPECT_EQ(
      models::Generator(wide, {.context = 512, .chunks = {16}})
          .generate(
              {expected["chats"][0]["tokens"], 20, {.temperature = 0}, tokenizer.end_tokens()}),
      reply);
}

TEST(Llama, EachArchitectureGivesWhatTransformersDoes) {
  for (const std::string kind : {"llama", "qwen2", "qwen3"}) {
    SCOPED_TRACE(kind);
    const models::Pretrained loaded = tiny(kind);
    EXPECT_EQ(loaded.model.blocks[1].up.weight.dtype(), kind == "qwen2" ? f16 : bf16);
    EXPECT_EQ(loaded.tokenizer.end_tokens(), (Tokens{382, 399}));
    expect_as_in_transformers("tiny-" + kind, loaded, 7);
  }
}

TEST(Llama, TheRealSmolLm2GivesWhatTransformersDoes) {
  const char* model = std::getenv("SYSTOLE_TEST_SMOLLM2");
  if (model == nullptr || *model == 0)
    GTEST_SKIP() << "SYSTOLE_TEST_SMOLLM2 names no folder or model";
  expect_as_in_transformers("smollm2", models::load(model), 251);
}

TEST(Llama, AReadoutOfItsOwnCountsThoughTheConfigTiesIt) {
  const TemporaryFolder folder;
  std::filesystem::copy(SYSTOLE_GOLDENS "/tiny-llama", folder.path());
  const models::Pretrained untied = tiny("llama");
  json config = json::parse(untied.config);
  config["tie_word_embeddings"] = true;
  folder.write("config.json", config.dump());
  const models::Pretrained loaded = models::load(folder.path());
  EXPECT_TRUE(agree(loaded.model, untied.model));
  EXPECT_TRUE(models::Transformer::zeros(loaded.config).readout);
  auto tensors = io::load_safetensors(folder.path() / "model.safetensors");
  tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"];
  io::save_safetensors(folder.path() / "model.safetensors", tensors);
  EXPECT_FALSE(models::load(folder.path()).model.readout);
}

// Marks below a letter come before those above it, and the first of those joins the letter.
TEST(Llama, QwensTokenizerOrdersAnyNumberOfCombiningMarks) {
  const models::Tokenizer tokenizer = models::load_tokenizer(SYSTOLE_GOLDENS "/tiny-qwen2");
  std::string above, below;
  for (int i = 0; i < 200'000; ++i) above += "\u0301", below += "\u0316";
  EXPECT_TRUE(tokenizer.decode(tokenizer.encode('a' + above + below)) ==
              "á" + below + above.substr(2));
}

TEST(Llama, TheConfigOfOlderVersionsMeansTheSame) {
  json config = json::parse(tiny("llama").config);
  config["rope_scaling"] = config["rope_parameters"];
  config["rope_theta"] = config["rope_scaling"]["rope_theta"];
  config["rope_scaling"].erase("rope_theta");
  config.erase("rope_parameters");
  const auto model = models::Transformer::zeros(config.dump());
  const nn::Rotary rotary = model.blocks[0].attention.rotary.value_or(nn::Rotary());
  EXPECT_EQ(rotary.base, 500);
  EXPECT_EQ(rotary.scaling ? rotary.scaling->original_length : 0, 64);
}

TEST(Llama, ASettingThatIsNotImplementedIsRefusedByName) {
  const json config = json::parse(tiny("qwen3").config);
  const auto with = [&](const char* change) {
    json own = config;
    own.merge_patch(json::parse(change));
    models::Transformer::zeros(own.dump());
  };
  EXPECT_ERROR("has model_type = \"gemma\"", with(R"({"model_type": "gemma"})"));
  EXPECT_ERROR("has hidden_act = \"gelu\"", with(R"({"hidden_act": "gelu"})"));
  EXPECT_ERROR("has rope_parameters.rope_type = \"yarn\"",
               with(R"({"rope_parameters": {"rope_type": "yarn"}})"));
  EXPECT_ERROR("has rope_scaling.type = \"linear\"",
               with(R"({"rope_parameters": null, "rope_scaling": {"type": "linear"}})"));
  EXPECT_ERROR("has use_sliding_window = true", with(R"({"use_sliding_window": true})"));
  EXPECT_ERROR("has layer_types", with(R"({"layer_types": ["sliding_attention"]})"));
  EXPECT_ERROR("has partial_rotary_factor = 0.5", with(R"({"partial_rotary_factor": 0.5})"));
  EXPECT_ERROR("has quantization_config", with(R"({"quantization_config": {"bits": 4}})"));
  EXPECT_ERROR("has logit_scale = 2", with(R"({"logit_scale": 2})"));
  EXPECT_ERROR("has num_key_value_heads = 3", with(R"({"num_key_value_heads": 3})"));
  EXPECT_ERROR("has no hidden_size", with(R"({"hidden_size": null})"));
  EXPECT_NO_THROW(
      with(R"({"sliding_window": 4096, "unsloth_fixed": true, "output_scores": false})"));
}

TEST(Llama, RowsOfDifferentLengthsShareACache) {
  const models::Transformer model = models::convert(tiny("qwen3").model, f32);
  const Array tokens = random::randint(random::key(0), {3, 13}, 0, 400), all = model(tokens);
  const auto read = jit([&](const models::Transformer::Cache& cache, const Array& more,
                            const Array& counts) { return model.read(cache, more, counts); });
  const Array counts = array({12, 1, 9}), rows = arange(3);
  const auto [cache, first] =
      read(model.empty_cache(3, 13), slice_in_dim(tokens, 0, 12, 1), counts);
  EXPECT_TRUE(agree(first, all[{rows, counts - 1}], 2e-5));
  const Array next = expand_dims(tokens[{rows, counts}], 1);
  const auto [full, second] = read(cache, next, array({1, 1, 1}));
  EXPECT_TRUE(agree(second, all[{rows, counts}], 2e-5));
  EXPECT_ERROR("the cache is full at 13 positions", read(full, next, array({1, 1, 1})));
  EXPECT_TRUE(is(read(full, next, array({0, 1, 1})).first.lengths, "i32[3]", {13, 3, 11}));
}

TEST(Llama, Gpt2RefusesMoreTokensThanItHasPositions) {
  const models::Transformer model = tiny("gpt2").model;
  EXPECT_ERROR("positions for only 64", model(zeros({1, 65}, i32)));
  EXPECT_ERROR("positions for only 64", model.read(model.empty_cache(1, 99), zeros({1, 65}, i32)));
}

class Peft : public ::testing::Test {
 protected:
  /// Its adapters' gradients get `peft`'s names by being saved as adapters.
  void expect_as_in_peft(const std::string& kind) const {
    const std::string folder = SYSTOLE_GOLDENS "/tiny-" + kind + "-lora";
    auto expected = io::load_safetensors(folder + "/expected.safetensors");
    const Array tokens = expected.extract("tokens").mapped();
    const Array labels = slice_in_dim(expected.extract("labels").mapped(), 1, 9, 1);
    const Array wanted = expected.extract("loss").mapped();
    const models::Transformer model = models::convert(tiny(kind).model, f32);
    const auto loss = jit(value_and_grad([&](const nn::Adapters& adapters) {
      const Array logits = nn::with_adapters(model, adapters)(slice_in_dim(tokens, 0, -1, 1));
      return sum(nn::cross_entropy(logits, labels, -100)) / sum(labels != -100);
    }));
    const nn::Adapters adapters = models::load_adapters(folder, model);
    const auto [value, gradients] = loss(adapters);
    EXPECT_TRUE(agree(value, wanted, kRounding));

    models::save_adapters(folder_.path(), model, adapters, "maker/tiny");
    EXPECT_TRUE(agree(loss(models::load_adapters(folder_.path(), model)).first, wanted, kRounding));
    if (kind == "gpt2") return;
    EXPECT_TRUE(agree(saved(), io::load_safetensors(folder + "/adapter_model.safetensors")));
    models::save_adapters(folder_.path(), model, gradients);
    EXPECT_TRUE(agree(saved(), expected, 1e-4));
  }

  std::map<std::string, Array> saved() const {
    return io::load_safetensors(folder_.path() / "adapter_model.safetensors");
  }

  TemporaryFolder folder_;
};

TEST_F(Peft, ItsAdaptersGiveItsLossAndItsGradients) {
  expect_as_in_peft("llama");
  expect_as_in_peft("gpt2");
}

TEST_F(Peft, AnotherKindOfAdapterOrAnotherModelsIsRefused) {
  const std::string folder = SYSTOLE_GOLDENS "/tiny-llama-lora";
  EXPECT_ERROR("for which the model has no place",
               models::load_adapters(folder, tiny("gpt2").model));
  EXPECT_ERROR("[inputs,rank] and [rank,outputs]",
               models::load_adapters(folder, tiny("qwen2").model));
  folder_.write("adapter_model.safetensors", read_file(folder + "/adapter_model.safetensors"));
  for (const std::string setting : {R"("use_dora": true)", R"("init_lora_weights": "pissa")"}) {
    folder_.write("adapter_config.json", '{' + setting + '}');
    EXPECT_ERROR("has " + setting.substr(1, 8),
                 models::load_adapters(folder_.path(), tiny("llama").model));
  }
}

}  // namespace
}  // namespace systole::testing
