#include "models/hub/repository.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <thread>

#include "models/files.hpp"

namespace systole::models {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t kSha1Digits = 40, kSha256Digits = 64;
/// A longer wait is left to the user.
constexpr std::chrono::seconds kLongestWait = 60s;

/// A failure that may pass.
struct Setback : Error {
  explicit Setback(const std::string& cause, std::chrono::seconds asked = 0s,
                   std::uint64_t size = 0)
      : Error(cause), wait(asked), received(size) {}

  std::chrono::seconds wait;
  /// How much of the file has arrived.
  std::uint64_t received;
};

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label = "") {
  const std::size_t start = text.find(label);
  std::uint64_t number = 0;
  if (start == text.npos ||
      std::from_chars(text.data() + start + label.size(), text.data() + text.size(), number).ec !=
          std::errc{})
    return std::nullopt;
  return number;
}

/// The hub's own header is like `RateLimit: "resolvers";r=0;t=55`, with the seconds last.
std::chrono::seconds wait_asked_by(const HttpResponse& response) {
  const std::string limit = response.header("ratelimit");
  const std::uint64_t reset =
      number_after(limit, "r=") == 0 ? number_after(limit, "t=").value_or(0) : 0;
  return std::max(response.retry_after, std::chrono::seconds(reset));
}

}  // namespace

bool RemoteFile::matches(const fs::path& path) const {
  std::error_code error;
  const std::uint64_t actual = file_size(path, error);
  if (error || actual != size.value_or(actual)) return false;
  const bool is_git = hash.size() == kSha1Digits;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free);
  if (EVP_DigestInit_ex(state.get(), is_git ? EVP_sha1() : EVP_sha256(), nullptr) != 1)
    throw Error("OpenSSL cannot compute the hash that a download is checked by");
  const std::string head = is_git ? fmt::format("blob {}", actual) + '\0' : "";
  EVP_DigestUpdate(state.get(), head.data(), head.size());
  std::ifstream in(path, std::ios::binary);
  for (std::vector<char> chunk(1 << 20); in.read(chunk.data(), std::ssize(chunk)).gcount() > 0;)
    EVP_DigestUpdate(state.get(), chunk.data(), in.gcount());
  std::vector<unsigned char> digest(hash.size() / 2);
  EVP_DigestFinal_ex(state.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, "")) == hash;
}

HttpRequest Repository::request_for(const std::string& file) const {
  return {fmt::format("{}/{}/resolve/{}/{}", options_.endpoint, name_, revision_, file),
          options_.token, options_.timeout};
}

void Repository::check(const HttpResponse& response) const {
  if (!response.failure.empty()) throw Setback(response.failure);
  const long status = response.status;
  if (status < 400) return;
  std::string cause = fmt::format("the server answered with status {}", status);
  if (const std::string message = response.header("x-error-message"); !message.empty())
    cause += fmt::format(", {:?}", message);
  if (status == 429) throw Setback(cause + " (too many requests)", wait_asked_by(response));
  if (status == 408 || status >= 500) throw Setback(cause, response.retry_after);
  // The hub does not tell a private model from one that does not exist.
  throw Error(
      fmt::format("{}; check the name, and for a private or gated model {}", cause,
                  options_.token.empty() ? "set HF_TOKEN" : "that your token gives access"));
}

void Repository::persist(const std::string& file, const std::function<void()>& attempt) const {
  const auto give_up = [&](std::string_view cause) {
    throw Error(fmt::format("cannot download {} of {}: {}", file, name_, cause));
  };
  std::uint64_t most_received = 0;
  for (int failures = 0;;) {
    try {
      return attempt();
    } catch (const Setback& setback) {
      // A download goes on for as long as it gets further.
      failures = setback.received > most_received ? 1 : failures + 1;
      most_received = std::max(most_received, setback.received);
      if (setback.wait > kLongestWait)
        give_up(fmt::format("{}; try again in {} seconds", setback.what(), setback.wait.count()));
      if (failures >= options_.attempts)
        give_up(fmt::format("{}; check the network, any proxy, and HF_ENDPOINT", setback.what()));
      const std::chrono::duration<double> pause = std::max<std::chrono::milliseconds>(
          setback.wait, options_.first_pause * (1 << (failures - 1)));
      options_.tell(
          fmt::format("{}: {}; trying again in {:g} s", file, setback.what(), pause.count()));
      std::this_thread::sleep_for(pause);
    } catch (const Error& error) {
      give_up(error.what());
    }
  }
}

