// GPT-2 against the values that tests/data/make_models.py got from transformers.
#include "apps/lm_fixture.hpp"
#include "lm/checkpoint.hpp"
#include "lm/pretrained.hpp"
#include "models/mock_hub.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Gpt2 : public Lm {
 protected:
  /// The values of `name` have the logits of one token in `every`.
  static void expect_as_in_transformers(const std::string& name, const fs::path& folder,
                                        int every) {
    const json expected = json::parse(read_file(SYSTOLE_GOLDENS "/" + name + ".json"));
    const lm::Pretrained gpt2 = lm::read_pretrained(folder);
    for (const auto& entry : expected["tokens"].items()) {
      const std::vector<std::int32_t> tokens = entry.value();
      EXPECT_EQ(gpt2.tokenizer.encode(lm::from_utf8(entry.key()), ""), tokens) << entry.key();
      EXPECT_EQ(gpt2.tokenizer.pairs()->decode(tokens), entry.key());
    }
    const auto values = goldens(name).load();
    const auto error = [&](const lm::Transformer& model) {
      return max(abs(model(values.at("tokens")[newaxis])[{0, slice(), slice({}, {}, every)}] -
                     values.at("logits")));
    };
    EXPECT_LT(jit(error)(gpt2.model).item<double>(), 1e-3);
    const Outcome greedy = Process({"systole-lm", "sample", "--pretrained", folder, "--prompt",
                                    expected["prompt"], "--length", "30", "--temperature", "0"})
                               .finish();
    EXPECT_EQ(greedy.out, expected["greedy"].get<std::string>() + '\n') << greedy.err;
  }

  Outcome sample(const std::string& model, const ProcessOptions& options = {}) const {
    return Process({"systole-lm", "sample", "--pretrained", model, "--length", "9"}, options)
        .finish();
  }

  fs::path copy_as(const std::string& name) const {
    return write_model(folder_, name, with_older_tokenizer(tiny_gpt2()));
  }

  const fs::path tiny_ = SYSTOLE_GOLDENS "/tiny-gpt2";
};

TEST_F(Gpt2, ASmallOneGivesWhatTransformersDoes) {
  expect_as_in_transformers("tiny-gpt2", tiny_, 5);
  expect_as_in_transformers("tiny-gpt2", copy_as("older"), 5);
  expect_as_in_transformers("tiny-gpt2", write_model(folder_, "shards", with_shards(tiny_gpt2())),
                            5);
}

TEST_F(Gpt2, TheRealOneGivesWhatTransformersDoes) {
  const char* model = std::getenv("SYSTOLE_TEST_GPT2");
  if (model == nullptr || *model == 0) GTEST_SKIP() << "SYSTOLE_TEST_GPT2 names no folder or model";
  expect_as_in_transformers("gpt2", model, 251);
}

TEST_F(Gpt2, FineTuningLearnsAndItsCheckpointStandsAlone) {
  const auto loss = [&](const std::string& run) -> double {
    return json::parse(use("eval", run, {"--data", text_, "--json"}).out)["model_loss"];
  };
  const Words command{"systole-lm",      "train", "--pretrained", copy_as("base"),
                      "--data",          text_,   "--out",        at("run"),
                      "--learning-rate", "0.02",  "--steps",      "300"};
  const double before = loss("base");
  const Outcome trained = Process(command).finish();
  ASSERT_EQ(trained.status, 0) << trained.err;
  fs::remove_all(at("base"));
  EXPECT_GT(before, 5);
  EXPECT_LT(loss("run"), 0.6);
  EXPECT_EQ(resume("run").status, 0);
  EXPECT_TRUE(refused(train("other", {{"--pretrained", tiny_}}),
                      "--layers cannot change a pretrained model"));
}

// The texts and the loss are those of the programs that wrote the files.
TEST_F(Gpt2, EarlierCheckpointsOfTransformersStillOpen) {
  const auto continued = [&](const std::string& version, const std::string& prompt) {
    fs::copy(SYSTOLE_GOLDENS "/checkpoint-" + version, at(version));
    return use("sample", version, {"--prompt", prompt, "--length", "20", "--temperature", "0"}).out;
  };
  EXPECT_EQ(continued("2-gpt2", "the cat"), "the cat, on the rand the andriverand\n");
  EXPECT_EQ(continued("4-transformer", "the c"), "the cat sat on the cat sa\n");
  EXPECT_EQ(continued("4-gpt2", "the cat"), "the cat sat on the mat, and the rive\n");
  std::string text;
  for (int i = 0; i < 200; ++i) text += "the cat sat on the mat, and the river ran by the bank.\n";
  const Outcome scored =
      use("eval", "4-gpt2", {"--data", folder_.write("cat.txt", text), "--json"});
  EXPECT_NEAR(json::parse(scored.out)["model_loss"], 0.124981, 1e-5);
  EXPECT_EQ(lm::load(at("4-gpt2")).tokenizer.encode(U"<|endoftext|>", ""), std::vector{0});
}

