#include "lm/serve/http.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <microhttpd.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <utility>

#include "systole/error.hpp"

namespace lm {
namespace {

constexpr unsigned kMostConnections = 512, kIdleSeconds = 60;
/// A client may not read the answer until it has sent its whole body, so one that is too large is
/// still read this far.
constexpr std::size_t kLargestDiscarded = 16 * kLargestBody;

/// The time for which the client waits for us does not count as its silence.
class OwnTime {
 public:
  explicit OwnTime(MHD_Connection* connection) : connection_(connection) { allow(0); }
  OwnTime(const OwnTime&) = delete;
  OwnTime& operator=(const OwnTime&) = delete;
  ~OwnTime() { allow(kIdleSeconds); }

 private:
  void allow(unsigned seconds) {
    MHD_set_connection_option(connection_, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
  }

  MHD_Connection* connection_;
};

struct Exchange {
  MHD_Connection* connection;
  HttpRequest request;
  std::size_t received = 0;
  bool is_answered = false;
  HttpResponse response = {};

  void read_head() {
    const auto add = [](void* headers, MHD_ValueKind, const char* name, const char* value) {
      std::string lower = name;
      for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      (*static_cast<decltype(request.headers)*>(headers))[lower] += value != nullptr ? value : "";
      return MHD_YES;
    };
    MHD_get_connection_values(connection, MHD_HEADER_KIND, +add, &request.headers);
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    request.has_left = [socket] {
      pollfd closing{socket, POLLRDHUP, 0};
      return poll(&closing, 1, 0) > 0;
    };
  }

  /// False if the connection should be dropped.
  bool receive(std::string_view piece) {
    received += piece.size();
    request.is_too_large = received > kLargestBody;
    if (!request.is_too_large) request.body += piece;
    return received <= kLargestDiscarded;
  }

  MHD_Result send() {
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> own(
        response.more
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4096, send_more, this, nullptr)
            : MHD_create_response_from_buffer(response.body.size(), response.body.data(),
                                              MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response);
    if (!own) return MHD_NO;
    for (const auto& [name, value] : response.headers)
      MHD_add_response_header(own.get(), name.c_str(), value.c_str());
    return MHD_queue_response(connection, response.status, own.get());
  }

