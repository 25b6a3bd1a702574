// The commands of `systole`, each in the file of its name.
#pragma once

#include "support/command_line.hpp"

namespace commands {

void add_devices_command(CLI::App& app);
void add_doctor_command(CLI::App& app);
void add_plugins_command(CLI::App& app);
void add_compile_command(CLI::App& app);
void add_run_command(CLI::App& app);
/// Only lists it in the help. `become_lifter` runs it, because the lifter parses its own options.
void add_lift_command(CLI::App& app);

/// Replaces this process with the lifter. `arguments` begins with "lift".
[[noreturn]] void become_lifter(char** arguments);

}  // namespace commands
