#pragma once

#include <filesystem>
#include <ostream>
#include <vector>

#include "deadline.hpp"
#include "tests.hpp"

namespace check {

struct Limits {
  int jobs = 0;
  /// For one test, in seconds.
  double timeout = 150;
};

/// Gives each test its verdict, as far as the time allows, and writes all their output to `log`.
void run_tests(std::vector<Test>& tests, const std::filesystem::path& root, const Limits& limits,
               const Deadline& deadline, std::ostream& log);

}  // namespace check
