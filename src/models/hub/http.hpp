// One HTTP request, by libcurl.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace systole::models {

struct HttpResponse {
  long status = 0;
  /// By their names in lower case. Those that start with "x-" are kept across redirects.
  std::map<std::string, std::string> headers;
  std::chrono::seconds retry_after{};
  /// Why the transfer broke off, if it did.
  std::string failure;

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct HttpRequest {
  std::string url;
  /// A bearer token. It is not passed on when a redirect leads to another host.
  std::string token;
  /// For connecting, and for any silence afterwards.
  std::chrono::seconds timeout;
  /// Asks for the body from this byte on. A server may send all of it nonetheless, with status 200.
  std::uint64_t first_byte = 0;
  /// A redirect that has this header is not followed.
  std::string final_header = {};
  /// Gets the status and each piece of a successful body. Without it the request is a HEAD.
  std::function<void(long, std::string_view)> receive = {};
};

/// Throws only what `receive` does.
HttpResponse send_request(const HttpRequest& request);

}  // namespace systole::models