  static ssize_t send_more(void* data, std::uint64_t /*position*/, char* out,
                           std::size_t room) try {
    Exchange& self = *static_cast<Exchange*>(data);
    std::string& unsent = self.response.body;
    while (unsent.empty()) {
      const OwnTime waiting(self.connection);
      const std::optional<std::string> piece = self.response.more();
      if (!piece) return MHD_CONTENT_READER_END_OF_STREAM;
      unsent = *piece;
    }
    const std::size_t size = unsent.copy(out, room);
    unsent.erase(0, size);
    return static_cast<ssize_t>(size);
  } catch (const std::exception&) {
    return MHD_CONTENT_READER_END_WITH_ERROR;
  }
};

class Daemon {
 public:
  /// It takes over the socket.
  Daemon(int socket, std::function<HttpResponse(const HttpRequest&)> answer)
      : answer_(std::move(answer)),
        daemon_(MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr,
            nullptr, on_data, this, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT,
            kMostConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
            MHD_OPTION_NOTIFY_COMPLETED, on_end, this, MHD_OPTION_END)) {
    if (daemon_ == nullptr) throw systole::Error("libmicrohttpd cannot start its server");
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  ~Daemon() {
    // The library may still poll the socket, so that is closed only after it has stopped.
    const int socket = MHD_quiesce_daemon(daemon_);
    shutdown(socket, SHUT_RDWR);
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    all_answered_.wait(lock, [&] { return answering_ == 0; });
    lock.unlock();
    MHD_stop_daemon(daemon_);
    close(socket);
  }

 private:
  MHD_Result respond(Exchange& exchange) {
    {
      const std::scoped_lock lock(mutex_);
      exchange.is_answered = true;
      exchange.request.is_late = is_stopping_;
      ++answering_;
    }
    const OwnTime waiting(exchange.connection);
    exchange.response = answer_(exchange.request);
    return exchange.send();
  }

  /// Called for the head, for each piece of the body, and then once more.
  static MHD_Result on_data(void* data, MHD_Connection* connection, const char* path,
                            const char* method, const char* /*version*/, const char* piece,
                            std::size_t* size, void** state) try {
    Daemon& self = *static_cast<Daemon*>(data);
    auto* exchange = static_cast<Exchange*>(*state);
    if (exchange == nullptr) {
      *state = exchange = new Exchange{connection, HttpRequest{method, path}};
      exchange->read_head();
      HttpRequest& request = exchange->request;
      const std::size_t declared =
          std::strtoull(request.header("content-length").c_str(), nullptr, 10);
      request.is_too_large =
          declared > (request.header("expect").empty() ? kLargestDiscarded : kLargestBody);
      return request.is_too_large ? self.respond(*exchange) : MHD_YES;
    }
    if (exchange->is_answered) return MHD_NO;
    if (*size == 0) return self.respond(*exchange);
    return exchange->receive({piece, std::exchange(*size, 0)}) ? MHD_YES : MHD_NO;
  } catch (const std::exception&) {
    return MHD_NO;
  }

  static void on_end(void* data, MHD_Connection* /*connection*/, void** state,
                     MHD_RequestTerminationCode /*cause*/) {
    Daemon& self = *static_cast<Daemon*>(data);
    auto* exchange = static_cast<Exchange*>(std::exchange(*state, nullptr));
    const bool was_answered = exchange != nullptr && exchange->is_answered;
    delete exchange;
    const std::scoped_lock lock(self.mutex_);
    if (was_answered && --self.answering_ == 0) self.all_answered_.notify_all();
  }

  std::function<HttpResponse(const HttpRequest&)> answer_;
  std::mutex mutex_;
  std::condition_variable all_answered_;
  std::int64_t answering_ = 0;
  bool is_stopping_ = false;
  /// Last, since its threads use the others.
  MHD_Daemon* daemon_;
};

/// Such as "127.0.0.1:8000" or "[::1]:8000".
std::string describe_address(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{}, port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return address->sa_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                        : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace

Address::Address(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host == "localhost" ? "127.0.0.1" : host.c_str(), std::to_string(port).c_str(),
                  &wanted, &found) != 0) {
    throw systole::Error(fmt::format(
        "--host must be localhost, or an address such as 0.0.0.0 or ::1; got {:?}", host));
  }
  info_.reset(found, freeaddrinfo);
}

bool Address::is_loopback() const {
  const std::string text = describe_address(info_->ai_addr, info_->ai_addrlen);
  return text.starts_with("127.") || text.starts_with("[::1]");
}

HttpServer::HttpServer(const Address& address)
    : socket_(socket(address.info().ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const addrinfo& info = address.info();
  const int yes = 1;
  if (socket_ >= 0 && setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
      bind(socket_, info.ai_addr, info.ai_addrlen) == 0 && listen(socket_, SOMAXCONN) == 0)
    return;
  const std::string cause = std::strerror(errno);
  close(socket_);
  throw systole::Error(fmt::format("cannot listen on {}: {}; choose another --port or --host",
                                   describe_address(info.ai_addr, info.ai_addrlen), cause));
}

HttpServer::~HttpServer() {
  if (owns_socket_) close(socket_);
}

std::string HttpServer::url() const {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  getsockname(socket_, reinterpret_cast<sockaddr*>(&own), &size);
  return "http://" + describe_address(reinterpret_cast<sockaddr*>(&own), size);
}

HttpServer::Running HttpServer::start(std::function<HttpResponse(const HttpRequest&)> answer) {
  owns_socket_ = false;
  return std::make_shared<Daemon>(socket_, std::move(answer));
}

}  // namespace lm
