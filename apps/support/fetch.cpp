#include "support/fetch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "systole/error.hpp"

namespace support {

std::filesystem::path libexec() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         "libexec/systole";
}

std::filesystem::path fetch(const std::string& name) {
  std::string script = libexec() / "fetch";
  std::string argument = name;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw systole::Error(fmt::format("cannot make a pipe: {}", std::strerror(errno)));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  const std::array<char*, 3> arguments{script.data(), argument.data(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawn(&child, script.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 512> block{};
  for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;)
    output.append(block.data(), size);
  close(ends[0]);
  if (error != 0)
    throw systole::Error(fmt::format("cannot run {}: {}", script, std::strerror(error)));
  int status = 0;
  waitpid(child, &status, 0);

  // The last line is the folder, or the cause of failure.
  if (output.ends_with('\n')) output.pop_back();
  std::string last = output.substr(output.rfind('\n') + 1);
  if (status != 0) throw systole::Error(last);
  return last;
}

}  // namespace support
