#include "schedule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <list>
#include <map>

#include "batch.hpp"

namespace check {
namespace {

using Queue = std::list<Test*>;

/// Every suite advances at the same pace, so a run that is cut short has tried some of each.
Queue interleaved(std::vector<Test>& tests) {
  std::map<std::string, int> sizes, seen;
  for (const Test& test : tests) ++sizes[test.suite()];
  std::multimap<double, Test*> ordered;
  for (Test& test : tests)
    ordered.emplace(static_cast<double>(seen[test.suite()]++) / sizes[test.suite()], &test);
  Queue queue;
  for (const auto& [share, test] : ordered) queue.push_back(test);
  return queue;
}

bool can_share(const Test& a, const Test& b) {
  return a.is_google_test && !a.runs_alone && !b.runs_alone && a.program == b.program &&
         a.variables == b.variables;
}

/// Batches shrink with the queue: few processes are started, and they end together.
std::vector<Test*> take_batch(Queue& queue, int jobs) {
  const auto size = std::clamp<std::ptrdiff_t>(std::ssize(queue) / (2 * jobs - 1), 4, 200);
  std::vector<Test*> tests{queue.front()};
  queue.pop_front();
  for (auto next = queue.begin(); next != queue.end() && std::ssize(tests) < size;) {
    if (can_share(*tests.front(), **next)) {
      tests.push_back(*next);
      next = queue.erase(next);
    } else {
      ++next;
    }
  }
  return tests;
}

/// A test may fail for what an earlier one left in the process, such as a TPU that its own child
/// needs. So it is tried alone, as under CTest, once all the others have had their turn.
void requeue(const Batch& batch, Queue& queue) {
  queue.insert(queue.begin(), batch.unfinished().begin(), batch.unfinished().end());
  if (batch.finished().size() + batch.unfinished().size() == 1) return;
  for (Test* test : batch.finished()) {
    test->runs_alone = test->went_wrong() && test->verdict != Verdict::hung;
    if (test->runs_alone) queue.push_back(test);
  }
}

void keep_log(const Batch& batch, std::ostream& log) {
  std::ifstream lines(batch.log());
  for (std::string line; std::getline(lines, line);) log << line << '\n';
  log << '\n' << std::flush;
}

void print_progress(const std::vector<Test>& tests, int minutes) {
  const auto left = std::ranges::count(tests, Verdict::not_reached, &Test::verdict);
  fmt::print("After {} min, {} are left, and {} have failed.\n", minutes, left,
             std::ranges::count_if(tests, &Test::went_wrong));
  std::fflush(stdout);
}

}  // namespace

void run_tests(std::vector<Test>& tests, const std::filesystem::path& root, const Limits& limits,
               const Deadline& deadline, std::ostream& log) {
  Queue queue = interleaved(tests);
  std::list<Batch> batches;
  int started = 0;
  int minutes = 0;
  while ((!queue.empty() || !batches.empty()) && deadline.tick()) {
    for (auto batch = batches.begin(); batch != batches.end();) {
      if (batch->advance(limits.timeout)) {
        keep_log(*batch, log);
        requeue(*batch, queue);
        batch = batches.erase(batch);
      } else {
        ++batch;
      }
    }
    while (!queue.empty() && std::ssize(batches) < limits.jobs)
      batches.emplace_back(take_batch(queue, limits.jobs), root, ++started);
    if (deadline.seconds() / 60 >= minutes + 1) print_progress(tests, ++minutes);
  }
  for (const Batch& batch : batches) keep_log(batch, log);
}

}  // namespace check
