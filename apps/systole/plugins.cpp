#include <fmt/core.h>

#include "commands.hpp"
#include "support/fetch.hpp"

namespace commands {

void add_plugins_command(CLI::App& app) {
  const auto platform = std::make_shared<std::string>();
  CLI::App* install = app.add_subcommand("plugins", "Manage PJRT plugins")
                          ->require_subcommand(1)
                          ->add_subcommand("install", "Download a plugin into the cache");
  install->add_option("platform", *platform)->required()->check(CLI::IsMember({"cpu"}));
  install->callback([=] { fmt::print("{}\n", support::fetch(*platform + "-plugin").string()); });
}

}  // namespace commands
