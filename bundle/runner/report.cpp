#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace check {
namespace {

constexpr std::array kVerdicts{"not reached", "passed", "skipped", "failed", "crashed", "hung"};
constexpr int kMostListed = 15;

const char* name_of(Verdict verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }

std::string in_one_line(const std::string& output) {
  constexpr std::size_t kWidth = 200;
  std::istringstream words(output);
  std::string line;
  for (std::string word; line.size() <= kWidth && words >> word;) {
    // The folders of the machine that built the tests mean nothing here.
    const std::size_t tests = word.find("/tests/");
    line += ' ' + (tests == std::string::npos ? word : word.substr(tests + 1));
  }
  return line.size() > kWidth ? line.substr(0, kWidth) + "..." : line;
}

template <class Predicate>
void print_suites(std::string_view title, const std::vector<Test>& tests, Predicate counts) {
  std::map<std::string, int> suites;
  for (const Test& test : tests) {
    if (counts(test)) ++suites[test.suite()];
  }
  if (suites.empty()) return;
  std::multimap<int, std::string, std::greater<>> largest;
  for (const auto& [suite, count] : suites) largest.emplace(count, suite);
  std::string line;
  int listed = 0;
  for (const auto& [count, suite] : largest) {
    if (++listed > kMostListed) break;
    line += fmt::format("{}{} ({})", listed == 1 ? "" : ", ", suite, count);
  }
  if (listed > kMostListed) line += fmt::format(", and {} more", suites.size() - kMostListed);
  fmt::print("{}: {}\n", title, line);
}

void write_file(const std::filesystem::path& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write " + path.string());
}

}  // namespace

void print_report(const std::vector<Test>& tests, double seconds) {
  int failures = 0;
  for (const Test& test : tests) {
    if (test.went_wrong() && ++failures <= kMostListed)
      fmt::print("{} {}\n   {}\n", test.name, name_of(test.verdict), in_one_line(test.output));
  }
  if (failures > kMostListed) print_suites("All failures", tests, std::mem_fn(&Test::went_wrong));
  print_suites("Passed only in a process of their own", tests,
               [](const Test& test) { return test.runs_alone && test.verdict == Verdict::passed; });
  print_suites("Not reached", tests,
               [](const Test& test) { return test.verdict == Verdict::not_reached; });
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(tests, verdict, &Test::verdict);
  };
  fmt::print("{} passed, {} failed, {} skipped and {} not reached, in {:.0f} s.\n",
             count(Verdict::passed), failures, count(Verdict::skipped), count(Verdict::not_reached),
             seconds);
}

void write_results(const std::vector<Test>& tests, const Device& device, double seconds,
                   const std::filesystem::path& folder) {
  nlohmann::json results{{"platform", device.platform},
                         {"device", device.kind},
                         {"plugin", device.plugin},
                         {"seconds", seconds}};
  std::string again;
  for (const Test& test : tests) {
    results["tests"].push_back({{"name", test.name},
                                {"verdict", name_of(test.verdict)},
                                {"seconds", test.seconds},
                                {"failed_beside_others", test.runs_alone},
                                {"output", test.output}});
    if (test.went_wrong() || test.verdict == Verdict::not_reached) again += test.name + '\n';
  }
  write_file(folder / "check.json",
             results.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  write_file(folder / "again.txt", again);
}

}  // namespace check
