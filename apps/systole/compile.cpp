#include <fmt/core.h>

#include "commands.hpp"
#include "support/figures.hpp"
#include "systole/executable.hpp"

namespace commands {
namespace {

struct CompileSettings {
  std::string module, output;
  systole::CompileOptions options;
};

void compile(const CompileSettings& settings) {
  const systole::Executable executable =
      systole::load_executable(settings.module, settings.options);
  if (!settings.output.empty()) executable.save(settings.output);
  fmt::print("target      {}\n", executable.target());
  const auto list = [](std::string_view role, const std::vector<systole::ArrayType>& types) {
    for (std::size_t i = 0; i < types.size(); ++i)
      fmt::print("{:<11} {}\n", fmt::format("{} {}", role, i), to_string(types[i]));
  };
  list("argument", executable.parameters());
  list("result", executable.results());
  const systole::MemoryUse memory = executable.memory();
  using support::in_bytes;
  fmt::print("memory      {}: arguments {}, results {}, temporary {}, code {}{}\n",
             in_bytes(memory.total()), in_bytes(memory.arguments), in_bytes(memory.results),
             in_bytes(memory.temporary), in_bytes(memory.code),
             memory.reused > 0 ? ", less " + in_bytes(memory.reused) + " if donated" : "");
}

}  // namespace

void add_compile_command(CLI::App& app) {
  const auto settings = std::make_shared<CompileSettings>();
  CLI::App* command = app.add_subcommand("compile", "Compile StableHLO, also for absent hardware");
  command->add_option("module", settings->module, "StableHLO, as text or bytecode")->required();
  command->add_option("-t,--target", settings->options.target,
                      "Such as cpu, cuda:h100 or tpu:v5e:2x2; by default this machine's device");
  command->add_option("-o,--output", settings->output, "The file for `systole run`");
  command
      ->add_option("--donate", settings->options.donate, "Arguments that a call may use up, as 0,2")
      ->delimiter(',');
  command->callback([settings] { compile(*settings); });
}

}  // namespace commands
