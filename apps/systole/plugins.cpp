#include <fmt/core.h>

#include <filesystem>

#include "commands.hpp"
#include "support/fetch.hpp"
#include "support/figures.hpp"
#include "systole/devices.hpp"
#include "systole/error.hpp"

namespace commands {
namespace {

namespace fs = std::filesystem;

bool holds(const systole::InstalledPlugin& plugin, const std::string& file) {
  std::error_code ignored;
  return !file.empty() &&
         fs::weakly_canonical(file, ignored)
             .string()
             .starts_with((fs::weakly_canonical(plugin.folder, ignored) / "").string());
}

/// Another process may be removing the files.
std::int64_t size_of(const fs::path& folder) {
  std::int64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code no_file;
    const std::uintmax_t size = entry->file_size(no_file);
    if (!no_file) bytes += static_cast<std::int64_t>(size);
  }
  return bytes;
}

void list() {
  const std::string in_use = systole::diagnose().plugin;
  bool is_listed = false;
  const auto print = [](bool marked, auto name, auto version, auto size, auto place) {
    fmt::print("{} {:13}  {:9}  {:>9}  {}\n", marked ? '*' : ' ', name, version, size, place);
  };
  print(false, "NAME", "VERSION", "SIZE", "PATH (* is in use)");
  for (const systole::InstalledPlugin& plugin : systole::installed_plugins()) {
    is_listed |= holds(plugin, in_use);
    print(holds(plugin, in_use), plugin.name, plugin.version,
          support::in_bytes(size_of(plugin.folder)), plugin.folder);
  }
  if (!is_listed && !in_use.empty()) print(true, "(by path)", "", "", in_use);
}

void install(const std::string& name) {
  const std::string fitting = name == "cuda" ? systole::recommended_plugin(name) : name;
  fmt::print("{}\n", support::fetch(fitting + "-plugin", /*show_progress=*/true).string());
}

/// Empty if a variable names the plugin, or it came with the library. One in the cache is installed
/// again, which does nothing unless it is damaged or does not fit. cuda12 fits every GPU.
std::string download_for(const systole::Diagnosis& found) {
  for (const systole::InstalledPlugin& plugin : systole::installed_plugins()) {
    if (plugin.in_cache && holds(plugin, found.plugin) && found.platform != "other") {
      return plugin.name == "cuda12" ? plugin.name : found.platform;
    }
  }
  return found.plugin.empty() ? found.platform : "";
}

void install_what_fits() {
  const systole::Diagnosis found = systole::diagnose();
  if (const std::string name = download_for(found); !name.empty()) {
    install(name);
  } else {
    fmt::print("{}\n", found.plugin);
  }
  std::fflush(stdout);
  for (const std::string& problem : systole::diagnose().problems)
    fmt::print(stderr, "note: {}\n", problem);
}

/// "cuda" is every plugin that `install cuda` may have chosen.
void remove(const std::string& name) {
  bool removed = false;
  std::string kept;
  for (const systole::InstalledPlugin& plugin : systole::installed_plugins()) {
    if (plugin.name != name && (name != "cuda" || plugin.name != "cuda12")) continue;
    if (!plugin.in_cache) {
      kept = fmt::format("; {} is part of Systole's own install", plugin.folder);
      continue;
    }
    support::discard("plugins" / fs::path(plugin.folder).filename());
    fmt::print("Removed {}\n", plugin.folder);
    removed = true;
  }
  if (!removed) throw systole::Error(fmt::format("the cache has no {} plugin{}", name, kept));
}

}  // namespace

void add_plugins_command(CLI::App& app) {
  CLI::App* plugins = app.add_subcommand("plugins", "Manage PJRT plugins")->require_subcommand(1);
  const auto name = std::make_shared<std::string>("auto");
  std::vector<std::string> names{"cpu", "tpu", "cuda", "cuda12", "cuda-compiler"};

  plugins->add_subcommand("list", "Show the installed plugins, and which is in use")
      ->callback(list);

  CLI::App* remover =
      plugins->add_subcommand("remove", "Delete every version of a plugin from the cache");
  remover->add_option("name", *name)->required()->check(CLI::IsMember(names));
  remover->callback([name] { remove(*name); });

  names.emplace_back("auto");
  CLI::App* installer = plugins->add_subcommand("install", "Download a plugin into the cache");
  installer->add_option("name", *name, "By default, the one that fits the hardware")
      ->check(CLI::IsMember(names));
  installer->footer(
      "cuda gets cuda12 if the driver or the GPU is too old for CUDA 13.\n"
      "cuda-compiler can compile for a GPU, but not run on one.");
  installer->callback([name] { *name == "auto" ? install_what_fits() : install(*name); });
}

}  // namespace commands
