// The expected tokens are those that tests/data/make_added_tokens.py got from `tokenizers`.
#include "models/tiny_gpt2.hpp"
#include "systole/models.hpp"

namespace systole::testing {
namespace {

using nlohmann::json;

class Gpt2Tokenizer : public ::testing::Test {
 protected:
  models::Tokenizer load(const ModelFiles& files) const {
    return models::load(write_model(folder_, "model", files)).tokenizer;
  }

  void expect_tokens(const ModelFiles& files, const char* key = "tokens") const {
    const models::Tokenizer tokenizer = load(files);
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
  const models::Tokenizer tokenizer = load(files);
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
  const models::Tokenizer tokenizer = load(files);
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
  const auto with = [&](const char* change) {
    ModelFiles files = tiny_gpt2();
    json tokenizer = json::parse(files["tokenizer.json"]);
    tokenizer.merge_patch(json::parse(change));
    files["tokenizer.json"] = tokenizer.dump();
    load(files);
  };
  EXPECT_ERROR("normalizer.type = \"Lowercase\"", with(R"({"normalizer": {"type": "Lowercase"}})"));
  EXPECT_ERROR("pre_tokenizer.type = \"Metaspace\"",
               with(R"({"pre_tokenizer": {"type": "Metaspace"}})"));
  EXPECT_ERROR("no pre_tokenizer.type", with(R"({"pre_tokenizer": null})"));
  EXPECT_ERROR("pretokenizers.0.behavior = \"Removed\"",
               with(R"({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
                   {"type": "Split", "behavior": "Removed"}, {"type": "ByteLevel"}]}})"));
  EXPECT_ERROR("model.type = \"Unigram\"", with(R"({"model": {"type": "Unigram", "vocab": []}})"));
  EXPECT_ERROR("model.byte_fallback = true", with(R"({"model": {"byte_fallback": true}})"));
  EXPECT_ERROR("decoder.type = \"WordPiece\"", with(R"({"decoder": {"type": "WordPiece"}})"));
  EXPECT_ERROR("post_processor.type", with(R"({"post_processor": {"type": "BertProcessing"}})"));
}

}  // namespace
}  // namespace systole::testing
