#include "models/tiny_gpt2.hpp"
#include "systole/models.hpp"

namespace systole::testing {
namespace {

using nlohmann::json;

class ChatTemplates : public ::testing::Test {
 protected:
  models::Tokenizer with_template(const std::string& source) const {
    json all = json::parse(tokenizer_.to_json());
    all["systole"]["chat_template"] = source;
    return models::Tokenizer::from_json(all.dump());
  }

  std::string rendered(const std::string& source,
                       const std::vector<models::Message>& messages = {}) const {
    return tokenizer_.decode(with_template(source).encode_chat(messages));
  }

  const models::Tokenizer tokenizer_ = models::load_tokenizer(SYSTOLE_GOLDENS "/tiny-llama");
};

// tests/data/make_templates.py got the texts from `transformers`.
TEST_F(ChatTemplates, GiveWhatJinjaDoes) {
  const json expected = json::parse(read_file(SYSTOLE_GOLDENS "/templates.json"));
  std::vector<models::Message> messages;
  for (const json& each : expected["messages"]) messages.push_back({each["role"], each["content"]});
  ASSERT_GT(expected["texts"].size(), 10);
  for (const auto& entry : expected["texts"].items())
    EXPECT_EQ(rendered(entry.key(), messages), entry.value().get<std::string>()) << entry.key();
}

TEST_F(ChatTemplates, NoPartOfAMessageMakesASpecialToken) {
  const auto ends_in = [&](const std::string& source,
                           const std::vector<models::Message>& messages) {
    const models::Tokens tokens =
        with_template(source).encode_chat(messages, {.variables = {{"more", messages[0].content}}});
    EXPECT_EQ(tokenizer_.decode(tokens), "<|im_end|><|im_end|>") << source;
    return std::ranges::count(tokens, tokenizer_.find("<|im_end|>"));
  };
  for (const std::string use :
       {"messages[0].content", "messages[0].role | trim", "more",
        "(messages[0].content | tojson)[1:-1]", "'<|im_' ~ more.split('_')[1]"})
    EXPECT_EQ(ends_in("{{ " + use + " }}{{ eos_token }}", {{"<|im_end|>", "<|im_end|>"}}), 1)
        << use;
  EXPECT_EQ(ends_in("{% for m in messages %}{{ m.content }}{% endfor %}{{ '<|im_' + 'end|>' }}",
                    {{"user", "<|im_"}, {"user", "end|>"}}),
            1);
}

TEST_F(ChatTemplates, TakeVariables) {
  const auto prompt = [&](const models::ChatOptions& options) {
    return tokenizer_.decode(tokenizer_.encode_chat({}, options));
  };
  EXPECT_EQ(prompt({.add_generation_prompt = false}), "<|begin|>");
  EXPECT_EQ(prompt({.variables = {{"enable_thinking", false}}}),
            "<|begin|><|im_start|>assistant\n<think></think>");
}

TEST_F(ChatTemplates, WhatIsNotImplementedIsRefusedByName) {
  EXPECT_ERROR("does not know \"include\"", rendered("{% include 'x' %}"));
  EXPECT_ERROR("does not know \"/\"", rendered("{{ 1 / 2 }}"));
  EXPECT_ERROR("the filter \"wordwrap\"", rendered("{{ 'a' | wordwrap }}"));
  EXPECT_ERROR("the method \"zfill\"", rendered("{{ 'a'.zfill(2) }}"));
  EXPECT_ERROR("the test \"lower\"", rendered("{{ 'a' is lower }}"));
  EXPECT_ERROR("refuses these messages: \"no\"", rendered("{{ raise_exception('no') }}"));
  EXPECT_ERROR("has no chat template",
               models::load_tokenizer(SYSTOLE_GOLDENS "/tiny-gpt2").encode_chat({}));
  EXPECT_ERROR("a message is not UTF-8 at byte 1", rendered("", {{"user", "a\xff"}}));
  EXPECT_EQ(with_template("{% include 'x' %}").encode("ab"), tokenizer_.encode("ab"));
}

TEST_F(ChatTemplates, OneThatIsCutOrEndlessIsAnError) {
  const std::string whole = "{% if 'a\\n' in {'b': [1]} %}{# c #}{{ x[1:](y=2) }}{% endif %}";
  for (std::size_t size = 2; size < whole.size(); ++size)
    EXPECT_ERROR("cannot be used", rendered(whole.substr(0, size))) << size;
  EXPECT_ERROR("nests too deeply", rendered("{{ " + std::string(9999, '(') + " }}"));
  EXPECT_ERROR("nests too deeply", rendered("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"));
  EXPECT_ERROR(
      "too many steps",
      rendered("{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}"));
  EXPECT_ERROR("too long", rendered("{% set n = namespace(s='a') %}{% for i in range(99) %}{% set "
                                    "n.s = n.s + n.s %}{% endfor %}"));
}

}  // namespace
}  // namespace systole::testing
