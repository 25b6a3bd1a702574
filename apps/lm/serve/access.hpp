#pragma once

#include <filesystem>

#include "lm/serve/http.hpp"

namespace lm {

/// Who may call the server.
class Access {
 public:
  /// The key is in the file, or else in SYSTOLE_API_KEY. Throws if there is none and other machines
  /// can reach the address.
  Access(const Address& address, const std::optional<std::filesystem::path>& key_file);

  /// Throws an `ApiError` for a request from a web page, or one without the key.
  void require_allowed(const HttpRequest& request) const;

 private:
  std::string key_;
};

}  // namespace lm
