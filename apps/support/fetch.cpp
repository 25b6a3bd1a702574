#include "support/fetch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "systole/error.hpp"

namespace support {
namespace {

constexpr std::string_view kFailure = "fetch: ";

/// Returns the script's last line.
std::string run_fetch(std::vector<std::string> words, bool show_progress) {
  std::string script = libexec() / "fetch";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw systole::Error(fmt::format("cannot make a pipe: {}", std::strerror(errno)));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  std::vector<char*> arguments{script.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, script.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  // Any line but the folder and the cause of failure tells of progress.
  std::string line;
  std::string last;
  for (char next = 0; read(ends[0], &next, 1) == 1;) {
    if (next != '\n') {
      line += next;
      continue;
    }
    last = std::exchange(line, "");
    if (show_progress && !last.starts_with('/') && !last.starts_with(kFailure))
      fmt::print(stderr, "{}\n", last);
  }
  close(ends[0]);
  if (error != 0)
    throw systole::Error(fmt::format("cannot run {}: {}", script, std::strerror(error)));
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return last;
  if (last.starts_with(kFailure)) throw systole::Error(last.substr(kFailure.size()));
  throw systole::Error(fmt::format("{} was stopped after `{}`; try again", script, last));
}

}  // namespace

std::filesystem::path libexec() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         "libexec/systole";
}

std::filesystem::path fetch(const std::string& name, bool show_progress) {
  return run_fetch({name}, show_progress);
}

void discard(const std::string& folder) { run_fetch({"--remove", folder}, true); }

}  // namespace support
