#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/command_line.hpp"
#include "support/fetch.hpp"
#include "systole/devices.hpp"
#include "systole/error.hpp"

namespace {

void list_devices() {
  for (const systole::Device& device : systole::devices()) {
    fmt::print("{}:{}  {}\n", device.platform, device.id, device.kind);
  }
  const systole::PluginInfo plugin = systole::plugin_info();
  fmt::print("plugin: {} (PJRT {}.{})\ntuned kernels: {}\n", plugin.path, plugin.major_version,
             plugin.minor_version, plugin.tuned_kernels ? "yes" : "no");
}

/// `arguments` begins with "lift". Only the tool links LLVM, so only it needs LLVM to be installed.
[[noreturn]] void become_lifter(char** arguments) {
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

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "lift") become_lifter(argv + 1);

  CLI::App app("Ordinary C++ on TPUs, GPUs and CPUs.", "systole");
  app.add_subcommand("devices", "List the devices that programs will run on")
      ->callback(list_devices);
  app.add_subcommand("lift", "Turn C and C++ functions into functions of arrays");

  std::string platform;
  CLI::App* install = app.add_subcommand("plugins", "Manage PJRT plugins")
                          ->require_subcommand(1)
                          ->add_subcommand("install", "Download a plugin into the cache");
  install->add_option("platform", platform)->required()->check(CLI::IsMember({"cpu"}));
  install->callback([&] { fmt::print("{}\n", support::fetch(platform + "-plugin").string()); });

  return support::run(app, argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "systole: %s\n", error.what());
  return 1;
}
