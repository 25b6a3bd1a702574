// As in `tokenizers`, added tokens are cut out of a text, and the rest is normalised, cut into
// words and merged. What tokenizer.json does not hold is under its key "systole": see files.cpp.
#include "systole/models/tokenizer.hpp"

#include <utf8.h>
#include <utf8proc.h>

#include "models/files.hpp"
#include "models/tokenizer/added_tokens.hpp"
#include "models/tokenizer/byte_pairs.hpp"
#include "models/tokenizer/chat.hpp"
#include "models/tokenizer/words.hpp"

namespace systole::models {
namespace {

/// `utf8proc_map` would put combining marks in order by swapping neighbours, which takes minutes
/// for a megabyte of them.
std::string in_nfc(std::string_view text) {
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  std::vector<utf8proc_int32_t> points;
  for (const char32_t character : utf8::utf8to32(text)) {
    std::array<utf8proc_int32_t, 8> parts{};
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        static_cast<utf8proc_int32_t>(character), parts.data(), parts.size(), kOptions, nullptr);
    points.insert(points.end(), parts.begin(), parts.begin() + count);
  }
  const auto class_of = [](utf8proc_int32_t point) {
    return utf8proc_get_property(point)->combining_class;
  };
  for (auto run = points.begin(); run != points.end();) {
    const auto end = std::ranges::find(run + 1, points.end(), 0, class_of);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, class_of);
    run = end;
  }
  points.resize(utf8proc_normalize_utf32(points.data(), std::ssize(points), kOptions));
  std::string composed;
  utf8::utf32to8(points.begin(), points.end(), std::back_inserter(composed));
  return composed;
}

/// Whether the text is composed, as NFC.
bool read_normalizer(SettingsReader normalizer) {
  bool composes = false;
  for (SettingsReader& step : steps_of(std::move(normalizer), "normalizers")) {
    step.allow("type", {"NFC"});
    composes = composes || step["type"] == "NFC";
  }
  return composes;
}

/// The tokens that go before a text, and those that go after it.
std::pair<Tokens, Tokens> read_surroundings(SettingsReader post_processor) {
  Tokens before, after;
  for (SettingsReader& step : steps_of(std::move(post_processor), "processors")) {
    step.allow("type", {"ByteLevel", "TemplateProcessing"});
    auto place = before.begin();
    bool is_after = false;
    for (const nlohmann::json& piece : step["single"]) {
      is_after = is_after || piece.contains("Sequence");
      if (piece.contains("Sequence")) continue;
      const std::string name = piece.at("SpecialToken").at("id");
      for (const std::int32_t id : step["special_tokens"].at(name).at("ids").get<Tokens>())
        is_after ? after.push_back(id) : void(place = before.insert(place, id) + 1);
    }
  }
  return {before, after};
}

const nlohmann::json& checked_model(SettingsReader& all) {
  SettingsReader model = all.inner("model");
  model.allow("type", {"BPE"});
  model.allow("dropout", {0});
  model.allow("byte_fallback", {false});
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"})
    model.allow(key, {""});
  all.inner("decoder").allow("type", {"ByteLevel"});
  return all["model"];
}

}  // namespace

struct Tokenizer::Parts {
  Parts(std::string text, SettingsReader all)
      : json(std::move(text)),
        pairs(checked_model(all)),
        composes(read_normalizer(all.inner("normalizer"))),
        cutter(all.inner("pre_tokenizer")),
        surroundings(read_surroundings(all.inner("post_processor"))),
        bytes(pairs.bytes()) {
    for (const nlohmann::json& token : all["added_tokens"]) add(token.get<AddedToken>());
    SettingsReader more = all.inner("systole");
    model_tokens = more.size("model_tokens", kMostTokens);
    for (const nlohmann::json& token : more["end_tokens"]) end_tokens.push_back(token);
    if (const nlohmann::json& source = more["chat_template"]; !source.is_null())
      chat.emplace(source.get<std::string>(),
                   more["names"].get<std::map<std::string, std::string>>());
  }

  void add(AddedToken token) {
    if (token.id < 0 || token.id >= kMostTokens)
      throw Error(fmt::format("{:?} is token {}", token.content, token.id));
    if (token.id >= std::ssize(bytes)) bytes.resize(token.id + 1);
    if (bytes[token.id].empty()) bytes[token.id] = token.content;
    added[token.content] = token.id;
    // Whether a special one is permitted depends on its place in the text as it was given.
    const bool is_late = token.normalized && composes && !token.special;
    if (is_late) token.content = in_nfc(token.content);
    finders.at(is_late ? 2 : token.normalized ? 1 : 0).add(token);
  }