std::optional<RemoteFile> Repository::look_up(const std::string& file) {
  std::optional<RemoteFile> found;
  persist(file, [&] {
    // The redirect to a large file's storage describes the file. The storage has an ETag of its
    // own.
    HttpRequest request = request_for(file);
    request.final_header = "x-linked-size";
    const HttpResponse response = send_request(request);
    if (response.status == 404 && revision_ != "main") return;
    if (response.header("x-error-code") == "EntryNotFound") return;
    check(response);
    const auto linked = [&](const char* name, const char* otherwise) {
      return response.header(response.headers.contains(name) ? name : otherwise);
    };
    std::string hash = linked("x-linked-etag", "etag");
    std::erase_if(hash, [](char c) { return c == 'W' || c == '/' || c == '"'; });
    const std::string commit = response.header("x-repo-commit");
    if (!is_hex(commit, kSha1Digits) ||
        !(is_hex(hash, kSha1Digits) || is_hex(hash, kSha256Digits))) {
      throw Error(
          "the answer has no commit or no hash, so it is not from a hub; check HF_ENDPOINT, "
          "and whether a proxy or a login page is in the way");
    }
    if (revision_ == "main") revision_ = commit;
    found = {file, hash, number_after(linked("x-linked-size", "content-length"))};
  });
  return found;
}

void Repository::try_download(const RemoteFile& file, const fs::path& path) const {
  const auto require = [&](bool succeeded) {
    if (!succeeded)
      throw Error(fmt::format("cannot write {}: {}", quote(path), std::strerror(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::fopen(path.c_str(), "abe"),
                                                            std::fclose);
  require(out != nullptr);
  std::uint64_t size = file_size(path);
  const auto start_again = [&] {
    require(ftruncate(fileno(out.get()), 0) == 0);
    size = 0;
  };
  if (size >= file.size.value_or(0)) start_again();

  HttpRequest request = request_for(file.name);
  request.first_byte = size;
  bool is_first = true;
  auto told_at = std::chrono::steady_clock::now();
  request.receive = [&](long status, std::string_view bytes) {
    if (std::exchange(is_first, false) && status != 206) start_again();
    if (file.size && size + bytes.size() > *file.size)
      throw Setback(fmt::format("the answer is longer than the file's {} bytes", *file.size));
    require(std::fwrite(bytes.data(), 1, bytes.size(), out.get()) == bytes.size());
    size += bytes.size();
    if (const auto now = std::chrono::steady_clock::now(); file.size && now - told_at > 10s) {
      told_at = now;
      options_.tell(fmt::format("{}: {}%", file.name, 100 * size / *file.size));
    }
  };
  const HttpResponse response = send_request(request);
  require(std::fflush(out.get()) == 0 && fsync(fileno(out.get())) == 0);
  if (response.status == 416) start_again();
  if (response.status != 416 && (response.status >= 400 || is_first)) check(response);
  if (file.size && size < *file.size) {
    throw Setback(fmt::format("the transfer ended after {} of {} bytes", size, *file.size), 0s,
                  size);
  }
  if (!file.matches(path)) throw Setback("its content does not have the hash that the hub gives");
}

void Repository::download(const RemoteFile& file, const fs::path& path) const {
  if (file.matches(path)) return;
  options_.tell(fmt::format(
      "Downloading {} of {}{}", file.name, name_,
      file.size >= 1'000'000 ? fmt::format(", {} MB", file.size.value_or(0) / 1'000'000) : ""));
  persist(file.name, [&] { try_download(file, path); });
}

}  // namespace systole::models
