#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace systole::models {

struct HubOptions {
  /// From the variables that Hugging Face's libraries read. docs/models.md lists them.
  static HubOptions from_environment();

  std::string endpoint;
  std::string token = {};
  bool offline = false;
  /// Systole's cache, and that of Hugging Face's libraries, which is only read.
  std::filesystem::path cache = {}, their_cache = {};
  std::chrono::seconds timeout{60};
  /// A failed request is tried this often, with a pause that doubles.
  int attempts = 5;
  std::chrono::milliseconds first_pause{500};
  /// Gets a line for each download and each wait.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
};

}  // namespace systole::models
