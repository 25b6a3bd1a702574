#include <cstdio>
#include <string_view>

#include "commands.hpp"

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "lift") commands::become_lifter(argv + 1);

  CLI::App app("Ordinary C++ on TPUs, GPUs and CPUs.", "systole");
  commands::add_devices_command(app);
  commands::add_doctor_command(app);
  commands::add_plugins_command(app);
  commands::add_compile_command(app);
  commands::add_run_command(app);
  commands::add_lift_command(app);
  return support::run(app, argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "systole: %s\n", error.what());
  return 1;
}
