#include "models/tokenizer_files.hpp"

#include <algorithm>
#include <sstream>
#include <unordered_set>

namespace systole::models {
namespace {

using nlohmann::json;

/// Builds a definition from one file after another. A later file's word on a token counts.
struct TokenizerReader {
  std::string prefix;
  BytePairs::Definition definition = {};
  /// Of the added tokens, by their content.
  std::map<std::string, std::size_t> places = {};

  void read_vocabulary(const json& vocabulary) {
    for (const auto& entry : vocabulary.items()) {
      const auto id = entry.value().get<std::int64_t>();
      if (id < 0 || id >= std::ssize(definition.tokens)) {
        throw Error(fmt::format("{}{:?} is token {}, and the model has {}", prefix, entry.key(), id,
                                definition.tokens.size()));
      }
      definition.tokens[id] = entry.key();
    }
  }

  void read_merges(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty() && !line.starts_with("#version")) definition.merges.push_back(line);
    }
  }

  void read_whole(const json& all) {
    const json& splitter = all.at("pre_tokenizer");
    if (!all.value("normalizer", json()).is_null() || splitter.is_null() ||
        splitter.at("type") != "ByteLevel" || !splitter.value("use_regex", true)) {
      throw Error(prefix + "it has a normalizer or a pre_tokenizer that GPT-2's does not");
    }
    definition.add_prefix_space = splitter.value("add_prefix_space", false);
    read_vocabulary(all.at("model").at("vocab"));
    for (const json& merge : all.at("model").at("merges")) {
      definition.merges.push_back(merge.is_string() ? merge.get<std::string>()
                                                    : merge.at(0).get<std::string>() + ' ' +
                                                          merge.at(1).get<std::string>());
    }
    for (const json& token : all.at("added_tokens")) add(token.get<AddedToken>());
  }

  void read_added(const json& ids) {
    for (const auto& entry : ids.items()) add({entry.value().get<std::int32_t>(), entry.key()});
  }

  void read_config(const json& config) {
    if (config.contains("add_prefix_space"))
      definition.add_prefix_space = config["add_prefix_space"] == true;
    const json by_id = config.value("added_tokens_decoder", json::object());
    for (const auto& entry : by_id.items()) {
      auto token = entry.value().get<AddedToken>();
      token.id = json::parse(entry.key()).get<std::int32_t>();
      add(token);
    }
    for (const auto& entry : config.items()) {
      if (entry.key().ends_with("_token")) add_special(entry.value());
      if (entry.key().ends_with("_special_tokens"))
        for (const json& token : entry.value()) add_special(token);
    }
  }

  void add(const AddedToken& token) {
    const auto [place, is_new] = places.emplace(token.content, definition.added.size());
    if (is_new) definition.added.emplace_back();
    definition.added[place->second] = token;
  }

  /// A token such as "<pad>" may be in the vocabulary, and be declared only by its role.
  void add_special(const json& value) {
    if (!value.is_string() && !value.is_object()) return;
    AddedToken token = value.is_string() ? AddedToken{.content = value, .normalized = false}
                                         : value.get<AddedToken>();
    const auto found = std::ranges::find(definition.tokens, token.content);
    if (places.contains(token.content) || found == definition.tokens.end()) return;
    token.id = static_cast<std::int32_t>(found - definition.tokens.begin());
    add(token);
  }

  /// A merges.txt that was cut short is still well formed, and would change every result. But the
  /// vocabulary, which is in the merges' order, then goes on with a token that the next would make.
  void require_all_merges() const {
    std::unordered_set<std::string> results;
    for (std::string merge : definition.merges) {
      std::erase(merge, ' ');
      results.insert(merge);
    }
    const std::vector<std::string>& tokens = definition.tokens;
    const auto next = std::find_if(tokens.rbegin(), tokens.rend(), [&](const std::string& token) {
                        return results.contains(token);
                      }).base();
    if (results.empty()) throw Error(prefix + "merges.txt holds no merges");
    if (next == tokens.end() || places.contains(*next)) return;
    const auto is_earlier = [&](const std::string& part) {
      return std::find(tokens.begin(), next, part) != next;
    };
    for (std::size_t cut = 1; cut < next->size(); ++cut) {
      if (is_earlier(next->substr(0, cut)) && is_earlier(next->substr(cut)))
        throw Error(
            fmt::format("{}merges.txt ends before the merge that makes {:?}", prefix, *next));
    }
  }
};

}  // namespace

TokenizerFiles find_tokenizer_files(const FileSource& source) {
  TokenizerFiles files;
  const auto take = [&](const char* name) {
    const auto path = source.find(name);
    if (path) files[name] = *path;
    return path.has_value();
  };
  if (!take("tokenizer.json") && !(take("vocab.json") && take("merges.txt")))
    throw Error(source.name + " has no tokenizer.json, nor vocab.json and merges.txt");
  for (const char* name : {"added_tokens.json", "tokenizer_config.json", "special_tokens_map.json"})
    take(name);
  return files;
}

BytePairs read_tokenizer(const TokenizerFiles& files, std::int64_t size) {
  TokenizerReader reader{fmt::format("the tokenizer in {} cannot be used: ",
                                     quote(files.begin()->second.parent_path()))};
  reader.definition.tokens.resize(size);
  const auto read = [&](const char* name, void (TokenizerReader::*use)(const json&)) {
    if (files.contains(name)) read_json(files.at(name), std::bind_front(use, &reader));
  };
  read("added_tokens.json", &TokenizerReader::read_added);
  read("vocab.json", &TokenizerReader::read_vocabulary);
  read("tokenizer.json", &TokenizerReader::read_whole);
  read("tokenizer_config.json", &TokenizerReader::read_config);
  read("special_tokens_map.json", &TokenizerReader::read_config);
  if (files.contains("merges.txt")) {
    reader.read_merges(io::read_text(files.at("merges.txt")));
    reader.require_all_merges();
  }
  return {std::move(reader.definition), reader.prefix};
}

}  // namespace systole::models
