#include "tests.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

namespace check {
namespace {

bool matches(const Test& test, const std::string& pattern) {
  return fnmatch(fmt::format("*{}*", pattern).c_str(), test.name.c_str(), 0) == 0;
}

bool matches_any(const Test& test, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const auto& each) { return matches(test, each); });
}

}  // namespace

std::vector<Test> read_tests(const std::filesystem::path& manifest, const Selection& selection) {
  std::vector<Test> tests;
  for (const auto& entry : nlohmann::json::parse(std::ifstream(manifest))) {
    Test& test = tests.emplace_back();
    entry.at("name").get_to(test.name);
    entry.at("program").get_to(test.program);
    entry.at("is_google_test").get_to(test.is_google_test);
    entry.at("variables").get_to(test.variables);
  }
  for (const std::string& pattern : selection.wanted) {
    if (std::ranges::none_of(tests, [&](const Test& test) { return matches(test, pattern); }))
      throw std::runtime_error(fmt::format("no test matches `{}`; --list shows them", pattern));
  }
  std::ifstream list(selection.listed_in);
  const std::set<std::string> listed{std::istream_iterator<std::string>(list), {}};
  std::erase_if(tests, [&](const Test& test) {
    return (!selection.wanted.empty() && !matches_any(test, selection.wanted)) ||
           (!selection.listed_in.empty() && !listed.contains(test.name)) ||
           matches_any(test, selection.unwanted);
  });
  if (tests.empty()) throw std::runtime_error("these options leave no test to run");
  return tests;
}

}  // namespace check