  void encode(std::string_view text, const TokenFinder::Permit& permit, Tokens& out) const {
    for (const Segment& segment : finders[1].split(finders[0].split({{text}}, permit), permit)) {
      if (!composes || segment.token != nullptr) {
        append(segment, out);
        continue;
      }
      const std::string composed = in_nfc(segment.text);
      for (const Segment& part : finders[2].split({{composed}}, permit)) append(part, out);
    }
  }

  void append(const Segment& segment, Tokens& out) const {
    if (segment.token == nullptr)
      return cutter.for_each_word(segment.text,
                                  [&](std::string_view word) { pairs.encode(word, out); });
    if (segment.token->id >= model_tokens) {
      throw Error(fmt::format(
          "the text holds {:?}, which is token {}, and the model has only {}; remove it",
          segment.text, segment.token->id, model_tokens));
    }
    out.push_back(segment.token->id);
  }

  std::string json;
  BytePairs pairs;
  bool composes;
  WordCutter cutter;
  std::pair<Tokens, Tokens> surroundings;
  std::vector<std::string> bytes;
  std::map<std::string, std::int32_t, std::less<>> added;
  /// In the order of their use. The last is for text that has been composed.
  std::array<TokenFinder, 3> finders;
  std::int64_t model_tokens = 0;
  Tokens end_tokens;
  std::optional<ChatTemplate> chat;
};

Tokenizer Tokenizer::from_json(std::string json) try {
  const nlohmann::json all = parse_json(json, "it");
  return Tokenizer(std::make_shared<const Parts>(std::move(json), SettingsReader(all, "it")));
} catch (const nlohmann::json::exception& error) {
  throw Error("the tokenizer is damaged: " + cause_of(error));
} catch (const Error& error) {
  throw Error(fmt::format("the tokenizer cannot be used: {}", error.what()));
}

const std::string& Tokenizer::to_json() const { return parts_->json; }
std::int64_t Tokenizer::size() const { return std::ssize(parts_->bytes); }
const Tokens& Tokenizer::end_tokens() const { return parts_->end_tokens; }
bool Tokenizer::has_chat_template() const { return parts_->chat.has_value(); }

Tokens Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  require_utf8(text, "the text");
  const auto& [before, after] = parts_->surroundings;
  Tokens tokens = options.add_special_tokens ? before : Tokens();
  parts_->encode(text, [&](std::string_view) { return !options.split_special_tokens; }, tokens);
  if (options.add_special_tokens) tokens.insert(tokens.end(), after.begin(), after.end());
  return tokens;
}

Tokens Tokenizer::encode_chat(const std::vector<Message>& messages,
                              const ChatOptions& options) const {
  const std::optional<ChatTemplate>& chat = parts_->chat;
  if (!chat) throw Error("the model has no chat template, so it can only continue a text");
  const ChatTemplate::Prompt prompt = chat->render(messages, options);
  const auto is_templates_own = [&](std::string_view part) {
    const auto first = prompt.is_given.begin() + (part.data() - prompt.text.data());
    return std::count(first, first + std::ssize(part), true) == 0;
  };
  Tokens tokens;
  parts_->encode(prompt.text, is_templates_own, tokens);
  return tokens;
}

std::string_view Tokenizer::bytes_of(std::int32_t token) const {
  if (token < 0) throw Error(fmt::format("Tokenizer: {} is not a token", token));
  return token < size() ? parts_->bytes[token] : std::string_view();
}

std::optional<std::int32_t> Tokenizer::find(std::string_view text) const {
  const auto found = parts_->added.find(text);
  return found != parts_->added.end() ? found->second : parts_->pairs.find(std::string(text));
}

std::string Tokenizer::decode(std::span<const std::int32_t> tokens) const {
  std::string bytes;
  for (const std::int32_t token : tokens) bytes += bytes_of(token);
  // The space ends a cut-off last character, on which the library would throw.
  std::string text = utf8::replace_invalid(bytes + ' ');
  text.pop_back();
  return text;
}

}  // namespace systole::models
