#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "support/files.hpp"

namespace systole::testing {

struct Outcome {
  /// The exit status, or minus the signal that killed the program.
  int status;
  std::string out, err;
};

struct ProcessOptions {
  std::map<std::string, std::string> environment = {};
  std::optional<rlim_t> file_size_limit = std::nullopt;
  /// Starts this many copies with MPI's launcher.
  int processes = 0;
};

/// Null if the build found no MPI.
#ifdef SYSTOLE_MPIEXEC
constexpr std::string_view kMpiLauncher = SYSTOLE_MPIEXEC;
#else
constexpr std::string_view kMpiLauncher;
#endif

/// One of the project's programs, running.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const ProcessOptions& options = {}) {
    std::vector<std::string> words{"env"};
    for (const auto& [name, value] : options.environment)
      words.emplace_back(name).append("=").append(value);
    if (options.processes > 0 && !kMpiLauncher.empty()) {
      // Open MPI's settings for one small machine. It keeps memory to the end, which is no leak of
      // ours.
      words.insert(
          words.end(),
          {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
           "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_hwloc_base_binding_policy=none",
           "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
           "ASAN_OPTIONS=detect_leaks=0", "TMPDIR=" + folder_.path().string(),
           std::string(kMpiLauncher), "-n", std::to_string(options.processes)});
    }
    words.push_back(SYSTOLE_PROGRAMS "/" + command[0]);
    words.insert(words.end(), command.begin() + 1, command.end());
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const auto out = folder_.write("out", "");
    const auto err = folder_.write("err", "");

    id_ = fork();
    if (id_ != 0) return;
    dup2(open(out.c_str(), O_WRONLY), STDOUT_FILENO);
    dup2(open(err.c_str(), O_WRONLY), STDERR_FILENO);
    if (options.file_size_limit) {
      const rlimit limit{*options.file_size_limit, *options.file_size_limit};
      setrlimit(RLIMIT_FSIZE, &limit);
    }
    execv("/usr/bin/env", arguments.data());
    _exit(127);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) waitpid(id_, nullptr, 0);
  }

  /// False if the program ends without printing it.
  bool wait_for_output(std::string_view text) const {
    while (read_file(folder_.path() / "out").find(text) == std::string::npos) {
      siginfo_t info{};
      if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0)
        return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
  }

  /// Those of a launcher.
  std::vector<pid_t> children() const {
    std::vector<pid_t> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      std::string line;
      std::getline(std::ifstream(entry.path() / "stat"), line);
      // "id (name) state parent"
      if (!line.empty() && std::stoi(line.substr(line.rfind(')') + 4)) == id_)
        found.push_back(std::stoi(line));
    }
    return found;
  }

  Outcome finish(int signal = 0) {
    kill(id_, signal);
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
            read_file(folder_.path() / "out"), read_file(folder_.path() / "err")};
  }

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
};

/// Whether a program failed in good order: one line on stderr that holds `cause`.
inline ::testing::AssertionResult refused(const Outcome& outcome, std::string_view cause) {
  if (outcome.status > 0 && outcome.status < 126 &&
      outcome.err.find('\n') + 1 == outcome.err.size() &&
      outcome.err.find(cause) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "status " << outcome.status << ", stderr: " << outcome.err;
}

}  // namespace systole::testing