TEST_F(Gpt2, ACheckpointKeepsTheAddedTokens) {
  const fs::path base = write_model(folder_, "base", with_added_tokens(tiny_gpt2()));
  ASSERT_EQ(Process({"systole-lm", "train", "--pretrained", base, "--data", text_, "--out",
                     at("run"), "--steps", "1"})
                .finish()
                .status,
            0);
  const lm::Tokenizer tokenizer = lm::load(at("run")).tokenizer;
  const json expected = json::parse(read_file(SYSTOLE_GOLDENS "/added-tokens.json"));
  for (const auto& entry : expected["tokens"].items()) {
    const std::vector<std::int32_t> tokens = entry.value();
    EXPECT_EQ(tokenizer.encode(lm::from_utf8(entry.key()), ""), tokens) << entry.key();
  }
}

TEST_F(Gpt2, ANameIsFetchedAsHuggingFacesVariablesSay) {
  MockHub hub(tiny_gpt2());
  write_model(folder_, "home", {{"token", "hf_stored\n"}});
  const auto with = [&](std::map<std::string, std::string> variables) {
    variables.insert({{"HF_ENDPOINT", hub.front.url() + '/'},
                      {"HF_HOME", at("home")},
                      {"SYSTOLE_CACHE_DIR", at("cache")},
                      {"no_proxy", "*"}});
    for (const char* name : {"HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_CACHE", "HF_HUB_OFFLINE",
                             "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN"})
      variables.emplace(name, "");
    return sample("maker/tiny", {variables});
  };
  const std::string expected = sample(tiny_).out;
  EXPECT_TRUE(refused(with({{"HF_HUB_OFFLINE", "1"}}), "HF_HUB_OFFLINE forbids"));
  EXPECT_TRUE(hub.front.take_requests().empty());
  EXPECT_EQ(with({}).out, expected);
  EXPECT_EQ(hub.front.take_requests().at(0).authorization, "Bearer hf_stored");
  EXPECT_EQ(with({{"HF_HUB_OFFLINE", "1"}}).out, expected);

  fs::remove_all(at("cache/hub"));
  EXPECT_EQ(with({{"HF_TOKEN", "hf_given"}}).out, expected);
  EXPECT_EQ(hub.front.take_requests().at(0).authorization, "Bearer hf_given");
}

TEST_F(Gpt2, AWrongTensorOrSettingIsNamed) {
  const fs::path model = copy_as("model");
  const std::string name = "transformer.h.1.mlp.c_fc.bias";
  const auto with = [&](const std::string& key, const std::optional<Array>& value) {
    auto tensors = io::load_safetensors(tiny_ / "model.safetensors");
    tensors.erase(key);
    if (value) tensors[key] = *value;
    io::save_safetensors(model / "model.safetensors", tensors);
    return sample(model);
  };
  EXPECT_TRUE(refused(with(name, std::nullopt), "has no tensor \"" + name));
  EXPECT_TRUE(
      refused(with(name, zeros({3})), name + "\" as f32[3], but config.json makes it f32[64]"));
  EXPECT_TRUE(refused(with("transformer.h.2.ln_1.bias", zeros({16})),
                      "has a tensor \"transformer.h.2.ln_1.bias"));
  folder_.write("model/merges.txt", with_older_tokenizer(tiny_gpt2()).at("merges.txt") + "a b c\n");
  EXPECT_TRUE(refused(sample(model), "the vocabulary lacks the token"));
  folder_.write("model/config.json", R"({"model_type": "mamba"})");
  EXPECT_TRUE(refused(sample(model), "has model_type = \"mamba\""));
  folder_.write("model/config.json", R"({"model_type": )");
  EXPECT_TRUE(refused(sample(model), "config.json\" is damaged"));
}

}  // namespace
}  // namespace systole::testing
