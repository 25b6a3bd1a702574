#include "child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace check {
namespace {

[[noreturn]] void become(Command& command) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The core of a process with a plugin takes gigabytes, and minutes.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(command.out.c_str(), kFlags, 0644), STDOUT_FILENO);
  dup2(open(command.err.c_str(), kFlags, 0644), STDERR_FILENO);
  for (const auto& [name, value] : command.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.words.size() + 1);
  for (std::string& word : command.words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  if (chdir(command.folder.c_str()) == 0) execv(arguments[0], arguments.data());
  std::perror(arguments[0]);
  _exit(127);
}

}  // namespace

Child::Child(Command command) : id_(fork()) {
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id_ == 0) become(command);
  setpgid(id_, id_);
}

Child::~Child() {
  if (!status_) kill();
}

std::optional<int> Child::poll() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = status;
    kill();
  }
  return status_;
}

void Child::kill() const { ::kill(-id_, SIGKILL); }

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  return fmt::format("status {}", WEXITSTATUS(status));
}

}  // namespace check
