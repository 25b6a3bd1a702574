// Finding and reading the files of a model, wherever they come from.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "systole/error.hpp"
#include "systole/io.hpp"

namespace systole::models {

/// A folder, or a repository on the hub.
struct FileSource {
  /// For messages.
  std::string name;
  /// The file's path on this machine, or nothing if the source has no such file.
  std::function<std::optional<std::filesystem::path>(const std::string&)> find;
};

inline std::string quote(const std::filesystem::path& path) {
  return fmt::format("{:?}", path.native());
}

inline FileSource folder_source(const std::filesystem::path& folder) {
  return {quote(folder), [folder](const std::string& file) {
            std::error_code ignored;
            return exists(folder / file, ignored) ? std::optional(folder / file) : std::nullopt;
          }};
}

/// Whether the name stays inside a folder, is not hidden there, and needs no escaping in a URL.
inline bool is_plain_name(std::string_view name) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
  return !name.empty() && name[0] != '.' && name.find_first_not_of(kAllowed) == name.npos;
}

/// Copying or printing JSON recurses, so one that nests deeply is refused first.
inline nlohmann::json parse_json(std::string_view text, const std::string& subject) {
  nlohmann::json parsed = nlohmann::json::parse(text);
  constexpr int kDeepest = 64;
  for (std::vector<std::pair<const nlohmann::json*, int>> left{{&parsed, 0}}; !left.empty();) {
    const auto [value, depth] = left.back();
    left.pop_back();
    if (depth > kDeepest) throw Error(subject + " nests too deeply");
    for (const nlohmann::json& inner : *value) {
      if (inner.is_structured()) left.emplace_back(&inner, depth + 1);
    }
  }
  return parsed;
}

inline std::string cause_of(const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(message.find(' ') + 1, 200));
}

/// `use` of the file's content. JSON's errors gain the file's name.
template <class Use>
auto read_json(const std::filesystem::path& path, const Use& use) try {
  return use(parse_json(io::read_text(path), quote(path)));
} catch (const nlohmann::json::exception& error) {
  throw Error(fmt::format("{} is damaged: {}", quote(path), cause_of(error)));
}

}  // namespace systole::models
