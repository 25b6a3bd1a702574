#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "systole/error.hpp"

namespace systole::models {

/// An object of JSON, whose settings are refused by name. A null one counts as absent.
class SettingsReader {
 public:
  /// The object must outlive it. `path` goes before each name, as in "rope_scaling.".
  SettingsReader(const nlohmann::json& object, std::string subject, std::string path = "")
      : object_(object), subject_(std::move(subject)), path_(std::move(path)) {
    if (!object.is_object() && !object.is_null())
      throw Error(fmt::format("{}: {} must be an object", subject_, path_.empty() ? "it" : path_));
  }

  const nlohmann::json& operator[](const std::string& key) {
    static const nlohmann::json kAbsent;
    seen_.insert(key);
    const auto found = object_.find(key);
    return found == object_.end() ? kAbsent : *found;
  }

  SettingsReader inner(const std::string& key) {
    return {(*this)[key], subject_, path_ + key + '.'};
  }

  std::vector<SettingsReader> each_inner(const std::string& key) {
    std::vector<SettingsReader> all;
    for (const nlohmann::json& each : (*this)[key])
      all.emplace_back(each, subject_, fmt::format("{}{}.{}.", path_, key, all.size()));
    return all;
  }

  /// Without `otherwise` it must be there.
  std::int64_t size(const std::string& key, std::int64_t otherwise = 0) {
    constexpr std::int64_t kGreatest = 1 << 24;
    const nlohmann::json& value = (*this)[key];
    if (value.is_null() && otherwise > 0) return otherwise;
    if (value.is_number_integer() && value >= 1 && value <= kGreatest) return value;
    refuse(key, fmt::format("needs a whole number from 1 to {}", kGreatest));
  }

  double positive(const std::string& key, double otherwise = 0) {
    const nlohmann::json& value = (*this)[key];
    if (value.is_null() && otherwise > 0) return otherwise;
    if (value.is_number() && value > 0) return value;
    refuse(key, "needs a positive number");
  }

  bool flag(const std::string& key, bool otherwise = false) {
    const nlohmann::json& value = (*this)[key];
    if (!value.is_null() && !value.is_boolean()) refuse(key, "needs true or false");
    return value.is_null() ? otherwise : value.get<bool>();
  }

  /// Unless it is absent, it must be one of these.
  void allow(const std::string& key, const std::vector<nlohmann::json>& values) {
    const nlohmann::json& value = (*this)[key];
    if (value.is_null() || std::ranges::count(values, value) > 0) return;
    const std::string list = nlohmann::json(values).dump();
    refuse(key, values.empty() ? "does not implement it"
                               : "implements only " + list.substr(1, list.size() - 2));
  }

  /// Refuses each one that has not been read and is not `harmless`, unless it is false or empty.
  void refuse_others(const std::function<bool(const std::string&)>& harmless) {
    for (const auto& entry : object_.items()) {
      if (seen_.contains(entry.key()) || entry.value().empty() || entry.value() == false ||
          harmless(entry.key()))
        continue;
      refuse(entry.key(), "does not implement it; if it has no effect, remove it from a copy");
    }
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view reason) {
    const nlohmann::json& value = (*this)[key];
    const bool is_flat = std::ranges::all_of(value, &nlohmann::json::is_primitive);
    const std::string text = is_flat ? value.dump(-1, ' ', true) : "";
    throw Error(fmt::format(
        "{} has {}{}{}, and Systole {}", subject_, value.is_null() ? "no " : "", path_ + key,
        value.is_null() || text.empty() || text.size() > 80 ? "" : " = " + text, reason));
  }

 private:
  const nlohmann::json& object_;
  std::string subject_, path_;
  std::set<std::string> seen_;
};

}  // namespace systole::models
