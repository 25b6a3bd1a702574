#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "commands.hpp"
#include "systole/executable.hpp"
#include "systole/io.hpp"
#include "systole/print.hpp"

namespace commands {
namespace {

namespace sy = systole;
using Arrays = std::vector<sy::Array>;

struct RunSettings {
  std::string program, output;
  std::vector<std::string> arguments;
  int repeat = 0;
};

/// They are read afresh for each run that may have used them up.
Arrays load_arguments(const RunSettings& settings) {
  Arrays arguments;
  for (const std::string& path : settings.arguments) arguments.push_back(sy::io::load_npy(path));
  return arguments;
}

void report_time(const sy::Executable& executable, const RunSettings& settings) {
  std::vector<double> times;
  Arrays arguments;
  for (int i = 0; i < settings.repeat; ++i) {
    if (i == 0 || executable.donates()) arguments = load_arguments(settings);
    sy::block_until_ready(arguments);
    const auto start = std::chrono::steady_clock::now();
    sy::block_until_ready(executable(arguments));
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::ranges::sort(times);
  fmt::print("{} more runs: median {:.3f} ms, fastest {:.3f} ms, slowest {:.3f} ms\n", times.size(),
             times[times.size() / 2], times.front(), times.back());
}

void run(const RunSettings& settings) {
  const std::filesystem::path folder = settings.output;
  const Arrays arguments = load_arguments(settings);
  const sy::Executable executable = sy::load_executable(settings.program);
  const Arrays results = executable(arguments);
  sy::block_until_ready(results);
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error)
    throw sy::Error(
        fmt::format("cannot make the folder {:?}: {}", settings.output, error.message()));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (folder.empty()) {
      fmt::print("{}\n", to_string(results[i]));
      continue;
    }
    const std::filesystem::path file = folder / fmt::format("{}.npy", i);
    sy::io::save_npy(file, results[i]);
    fmt::print("{}  {}\n", file.string(), to_string(executable.results()[i]));
  }
  if (settings.repeat > 0) report_time(executable, settings);
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto settings = std::make_shared<RunSettings>();
  CLI::App* command = app.add_subcommand("run", "Run StableHLO or a compiled file on .npy files");
  command->add_option("program", settings->program, "StableHLO, or what `systole compile` wrote")
      ->required();
  command->add_option("arguments", settings->arguments, "One .npy file for each");
  command->add_option("-o,--output", settings->output,
                      "The folder for 0.npy, 1.npy, ...; without it the results are printed");
  command->add_option("--repeat", settings->repeat, "Time so many more runs")
      ->check(CLI::Range(1, 100'000'000));
  command->callback([settings] { run(*settings); });
}

}  // namespace commands
