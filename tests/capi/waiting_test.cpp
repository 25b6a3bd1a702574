#include <future>
#include <thread>

#include "capi/support.hpp"

namespace systole::testing::c {
namespace {

using CWaiting = Scoped;

/// Calls `act` from the callback. The future is ready once the payload has been destroyed.
using Action = std::function<void(systole_status, const char*)>;
std::future<void> on_ready(const std::vector<systole_array*>& arrays, Action act) {
  struct Payload {
    Action act;
    std::promise<void> destroyed;
  };
  auto* const payload = new Payload{std::move(act), {}};
  std::future<void> destroyed = payload->destroyed.get_future();
  check(systole_on_ready(
      arrays.data(), arrays.size(),
      [](systole_status status, const char* message, void* data) {
        static_cast<Payload*>(data)->act(status, message);
      },
      payload,
      [](void* data) {
        std::promise<void> last = std::move(static_cast<Payload*>(data)->destroyed);
        delete static_cast<Payload*>(data);
        last.set_value();
      }));
  return destroyed;
}

/// (count, m) -> (0, m to the power of 2^count)
Executable repeated_squaring(const std::vector<systole_array*>& like) {
  const Function test = function(1, [](systole_array** results, Handles x) {
    results[0] = call(systole_greater, x[0], scalar(0));
  });
  const Function body = function(2, [](systole_array** results, Handles x) {
    results[0] = call(systole_subtract, x[0], scalar(1));
    results[1] = call(systole_matmul, x[1], x[1]);
  });
  const Function loop = own(call(systole_while_loop, test.get(), body.get()));
  return own(call(systole_compile_function, loop.get(), like.data(), like.size(), nullptr));
}

TEST_F(CWaiting, ExecuteReturnsBeforeTheWorkEnds) {
  systole_array* const identity = call(systole_eye, SYSTOLE_F32, 128);
  const Executable program = repeated_squaring({scalar(0), identity});
  // Longer and longer runs, so that no speed is assumed.
  std::vector<systole_array*> results;
  bool ready = true;
  for (int count = 256; ready && count <= 1 << 16; count *= 4) {
    results = run(program, {scalar(count), identity});
    ready = call(systole_is_ready, results.data(), results.size());
  }
  EXPECT_FALSE(ready);

  int calls = 0;
  auto done = on_ready(results, [&](systole_status status, const char* message) {
    ++calls;
    EXPECT_EQ(status, SYSTOLE_OK);
    EXPECT_EQ(message, nullptr);
    EXPECT_TRUE(call(systole_is_ready, results.data(), results.size()));
  });
  check(systole_wait(results.data(), results.size()));
  EXPECT_TRUE(call(systole_is_ready, results.data(), results.size()));
  done.get();
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(elements<float>(results[1]), elements<float>(identity));
}

TEST_F(CWaiting, ACallbackRunsElsewhereAndMayComputeReadAndRegisterAnother) {
  systole_array* const x = call(systole_square, vector({2, 3}));
  const std::thread::id caller = std::this_thread::get_id();
  std::future<void> second;
  int calls = 0;
  on_ready({x}, [&](systole_status, const char*) {
    EXPECT_NE(std::this_thread::get_id(), caller);
    check(systole_scope_begin());
    EXPECT_TRUE(is(call(systole_negative, x), "f32[2]", {-4, -9}));
    second = on_ready({}, [&](systole_status, const char*) { ++calls; });
  }).get();
  second.get();
  EXPECT_EQ(calls, 1);
}

TEST_F(CWaiting, EveryCallbackRunsOnceThoughItsArraysWereFreed) {
  int calls = 0;
  std::vector<std::future<void>> all;
  for (int i = 0; i < 200; ++i) {
    systole_array* const x = call(systole_exp, vector(std::vector<float>(5000, 1)));
    all.push_back(on_ready(
        {x, x}, [&](systole_status status, const char*) { calls += status == SYSTOLE_OK; }));
    systole_array_free(x);
  }
  for (auto& done : all) done.get();
  EXPECT_EQ(calls, 200);
}

TEST_F(CWaiting, ARefusedCallbackIsNotCalledAndItsPayloadIsDestroyed) {
  int destroyed = 0;
  systole_array* const missing = nullptr;
  const systole_status status = systole_on_ready(
      &missing, 1, [](systole_status, const char*, void*) { ADD_FAILURE(); }, &destroyed,
      [](void* payload) { ++*static_cast<int*>(payload); });
  EXPECT_TRUE(fails(status, SYSTOLE_INVALID_CALL, "`arrays[0]` is a NULL handle"));
  EXPECT_EQ(destroyed, 1);
}

}  // namespace
}  // namespace systole::testing::c
