#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "child.hpp"
#include "deadline.hpp"
#include "tests.hpp"

namespace check {

/// One process that runs several tests, since starting an accelerator's client takes seconds.
/// Verdicts are read from GoogleTest's output as it appears, so they survive a crash.
class Batch {
 public:
  /// The tests share a program and variables. `number` names the batch's files.
  Batch(std::vector<Test*> tests, const std::filesystem::path& root, int number);

  /// Notes the verdicts so far, and stops a test that has taken `timeout` seconds. Returns whether
  /// the process has ended.
  bool advance(double timeout);

  const std::vector<Test*>& finished() const { return finished_; }
  const std::vector<Test*>& unfinished() const { return unfinished_; }
  const std::filesystem::path& log() const { return log_; }

 private:
  void read_log();
  void read_line(const std::string& line);
  void finish(Test* test, Verdict verdict);
  void blame(Verdict verdict, const std::string& cause);

  std::vector<Test*> unfinished_, finished_;
  std::filesystem::path log_;
  std::ifstream reader_;
  Child child_;
  Test* running_ = nullptr;
  /// Since the last test began or ended.
  Stopwatch watch_;
  std::string output_, partial_line_;
  int failures_in_a_row_ = 0;
  bool was_killed_ = false;
};

}  // namespace check
