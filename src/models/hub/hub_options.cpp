#include "systole/models/hub.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace systole::models {
namespace {

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

/// An env file or a service's settings may leave the "~" for the program to expand.
std::filesystem::path path_variable(const char* name, const std::filesystem::path& otherwise) {
  const std::string path = variable(name, otherwise);
  return path.starts_with("~/") ? variable("HOME") + path.substr(1) : path;
}

bool is_on(const char* name) {
  std::string value = variable(name);
  for (char& c : value) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

}  // namespace

HubOptions HubOptions::from_environment() {
  const std::filesystem::path caches = path_variable("XDG_CACHE_HOME", "~/.cache");
  const std::filesystem::path home = path_variable("HF_HOME", caches / "huggingface");
  HubOptions options{.endpoint = variable("HF_ENDPOINT", "https://huggingface.co"),
                     .offline = is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"),
                     .cache = variable("SYSTOLE_CACHE_DIR", caches / "systole"),
                     .their_cache = path_variable("HF_HUB_CACHE", home / "hub")};
  while (options.endpoint.ends_with('/')) options.endpoint.pop_back();
  if (!is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") &&
      !(std::istringstream(variable("HF_TOKEN")) >> options.token))
    std::ifstream(path_variable("HF_TOKEN_PATH", home / "token")) >> options.token;
  if (int seconds = 0;
      std::istringstream(variable("HF_HUB_DOWNLOAD_TIMEOUT")) >> seconds && seconds > 0)
    options.timeout = std::chrono::seconds(seconds);
  return options;
}

}  // namespace systole::models
