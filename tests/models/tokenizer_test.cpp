// The expected tokens are those that tests/data/make_added_tokens.py got from `tokenizers`.
#include "models/gpt2.hpp"
#include "models/tiny_gpt2.hpp"

namespace systole::testing {
namespace {

using nlohmann::json;

class Gpt2Tokenizer : public ::testing::Test {
 protected:
  models::BytePairs load(const ModelFiles& files) const {
    return models::load_gpt2(write_model(folder_, "model", files)).tokenizer;
  }

  void expect_tokens(const ModelFiles& files, const char* key = "tokens") const {
    const models::BytePairs tokenizer = load(files);
    ASSERT_EQ(expected_[key].size(), 4);
    for (const auto& entry : expected_[key].items())
      EXPECT_EQ(tokenizer.encode(entry.key()), entry.value().get<std::vector<std::int32_t>>())
          << entry.key();
  }

  TemporaryFolder folder_;
  const json expected_ = json::parse(read_file(SYSTOLE_GOLDENS "/added-tokens.json"));
};

TEST_F(Gpt2Tokenizer, KeepsAddedTokensWhole) {
  ModelFiles files = with_added_tokens(tiny_gpt2());
  expect_tokens(files);
  const models::BytePairs tokenizer = load(files);
  const std::string text = "<|user|>Přemysl's river bank";
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);

  files["tokenizer_config.json"] = R"({"add_prefix_space": true, "pad_token": null})";
  expect_tokens(files, "tokens_with_prefix_space");
}

TEST_F(Gpt2Tokenizer, FindsAddedTokensInEachOlderFile) {
  ModelFiles files = with_older_tokenizer(with_added_tokens(tiny_gpt2()));
  json config;
  for (json token : expected_["added_tokens"]) {
    const std::string id = token["id"].dump();
    token.erase("id");
    config["added_tokens_decoder"][id] = token;
  }
  files["tokenizer_config.json"] = config.dump();
  expect_tokens(files);

  files.erase("tokenizer_config.json");
  json vocabulary = json::parse(files["vocab.json"]);
  vocabulary["<pad>"] = 320;
  files["vocab.json"] = vocabulary.dump();
  files["special_tokens_map.json"] = R"({"pad_token": "<pad>"})";
  files["added_tokens.json"] = R"({"<a b>": 321})";
  EXPECT_EQ(load(files).encode("<a b><pad><|endoftext|>"), (std::vector{321, 320, 0}));
}

TEST_F(Gpt2Tokenizer, ATokenThatTheModelLacksIsAnErrorOnlyInAText) {
  ModelFiles files = tiny_gpt2();
  files["added_tokens.json"] = R"({"[PAD]": 320})";
  const models::BytePairs tokenizer = load(files);
  EXPECT_EQ(tokenizer.encode("<|endoftext|>"), std::vector{0});
  EXPECT_ERROR("holds \"[PAD]\", which is token 320, and the model has only 320",
               tokenizer.encode("a[PAD]"));
}

TEST_F(Gpt2Tokenizer, RefusesMergesThatWereCutAnywhere) {
  ModelFiles files = with_older_tokenizer(tiny_gpt2());
  const std::string whole = files["merges.txt"];
  for (std::size_t size = 0; size + 2 < whole.size(); size += 7) {
    files["merges.txt"] = whole.substr(0, size);
    EXPECT_ERROR(folder_.path().native(), load(files)) << size;
  }
}

TEST_F(Gpt2Tokenizer, RefusesAnotherKindOfTokenizer) {
  for (const char* key : {"normalizer", "pre_tokenizer"}) {
    ModelFiles files = tiny_gpt2();
    json tokenizer = json::parse(files["tokenizer.json"]);
    tokenizer[key] = {{"type", "Lowercase"}};
    files["tokenizer.json"] = tokenizer.dump();
    EXPECT_ERROR("a normalizer or a pre_tokenizer that GPT-2's does not", load(files));
  }
}

}  // namespace
}  // namespace systole::testing
