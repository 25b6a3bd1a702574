#include "batch.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <utility>

namespace check {
namespace {

namespace fs = std::filesystem;

/// After a fault on a GPU every later call fails, and only a new process gets over it.
constexpr int kMostFailuresInARow = 3;

constexpr std::string_view kStart = "[ RUN      ] ";
constexpr std::array<std::pair<std::string_view, Verdict>, 3> kEnds{{
    {"[       OK ] ", Verdict::passed},
    {"[  SKIPPED ] ", Verdict::skipped},
    {"[  FAILED  ] ", Verdict::failed},
}};

/// The name after `mark`, which follows a test's own output if that lacks a newline.
std::string name_after(std::string_view mark, const std::string& line) {
  const std::size_t place = line.find(mark);
  if (place == std::string::npos) return "";
  const std::size_t start = place + mark.size();
  return line.substr(start, line.find_first_of(" ,", start) - start);
}

Command command_for(const std::vector<Test*>& tests, const fs::path& root, const fs::path& log) {
  const Test& first = *tests.front();
  Command command{.words = {root / "bin" / first.program},
                  .folder = root,
                  .variables = first.variables,
                  .out = log,
                  .err = log};
  // What a killed test leaves behind then goes with the rest of the root.
  command.variables["TMPDIR"] = root / "tmp";
  if (!first.is_google_test) return command;
  std::string filter = "--gtest_filter=";
  for (const Test* test : tests) filter += test->name + ':';
  command.words.insert(command.words.end(), {filter, "--gtest_color=no", "--gtest_brief=0"});
  return command;
}

fs::path new_log(const fs::path& root, int number) {
  fs::path log = root / fmt::format("tmp/batch-{}.log", number);
  const std::ofstream empty(log);
  return log;
}

}  // namespace

Batch::Batch(std::vector<Test*> tests, const fs::path& root, int number)
    : unfinished_(std::move(tests)),
      log_(new_log(root, number)),
      reader_(log_),
      child_(command_for(unfinished_, root, log_)) {}

bool Batch::advance(double timeout) {
  const std::optional<int> status = child_.poll();
  if (was_killed_) return status.has_value();
  read_log();
  if (!status) {
    const bool hangs = watch_.seconds() > timeout;
    if (hangs) blame(Verdict::hung, fmt::format("It was stopped after {:g} s.", timeout));
    was_killed_ = hangs || (failures_in_a_row_ >= kMostFailuresInARow && !unfinished_.empty());
    if (was_killed_) child_.kill();
    return false;
  }
  const bool some_failed = std::ranges::any_of(finished_, &Test::went_wrong);
  const bool is_explained = *status == 0 || (some_failed && WIFEXITED(*status));
  const bool is_whole_program = !unfinished_.empty() && !unfinished_.front()->is_google_test;
  if (is_whole_program && *status == 0) {
    finish(unfinished_.front(), Verdict::passed);
  } else if (!unfinished_.empty() || !is_explained) {
    blame(is_whole_program && WIFEXITED(*status) ? Verdict::failed : Verdict::crashed,
          fmt::format("The process ended with {}.", describe_status(*status)));
  }
  return true;
}

void Batch::read_log() {
  reader_.clear();
  for (std::string part; std::getline(reader_, part);) {
    partial_line_ += part;
    if (!reader_.eof()) read_line(std::exchange(partial_line_, ""));
  }
}

void Batch::read_line(const std::string& line) {
  const auto next = std::ranges::find(unfinished_, name_after(kStart, line), &Test::name);
  if (next != unfinished_.end()) {
    running_ = *next;
    output_.clear();
    watch_ = {};
    return;
  }
  for (const auto& [mark, verdict] : kEnds) {
    if (running_ == nullptr || name_after(mark, line) != running_->name) continue;
    finish(running_, verdict);
    return;
  }
  output_ += line + '\n';
}

void Batch::finish(Test* test, Verdict verdict) {
  test->verdict = verdict;
  test->seconds = std::exchange(watch_, {}).seconds();
  test->output = std::exchange(output_, "");
  failures_in_a_row_ = test->went_wrong() ? failures_in_a_row_ + 1 : 0;
  if (std::erase(unfinished_, test) > 0) finished_.push_back(test);
  running_ = nullptr;
}

/// Some test always takes the blame, so that the run moves on: outside a test it is the last one,
/// as for a crash at exit, or else the first.
void Batch::blame(Verdict verdict, const std::string& cause) {
  Test* test = running_;
  if (test == nullptr) test = finished_.empty() ? unfinished_.front() : finished_.back();
  output_ = fmt::format("{}\n{}{}", cause, output_, partial_line_);
  finish(test, verdict);
}

}  // namespace check
