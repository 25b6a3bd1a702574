#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "commands.hpp"
#include "support/fetch.hpp"
#include "systole/error.hpp"

namespace commands {

void add_lift_command(CLI::App& app) {
  app.add_subcommand("lift", "Turn C and C++ functions into functions of arrays");
}

// Only the tool links LLVM, so only it needs LLVM to be installed.
void become_lifter(char** arguments) {
  std::string tool = support::libexec() / "systole-lift";
  if (!std::filesystem::exists(tool)) {
    throw systole::Error(
        "this Systole was built without its lifter; install llvm-19-dev and clang-19, and build "
        "it again");
  }
  arguments[0] = tool.data();
  execv(tool.c_str(), arguments);
  throw systole::Error(fmt::format("cannot run {}: {}", tool, std::strerror(errno)));
}

}  // namespace commands
