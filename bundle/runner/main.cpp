// The bundle's `check`. It reads best in the order tests, schedule, batch, report.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "device.hpp"
#include "report.hpp"
#include "schedule.hpp"

namespace check {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::string root, out;
  Selection selection;
  Limits limits;
  double deadline = 450;
  bool list = false;
};

void describe_options(CLI::App& app, Options& options) {
  app.add_option("--root", options.root)->required()->group("");
  app.add_option("pattern", options.selection.wanted, "Run the tests that have one in their name");
  app.add_option("--skip", options.selection.unwanted, "Leave out those that have one of these");
  app.add_option("--from", options.selection.listed_in, "Run those in a file, such as again.txt")
      ->check(CLI::ExistingFile);
  app.add_flag("--list", options.list, "Print the names, and run nothing");
  app.add_option("--out", options.out, "The folder for the results; by default a temporary one");
  app.add_option("--jobs", options.limits.jobs,
                 "Processes at once; by default what fits the device")
      ->check(CLI::Range(1, 1024));
  app.add_option("--deadline", options.deadline, "Seconds for the whole run")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("--timeout", options.limits.timeout, "Seconds for one test")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
}

/// The tests run in the root, where a relative path would mean something else.
void make_paths_absolute() {
  for (const std::string name :
       {"SYSTOLE_PLATFORM", "SYSTOLE_CPU_PLUGIN", "SYSTOLE_CUDA_PLUGIN", "TPU_LIBRARY_PATH",
        "SYSTOLE_CACHE_DIR", "SYSTOLE_TEST_DATA", "SYSTOLE_TEST_GPT2"}) {
    const char* value = std::getenv(name.c_str());
    const fs::path path = value == nullptr ? "" : value;
    if (name == "SYSTOLE_PLATFORM" ? path.has_parent_path() : !path.empty())
      setenv(name.c_str(), absolute(path).c_str(), 1);
  }
}

fs::path make_results_folder(const std::string& wanted) {
  if (!wanted.empty()) {
    std::error_code ignored;
    fs::create_directories(wanted, ignored);
    return wanted;
  }
  std::string name = fs::temp_directory_path() / "systole-check-XXXXXX";
  return mkdtemp(name.data()) == nullptr ? fs::temp_directory_path() : fs::path(name);
}

int run(Options options) {
  const Deadline deadline(options.deadline);
  const fs::path root = fs::absolute(options.root);
  std::vector<Test> tests = read_tests(root / "tests.json", options.selection);
  if (options.list) {
    for (const Test& test : tests) fmt::print("{}\n", test.name);
    return 0;
  }
  make_paths_absolute();
  fs::create_directories(root / "tmp");
  const Device device = find_device(root, deadline);
  const fs::path out = make_results_folder(options.out);
  std::ofstream log(out / "check.log");
  if (!log) throw std::runtime_error(fmt::format("cannot write in {}; give --out", out.string()));

  // The suite's flags hurry the CPU's compiler, and another plugin stops at a flag that it lacks.
  if (device.platform != "cpu" || std::getenv("XLA_FLAGS") != nullptr) {
    for (Test& test : tests) test.variables.erase("XLA_FLAGS");
  }
  if (options.limits.jobs == 0) options.limits.jobs = device.jobs();
  fmt::print("{} tests on {} ({}), {} at a time, with {}\n", tests.size(), device.platform,
             device.kind, options.limits.jobs, device.plugin);
  std::fflush(stdout);

  run_tests(tests, root, options.limits, deadline, log);
  print_report(tests, deadline.seconds());
  write_results(tests, device, deadline.seconds(), out);
  fmt::print("The log and the results are in {}\n", out.string());
  if (std::ranges::any_of(tests, &Test::went_wrong)) return 1;
  return std::ranges::count(tests, Verdict::not_reached, &Test::verdict) > 0 ? 3 : 0;
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) try {
  CLI::App app("Runs Systole's tests on this machine's device.", "check");
  check::Options options;
  check::describe_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return check::run(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "check: %s\n", error.what());
  return 1;
}
