// Hugging Face's hub on loopback, as huggingface_hub's file_download.py and _http.py expect it.
#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <regex>
#include <thread>

#include "models/tiny_gpt2.hpp"

namespace systole::testing {

struct MockRequest {
  std::string method, path, authorization;
  std::size_t first_byte = 0;
};

struct MockReply {
  int status = 200;
  std::map<std::string, std::string> headers = {};
  std::string body = {};
};

/// Answers one request on each connection, and closes it.
class MockServer {
 public:
  MockServer(const char* host, std::function<MockReply(const MockRequest&)> answer)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), answer_(std::move(answer)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {inet_addr(host)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, general, size) != 0 || listen(socket_, 8) != 0 ||
        getsockname(socket_, general, &size) != 0)
      throw std::system_error(errno, std::generic_category(), host);
    url_ = fmt::format("http://{}:{}", host, ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int client = 0; (client = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
           close(client))
        serve(client);
    });
  }
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  const std::string& url() const { return url_; }

  /// Those since the last call.
  std::vector<MockRequest> take_requests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
  }

 private:
  void serve(int client) {
    std::string text;
    for (char c = 0; !text.ends_with("\r\n\r\n"); text += c) {
      if (read(client, &c, 1) != 1) return;
    }
    MockRequest request;
    std::istringstream(text) >> request.method >> request.path;
    std::smatch found;
    if (std::regex_search(text, found, std::regex("Authorization: (.*)\r")))
      request.authorization = found[1];
    if (std::regex_search(text, found, std::regex(R"(Range: bytes=(\d+)-)")))
      request.first_byte = std::stoul(found[1]);
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    const MockReply reply = answer_(request);
    text = fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\n", reply.status);
    for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
    text += "\r\n" + (request.method == "HEAD" ? "" : reply.body);
    send(client, text.data(), text.size(), MSG_NOSIGNAL);
  }

  int socket_;
  std::function<MockReply(const MockRequest&)> answer_;
  std::string url_;
  std::mutex mutex_;
  std::vector<MockRequest> requests_;
  std::thread thread_;
};

/// Holds the model maker/tiny. A small file is redirected within the hub, by a relative address,
/// and has Git's SHA-1. Weights are redirected to storage on another host, and have a SHA-256.
class MockHub {
 public:
  static constexpr std::string_view kCommit = "0123456789abcdef0123456789abcdef01234567";

  explicit MockHub(const ModelFiles& files) { publish(files); }

  /// The hashes are those of coreutils.
  void publish(const ModelFiles& files) {
    files_ = files;
    const TemporaryFolder folder;
    for (const auto& [name, content] : files) {
      const bool is_large = name.ends_with(".safetensors");
      folder.write("in", (is_large ? "" : fmt::format("blob {}", content.size()) + '\0') + content);
      const std::string command =
          fmt::format("cd '{}' && sha{}sum <in >out", folder.path().native(), is_large ? 256 : 1);
      EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
      std::istringstream(read_file(folder.path() / "out")) >> hashes_[name];
    }
  }

  /// Sees each reply of either server before it is sent, and may spoil it.
  std::function<void(const MockRequest&, MockReply&)> interfere = [](const MockRequest&,
                                                                     MockReply&) {};

 private:
  MockReply answer(const MockRequest& request) const {
    const std::string commit(kCommit), name = std::filesystem::path(request.path).filename();
    const std::string folder = std::filesystem::path(request.path).parent_path();
    const bool resolves =
        folder == "/maker/tiny/resolve/main" || folder == "/maker/tiny/resolve/" + commit;
    const std::string cached = "/api/resolve-cache/models/maker/tiny/" + commit;
    if (!resolves && folder != cached && folder != "/storage")
      return {401, {{"X-Error-Message", "Invalid username or password."}}};
    if (!files_.contains(name))
      return {404, {{"X-Error-Code", "EntryNotFound"}, {"X-Repo-Commit", commit}}};
    const std::string &content = files_.at(name), etag = '"' + hashes_.at(name) + '"';
    if (resolves) {
      MockReply reply{307,
                      {{"X-Repo-Commit", commit},
                       {"X-Linked-Etag", etag},
                       {"Location", cached + '/' + name},
                       {"Content-Length", "5"}},
                      "Found"};
      if (!name.ends_with(".safetensors")) return reply;
      reply.status = 302;
      reply.headers["X-Linked-Size"] = std::to_string(content.size());
      reply.headers["Location"] = storage.url() + "/storage/" + name;
      return reply;
    }
    // The storage's address is signed for a GET.
    if (folder == "/storage" && request.method == "HEAD") return {403};
    MockReply reply{200,
                    {{"ETag", folder == cached ? etag : "\"the storage's own\""}},
                    content.substr(request.first_byte)};
    reply.headers["Content-Length"] = std::to_string(reply.body.size());
    if (request.first_byte == 0) return reply;
    reply.status = 206;
    reply.headers["Content-Range"] =
        fmt::format("bytes {}-{}/{}", request.first_byte, content.size() - 1, content.size());
    return reply;
  }

  ModelFiles files_, hashes_;
  std::function<MockReply(const MockRequest&)> answer_ = [this](const MockRequest& request) {
    MockReply reply = answer(request);
    interfere(request, reply);
    return reply;
  };

 public:
  MockServer storage{"127.0.0.2", answer_}, front{"127.0.0.1", answer_};
};

}  // namespace systole::testing
