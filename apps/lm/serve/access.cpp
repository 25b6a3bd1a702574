#include "lm/serve/access.hpp"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <strings.h>

#include <sstream>

#include "lm/serve/error.hpp"
#include "systole/io.hpp"

namespace lm {
namespace {

bool names_loopback(const std::string& host) {
  const std::string name =
      host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  in_addr address{};
  return strcasecmp(name.c_str(), "localhost") == 0 || name == "[::1]" ||
         (name.starts_with("127.") && inet_pton(AF_INET, name.c_str(), &address) == 1);
}

}  // namespace

Access::Access(const Address& address, const std::optional<std::filesystem::path>& key_file) {
  const char* variable = std::getenv("SYSTOLE_API_KEY");
  std::istringstream words(key_file ? systole::io::read_text(*key_file, {.max_bytes = 4096})
                           : variable != nullptr ? variable
                                                 : "");
  words >> key_;
  if (std::string more; words >> more || (key_.empty() && (key_file || variable != nullptr))) {
    throw systole::Error(std::string(key_file ? "--api-key-file" : "SYSTOLE_API_KEY") +
                         " must hold one key, without spaces");
  }
  if (key_.empty() && !address.is_loopback()) {
    throw systole::Error(
        "other machines can reach that --host, so it needs a key; set SYSTOLE_API_KEY, or give "
        "--api-key-file");
  }
}

void Access::require_allowed(const HttpRequest& request) const {
  // A browser says where a page's request comes from, and the page cannot stop it.
  const std::string site = request.header("sec-fetch-site");
  if (request.headers.contains("origin") || !(site.empty() || site == "none"))
    throw ApiError(403, "This server does not answer web pages.");
  if (key_.empty()) {
    // A page may make its own host name resolve to this machine.
    if (names_loopback(request.header("host"))) return;
    throw ApiError(403,
                   "Without a key, this server answers only as localhost, 127.0.0.1 or [::1].");
  }
  const std::string given = request.header("authorization"), scheme = "Bearer ";
  if (given.size() != scheme.size() + key_.size() ||
      strncasecmp(given.c_str(), scheme.c_str(), scheme.size()) != 0 ||
      CRYPTO_memcmp(given.data() + scheme.size(), key_.data(), key_.size()) != 0) {
    throw ApiError(401, "The API key is missing or wrong. Send it as Authorization: Bearer KEY.",
                   "", "invalid_api_key");
  }
}

}  // namespace lm
