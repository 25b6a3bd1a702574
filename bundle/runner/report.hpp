#pragma once

#include <filesystem>
#include <vector>

#include "device.hpp"
#include "tests.hpp"

namespace check {

/// The counts, and a line for each of the first failures.
void print_report(const std::vector<Test>& tests, double seconds);

/// Writes check.json, and into again.txt the names of the tests that failed or were not reached.
void write_results(const std::vector<Test>& tests, const Device& device, double seconds,
                   const std::filesystem::path& folder);

}  // namespace check
