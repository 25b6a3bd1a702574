#include "pjrt/disk_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <thread>

#include "ir/fail.hpp"
#include "pjrt/digest.hpp"
#include "pjrt/discovery.hpp"

namespace systole::detail::pjrt {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kEntryOpening = "systole-cache 1\n";
constexpr std::string_view kPartial = "partial-";

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

File adopt(int descriptor, const char* mode) {
  return File(descriptor < 0 ? nullptr : fdopen(descriptor, mode));
}

std::uint64_t in_whole_blocks(std::uint64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

/// It gives up soon, since the holder may be a stopped process.
bool lock(std::FILE* file) {
  for (int tries = 0; tries < 200; ++tries) {
    if (flock(fileno(file), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return false;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

/// To write past `ulimit -f` would kill the process.
bool may_write(std::uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

}  // namespace

std::optional<std::string> DiskCache::find(const std::string& key) const {
  const File file = adopt(open((folder_ / key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "r");
  struct stat status{};
  if (file == nullptr || fstat(fileno(file.get()), &status) != 0) return std::nullopt;
  // An entry is code that this process will run.
  if (status.st_uid != geteuid() && status.st_uid != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, most_bytes_))
    return std::nullopt;

  std::string entry(status.st_size, '\0');
  const std::size_t start = kEntryOpening.size() + kDigestSize;
  if (std::fread(entry.data(), 1, entry.size(), file.get()) != entry.size() ||
      entry.size() < start || !entry.starts_with(kEntryOpening) ||
      entry.substr(kEntryOpening.size(), kDigestSize) !=
          digest({key, std::string_view(entry).substr(start)}))
    return std::nullopt;
  futimens(fileno(file.get()), nullptr);
  entry.erase(0, start);
  return entry;
}

void DiskCache::store(const std::string& key, std::string_view content) const {
  const std::string opening = std::string(kEntryOpening) + digest({key, content});
  const std::uint64_t size = in_whole_blocks(opening.size() + content.size());
  if (size > most_bytes_ || !may_write(size)) return;
  std::error_code error;
  fs::create_directories(folder_, error);

  std::string partial = folder_ / fmt::format("{}XXXXXX", kPartial);
  File file = adopt(mkostemp(partial.data(), O_CLOEXEC), "w");
  if (file == nullptr) return;
  const auto write = [&](std::string_view bytes) {
    return std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  };
  const bool written = write(opening) && write(content) && std::fclose(file.release()) == 0;

  const File usage =
      adopt(open((folder_ / "usage").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), "r+");
  if (!written || usage == nullptr || !lock(usage.get())) {
    fs::remove(partial, error);
    return;
  }
  std::array<char, 20> digits{};
  std::uint64_t total = most_bytes_;
  std::from_chars(digits.data(),
                  digits.data() + std::fread(digits.data(), 1, digits.size(), usage.get()), total);
  // Room for many entries at a time, so that the folder is seldom listed.
  if (total > most_bytes_ - size) total = trim((most_bytes_ - size) / 4 * 3);
  // Counted before it is there, so that a kill in between errs on the safe side.
  const bool counted = std::fseek(usage.get(), 0, SEEK_SET) == 0 &&
                       std::fprintf(usage.get(), "%020" PRIu64, total + size) > 0 &&
                       std::fflush(usage.get()) == 0;
  if (!counted || std::rename(partial.c_str(), (folder_ / key).c_str()) != 0)
    fs::remove(partial, error);
  // A forked child may share the descriptor, and would hold the lock after it is closed here.
  flock(fileno(usage.get()), LOCK_UN);
}

// Returns the size of what is left. Files that are not ours are neither counted nor removed.
std::uint64_t DiskCache::trim(std::uint64_t wanted) const {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  std::uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator each(folder_, error); each != end(each); each.increment(error)) {
    const std::string name = each->path().filename();
    const auto used = each->last_write_time(error);
    const std::uint64_t size = in_whole_blocks(each->file_size(error));
    if (error) continue;
    if (name.starts_with(kPartial) && used < fs::file_time_type::clock::now() - 1h)
      fs::remove(each->path(), error);
    if (name.size() != kDigestSize || name.find_first_not_of("0123456789abcdef") != name.npos)
      continue;
    entries.emplace_back(used, size, each->path());
    total += size;
  }
  std::ranges::sort(entries);
  for (const auto& [used, size, path] : entries) {
    if (total <= wanted) break;
    if (fs::remove(path, error)) total -= size;
  }
  return total;
}

std::optional<DiskCache> compile_cache() {
  std::uint32_t megabytes = 1024;
  if (const char* given = std::getenv("SYSTOLE_COMPILE_CACHE_MB");
      given != nullptr && *given != 0) {
    const std::string_view text = given;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
    if (error != std::errc() || *end != 0) {
      fail(
          "SYSTOLE_COMPILE_CACHE_MB must be a whole number of megabytes, or 0 for no cache; got "
          "{:?}",
          text);
    }
  }
  const fs::path home = cache_folder();
  if (megabytes == 0 || home.empty()) return std::nullopt;
  return DiskCache(home / "compiled", std::uint64_t{megabytes} << 20);
}

}  // namespace systole::detail::pjrt
