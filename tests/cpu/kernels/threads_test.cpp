#include "cpu/kernels/threads.hpp"

#include <latch>
#include <utility>

#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

/// A pool that is busy until it is destroyed.
class LateThreads : public Threads {
 public:
  ~LateThreads() override {
    for (const auto& [function, data] : queue_) function(data);
  }
  std::int64_t count() const override { return 4; }
  bool schedule(void (*function)(void*), void* data) override {
    queue_.emplace_back(function, data);
    return true;
  }

 private:
  std::vector<std::pair<void (*)(void*), void*>> queue_;
};

class RefusingThreads : public Threads {
 public:
  std::int64_t count() const override { return 4; }
};

void expect_each_task_once(Threads& threads) {
  std::vector<int> runs(100, 0);
  parallel_for(threads, 100, [&](std::int64_t task) { ++runs[task]; });
  EXPECT_EQ(runs, std::vector<int>(100, 1));
}

bool keeps_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  const volatile float half = smallest / 2;
  return half != 0;
}

TEST(ParallelFor, RunsEachTaskOnce) {
  SpawnedThreads threads(5);
  expect_each_task_once(threads);
}

TEST(ParallelFor, DoesNotWaitForHelpersThatAreOnlyQueued) {
  LateThreads threads;
  expect_each_task_once(threads);
}

TEST(ParallelFor, FinishesWhenThePoolRefuses) {
  RefusingThreads threads;
  expect_each_task_once(threads);
}

TEST(ParallelFor, AsksForNoMoreHelpersThanItHasTasksFor) {
  SpawnedThreads threads(5);
  parallel_for(threads, 2, [](std::int64_t /*task*/) {});
  EXPECT_EQ(threads.started(), 1U);
}

TEST(ParallelFor, FlushesDenormalsOnEveryThread) {
  SpawnedThreads threads(3);
  std::latch all_started(3);
  parallel_for(threads, 3, [&](std::int64_t /*task*/) {
    all_started.arrive_and_wait();
    EXPECT_FALSE(keeps_denormals());
  });
}

TEST(ParallelFor, ThrowsWhatATaskThrewOnceTheOthersHaveEnded) {
  SpawnedThreads threads(3);
  std::atomic<int> ended = 0;
  const auto task = [&](std::int64_t index) {
    if (index == 7) throw std::range_error("seven");
    ++ended;
  };
  EXPECT_THROW(parallel_for(threads, 30, task), std::range_error);
  EXPECT_EQ(ended, 29);
}

TEST(Sweep, TurnsAroundEachTimeItMeetsAMatrix) {
  Threads alone;
  std::vector<std::int64_t> first, second;
  sweep(alone, 1, &alone, 3, [&](std::int64_t piece) { first.push_back(piece); });
  sweep(alone, 1, &alone, 3, [&](std::int64_t piece) { second.insert(second.begin(), piece); });
  EXPECT_EQ(first, second);
  std::ranges::sort(first);
  EXPECT_EQ(first, (std::vector<std::int64_t>{0, 1, 2}));
}

TEST(Sweep, VisitsEachPieceOnceWhenCallsFollowEachOtherOnSeveralThreads) {
  const auto repeat = [] {
    SpawnedThreads threads(3);
    std::array<int, 7> visits = {};
    std::array<int, 3> finishes = {};
    for (int call = 1; call <= 300; ++call) {
      sweep(
          threads, 3, &threads, 7, [&](std::int64_t piece) { ++visits[piece]; },
          [&](std::int64_t task) { ++finishes[task]; });
      ASSERT_EQ(std::ranges::count(visits, call) + std::ranges::count(finishes, call), 10);
    }
  };
  const std::jthread other(repeat);
  repeat();
}

TEST(ParallelFor, RestoresTheCallersFloatingPointMode) {
  Threads alone;
  parallel_for(alone, 1, [](std::int64_t /*task*/) {});
  EXPECT_TRUE(keeps_denormals());
}

}  // namespace
}  // namespace systole::detail::kernels
