// All the files become one tokenizer.json. Its key "systole" holds the rest: `chat_template`, the
// `names` of special tokens for it, `end_tokens`, and `model_tokens`, how many the model has.
#include "models/tokenizer/files.hpp"

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "models/settings_reader.hpp"
#include "models/tokenizer/added_tokens.hpp"

namespace systole::models {
namespace {

using nlohmann::json;

/// A merges.txt that was cut short is still well formed, and would change every result. But the
/// vocabulary, which is in the merges' order, then goes on with a token that the next would make.
void require_all_merges(const json& model, const std::map<std::string, AddedToken>& added) {
  std::unordered_set<std::string> results;
  for (std::string merge : model.at("merges")) {
    std::erase(merge, ' ');
    results.insert(merge);
  }
  if (results.empty()) throw Error("merges.txt holds no merges");
  const json& vocabulary = model.at("vocab");
  std::map<std::int64_t, std::string, std::greater<>> from_last;
  for (const auto& entry : vocabulary.items()) from_last[entry.value()] = entry.key();
  const auto last = std::ranges::find_if(
      from_last, [&](const auto& entry) { return results.contains(entry.second); });
  if (last == from_last.begin() || added.contains(std::prev(last)->second)) return;
  const auto& [id, next] = *std::prev(last);
  for (std::size_t cut = 1; cut < next.size(); ++cut) {
    if (vocabulary.value(next.substr(0, cut), id) < id &&
        vocabulary.value(next.substr(cut), id) < id)
      throw Error(fmt::format("merges.txt ends before the merge that makes {:?}", next));
  }
}

/// Takes one file after another. A later file's word on a token counts.
struct TokenizerReader {
  json all = {{"pre_tokenizer", {{"type", "ByteLevel"}}}};
  json more = {{"names", json::object()}};
  std::map<std::string, AddedToken> added = {};
  std::set<std::int32_t> end_tokens = {};

  void read_vocabulary(const json& vocabulary) { all["model"]["vocab"] = vocabulary; }

  void read_merges(const std::string& text) {
    json& merges = all["model"]["merges"] = json::array();
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty() && !line.starts_with("#version")) merges.push_back(line);
    }
    require_all_merges(all["model"], added);
  }

  void read_whole(const json& whole) {
    all = whole;
    for (const json& token : all["added_tokens"]) add(token.get<AddedToken>());
    more.update(all.value("systole", json::object()));
    read_ends(more["end_tokens"]);
  }

  void read_added(const json& ids) {
    for (const auto& entry : ids.items()) add({entry.value().get<std::int32_t>(), entry.key()});
  }

  void read_config(const json& config) {
    json& cutter = all["pre_tokenizer"];
    if (config.contains("add_prefix_space") && cutter["type"] == "ByteLevel")
      cutter["add_prefix_space"] = config["add_prefix_space"] == true;
    const json by_id = config.value("added_tokens_decoder", json::object());
    for (const auto& entry : by_id.items()) {
      auto token = entry.value().get<AddedToken>();
      token.id = json::parse(entry.key()).get<std::int32_t>();
      add(token);
    }
    for (const auto& entry : config.items()) {
      if (entry.key().ends_with("_token")) add_special(entry.value(), entry.key());
      if (entry.key().ends_with("_special_tokens"))
        for (const json& token : entry.value()) add_special(token);
    }
    // There may be a list of named templates.
    for (const json& each : config.value("chat_template", json())) {
      if (each.is_string() || each.at("name") == "default")
        more["chat_template"] = each.is_string() ? each : each.at("template");
    }
  }

  void read_generation(const json& config) { read_ends(config.value("eos_token_id", json())); }

  /// One, or a list.
  void read_ends(const json& ids) {
    for (const json& id : ids) end_tokens.insert(id.get<std::int32_t>());
  }

  void add(const AddedToken& token) { added[token.content] = token; }

  /// A token such as "<pad>" may be in the vocabulary, and be declared only by its role.
  void add_special(const json& value, const std::string& role = "") {
    if (!value.is_string() && !value.is_object()) return;
    AddedToken token = value.is_string() ? AddedToken{.content = value, .normalized = false}
                                         : value.get<AddedToken>();
    if (!role.empty()) more["names"][role] = token.content;
    token.id = all["model"]["vocab"].value(token.content, -1);
    if (token.id >= 0) added.emplace(token.content, token);
    if (added.contains(token.content)) added[token.content].special = true;
  }

  std::string finish(std::optional<std::int64_t> size) {
    const std::string end_of_text = "<|endoftext|>";
    add_special(end_of_text);
    for (const std::string& end : {end_of_text, more["names"].value("eos_token", "")}) {
      if (added.contains(end)) end_tokens.insert(added[end].id);
    }
    more["end_tokens"] = end_tokens;
    if (size) more["model_tokens"] = *size;
    for (const auto& entry : all["model"]["vocab"].items()) {
      if (size && entry.value() >= *size) {
        throw Error(fmt::format("{:?} is token {}, and the model has {}", entry.key(),
                                entry.value().get<std::int64_t>(), *size));
      }
    }
    std::map<std::pair<std::int32_t, std::string>, AddedToken> in_order;
    for (const auto& [content, token] : added) in_order[{token.id, content}] = token;
    all["added_tokens"] = json::array();
    for (const auto& entry : in_order) all["added_tokens"].push_back(entry.second);
    all["systole"] = more;
    return all.dump();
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
  for (const char* name : {"added_tokens.json", "tokenizer_config.json", "special_tokens_map.json",
                           "chat_template.jinja", "config.json", "generation_config.json"})
    take(name);
  return files;
}

Tokenizer read_tokenizer(const TokenizerFiles& files, std::optional<std::int64_t> size) {
  const auto in_folder = [&](std::string_view cause) {
    return Error(fmt::format("in {}, {}", quote(files.begin()->second.parent_path()), cause));
  };
  TokenizerReader reader;
  const auto read = [&](const char* name, void (TokenizerReader::*use)(const json&)) {
    if (files.contains(name)) read_json(files.at(name), std::bind_front(use, &reader));
  };
  const auto text_of = [&](const char* name) { return io::read_text(files.at(name)); };
  read("added_tokens.json", &TokenizerReader::read_added);
  read("vocab.json", &TokenizerReader::read_vocabulary);
  read("tokenizer.json", &TokenizerReader::read_whole);
  try {
    // The other files assume its kind.
    SettingsReader(reader.all, "the tokenizer").inner("model").allow("type", {"BPE"});
  } catch (const Error& error) {
    throw in_folder(error.what());
  }
  read("tokenizer_config.json", &TokenizerReader::read_config);
  read("special_tokens_map.json", &TokenizerReader::read_config);
  read("config.json", &TokenizerReader::read_generation);
  read("generation_config.json", &TokenizerReader::read_generation);
  if (files.contains("chat_template.jinja"))
    reader.more["chat_template"] = text_of("chat_template.jinja");
  const std::string merges = files.contains("merges.txt") ? text_of("merges.txt") : "";
  try {
    if (files.contains("merges.txt")) reader.read_merges(merges);
    return Tokenizer::from_json(reader.finish(size));
  } catch (const json::exception& error) {
    throw in_folder("the tokenizer is damaged: " + cause_of(error));
  } catch (const Error& error) {
    throw in_folder(error.what());
  }
}

}  // namespace systole::models
