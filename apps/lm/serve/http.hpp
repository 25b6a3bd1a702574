// An HTTP server, with a thread for each connection.
#pragma once

#include <netdb.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace lm {

constexpr std::size_t kLargestBody = 1 << 20;

struct HttpRequest {
  std::string method, path;
  /// By their names in lower case.
  std::map<std::string, std::string> headers = {};
  std::string body = {};
  /// Then the body is not kept.
  bool is_too_large = false;
  /// Whether it came after the server began to stop.
  bool is_late = false;
  /// Whether the client has closed the connection. It may be called until the response has ended.
  std::function<bool()> has_left = {};

  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct HttpResponse {
  int status;
  std::map<std::string, std::string> headers;
  std::string body = {};
  /// If given, it waits for each further piece of the body, and gives nothing at the end.
  std::function<std::optional<std::string>()> more = {};
};

class Address {
 public:
  /// Port 0 is any that is free.
  Address(const std::string& host, int port);

  const addrinfo& info() const { return *info_; }
  bool is_loopback() const;

 private:
  std::shared_ptr<addrinfo> info_;
};

class HttpServer {
 public:
  /// Claims the address. Clients that connect wait until it starts.
  explicit HttpServer(const Address& address);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  std::string url() const;

  /// When this ends it closes the address, and waits for the requests that are being answered.
  using Running = std::shared_ptr<void>;
  [[nodiscard]] Running start(std::function<HttpResponse(const HttpRequest&)> answer);

 private:
  int socket_;
  bool owns_socket_ = true;
};

}  // namespace lm
