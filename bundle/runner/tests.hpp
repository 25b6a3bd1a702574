#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "child.hpp"

namespace check {

enum class Verdict : std::uint8_t { not_reached, passed, skipped, failed, crashed, hung };

struct Test {
  std::string name, program;
  /// Otherwise the whole program is the test, and its status the verdict.
  bool is_google_test = true;
  Variables variables;

  Verdict verdict = Verdict::not_reached;
  double seconds = 0;
  std::string output;
  /// Whether it failed in a process that it shared, and so gets one of its own.
  bool runs_alone = false;

  std::string suite() const { return name.substr(0, name.find('.')); }
  bool went_wrong() const { return verdict >= Verdict::failed; }
};

struct Selection {
  /// Parts of names, with the shell's wildcards.
  std::vector<std::string> wanted, unwanted;
  /// A file of whole names.
  std::string listed_in;
};

/// The chosen tests of the tests.json that pack.py wrote.
std::vector<Test> read_tests(const std::filesystem::path& manifest, const Selection& selection);

}  // namespace check
