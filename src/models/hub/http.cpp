#include "models/hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

namespace systole::models {
namespace {

struct Transfer {
  const HttpRequest& request;
  CURL* curl;
  HttpResponse response = {};
  std::exception_ptr thrown = {};
  bool has_ended = false;

  /// False ends the transfer.
  bool take_header(std::string_view line) {
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    if (line.starts_with("HTTP/")) {
      std::erase_if(response.headers, [](const auto& old) { return !old.first.starts_with("x-"); });
    } else if (const std::size_t colon = line.find(':'); colon != line.npos) {
      std::string name(line.substr(0, colon));
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      response.headers[name] =
          line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
    } else if (line.empty()) {
      curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
      has_ended = response.status >= 400 || response.headers.contains(request.final_header);
    }
    return !has_ended;
  }

  bool take_body(std::string_view bytes) {
    request.receive(response.status, bytes);
    return true;
  }
};

/// An exception must not pass through libcurl.
template <bool (Transfer::*Take)(std::string_view)>
std::size_t callback(char* bytes, std::size_t /*one*/, std::size_t size, void* data) {
  Transfer& transfer = *static_cast<Transfer*>(data);
  try {
    if ((transfer.*Take)({bytes, size})) return size;
  } catch (...) {
    transfer.thrown = std::current_exception();
  }
  return 0;
}

}  // namespace

HttpResponse send_request(const HttpRequest& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  if (!curl) return {.failure = "libcurl cannot start"};
  Transfer transfer{request, curl.get()};
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, "systole");
  set(CURLOPT_ERRORBUFFER, cause.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 20L);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(request.timeout.count()));
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.timeout.count()));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_NOBODY, request.receive ? 0L : 1L);
  set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::take_header>);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::take_body>);
  set(CURLOPT_WRITEDATA, &transfer);
  if (request.first_byte > 0)
    set(CURLOPT_RANGE, (std::to_string(request.first_byte) + '-').c_str());
  if (!request.token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  // The curl program reads these, and the library does not.
  for (const auto& [variable, option] :
       {std::pair("SSL_CERT_DIR", CURLOPT_CAPATH), std::pair("SSL_CERT_FILE", CURLOPT_CAINFO),
        std::pair("CURL_CA_BUNDLE", CURLOPT_CAINFO)}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != 0) set(option, path);
  }

  const CURLcode result = curl_easy_perform(curl.get());
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &seconds);
  transfer.response.retry_after = std::chrono::seconds(seconds);
  if (result != CURLE_OK && !transfer.has_ended)
    transfer.response.failure = cause[0] != 0 ? cause.data() : curl_easy_strerror(result);
  return transfer.response;
}

}  // namespace systole::models
