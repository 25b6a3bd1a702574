#include <thread>

#include "capi/support.hpp"

namespace systole::testing::c {
namespace {

using CFunctions = Scoped;

template <class Transform>
Function transformed(Transform transform, const Function& f,
                     const std::vector<int32_t>& positions) {
  return own(call(transform, f.get(), positions.data(), positions.size()));
}

Function plain(size_t result_count, systole_function_body body) {
  return own(call(systole_function_new, result_count, body, nullptr, nullptr));
}

/// (a, b) -> (sum(a * a * b), a + b)
Function weighted_squares() {
  return function(2, [](systole_array** results, Handles x) {
    results[0] = call(systole_sum, call(systole_multiply, call(systole_square, x[0]), x[1]),
                      nullptr, 0, false);
    results[1] = call(systole_add, x[0], x[1]);
  });
}

::testing::AssertionResult call_fails(const Function& f,
                                      const std::vector<systole_array*>& arguments,
                                      systole_status status, std::string_view cause) {
  const std::vector<systole_array*> cleared(call(systole_function_result_count, f.get()));
  std::vector results(cleared.size(), scalar(0));
  const auto outcome = fails(systole_function_call(results.data(), results.size(), f.get(),
                                                   arguments.data(), arguments.size()),
                             status, cause);
  EXPECT_EQ(results, cleared);
  return outcome;
}

TEST_F(CFunctions, GradientsFollowTheResultsInTheOrderAskedFor) {
  const Function f = transformed(systole_value_and_grad, weighted_squares(), {1, 0});
  const auto results = run(f, {vector({1, 2}), vector({3, 5})});
  ASSERT_EQ(results.size(), 4);
  EXPECT_TRUE(is(results[0], "f32[]", {23}));
  EXPECT_TRUE(is(results[1], "f32[2]", {4, 7}));
  EXPECT_TRUE(is(results[2], "f32[2]", {1, 4}));
  EXPECT_TRUE(is(results[3], "f32[2]", {6, 20}));
}

TEST_F(CFunctions, StopGradientHoldsItsOperandFixed) {
  const Function f = function(1, [](systole_array** results, Handles x) {
    results[0] = call(systole_multiply, x[0], call(systole_stop_gradient, x[0]));
  });
  EXPECT_TRUE(is(run(transformed(systole_value_and_grad, f, {0}), {scalar(3)})[1], "f32[]", {3}));
}

TEST_F(CFunctions, TransformsNest) {
  const Function slopes =
      transformed(systole_vmap, transformed(systole_value_and_grad, weighted_squares(), {0}), {0});
  const auto results = run(transformed(systole_jit, slopes, {}), {vector({1, 2, 3}), scalar(10)});
  EXPECT_TRUE(is(results[2], "f32[3]", {20, 40, 60}));
}

TEST_F(CFunctions, JitTracesOnceForEachTypeOnAnyThread) {
  int traces = 0;
  const Function f = transformed(systole_jit,
                                 function(1,
                                          [&](systole_array** results, Handles x) {
                                            ++traces;
                                            results[0] = call(systole_square, x[0]);
                                          }),
                                 {});
  EXPECT_TRUE(is(run(f, {scalar(3)})[0], "f32[]", {9}));
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      check(systole_scope_begin());
      EXPECT_TRUE(is(run(f, {scalar(4)})[0], "f32[]", {16}));
      check(systole_scope_end());
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(traces, 1);
  EXPECT_TRUE(is(run(f, {vector({5})})[0], "f32[1]", {25}));
  EXPECT_EQ(traces, 2);
}

TEST_F(CFunctions, ADonatedArgumentCannotBeUsedAgain) {
  const Function f = transformed(systole_jit, weighted_squares(), {1});
  const std::vector arguments{vector({1, 2}), vector({3, 5})};
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL,
                    "`result_count` is 1, and must be the number of results, 2",
                    systole_function_call, 1, f.get(), arguments.data(), 2));
  EXPECT_TRUE(is(run(f, arguments)[1], "f32[2]", {4, 7}));
  EXPECT_TRUE(is(arguments[0], "f32[2]", {1, 2}));
  EXPECT_TRUE(fails(SYSTOLE_FAILED, "was donated", systole_exp, arguments[1]));
}

TEST_F(CFunctions, LoopsRunOnTheDevice) {
  const Function small = function(1, [](systole_array** results, Handles x) {
    results[0] = call(systole_less, x[0], scalar(100));
  });
  const Function squared = function(
      1, [](systole_array** results, Handles x) { results[0] = call(systole_square, x[0]); });
  const Function loop = own(call(systole_while_loop, small.get(), squared.get()));
  const auto results = run(transformed(systole_value_and_grad, loop, {0}), {scalar(2)});
  EXPECT_TRUE(is(results[0], "f32[]", {256}));
  EXPECT_TRUE(is(results[1], "f32[]", {8 * 128}));

  const Function step = function(2, [](systole_array** next, Handles x) {
    next[0] = call(systole_add, x[0], x[1]);
    next[1] = x[0];
  });
  const Function totals = own(call(systole_scan, step.get(), 1));
  const auto scanned = run(totals, {scalar(10), vector({1, 2, 3})});
  EXPECT_TRUE(is(scanned[0], "f32[]", {16}));
  EXPECT_TRUE(is(scanned[1], "f32[3]", {10, 11, 13}));
  EXPECT_TRUE(call_fails(totals, {scalar(10)}, SYSTOLE_FAILED, "at least one to scan over"));
  EXPECT_TRUE(call_fails(loop, {scalar(1), scalar(2)}, SYSTOLE_FAILED, "while_loop"));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "too few for a carry of 3", systole_scan, step.get(), 3));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "must have 1 result", systole_while_loop, step.get(),
                    step.get()));
}

TEST_F(CFunctions, ABodyMayReturnAnArgumentOrOneHandleTwice) {
  const Function f =
      plain(3, [](systole_array** results, size_t, systole_array* const* x, size_t, void*) {
        const systole_status status = systole_negative(&results[0], x[0]);
        results[1] = results[0];
        results[2] = x[0];
        return status;
      });
  systole_array* x = scalar(3);
  const auto results = run(f, {x});
  EXPECT_TRUE(is(results[1], "f32[]", {-3}));
  EXPECT_TRUE(is(results[2], "f32[]", {3}));
  EXPECT_TRUE(is(x, "f32[]", {3}));
}

TEST_F(CFunctions, ABodyCannotEndItsCallersScope) {
  const Function f = plain(0, [](systole_array**, size_t, systole_array* const*, size_t, void*) {
    return systole_scope_end();
  });
  EXPECT_TRUE(call_fails(f, {}, SYSTOLE_INVALID_CALL, "no scope is open"));
}

TEST_F(CFunctions, ABodysFailureReachesTheCallerAndFreesWhatItStored) {
  const auto fails_under_jit = [](systole_status status, const char* cause,
                                  systole_function_body body) {
    return call_fails(transformed(systole_jit, plain(2, body), {}), {vector({1, 2})}, status,
                      cause);
  };
  EXPECT_TRUE(
      fails_under_jit(SYSTOLE_FAILED, "my reason", [](auto results, size_t, auto x, size_t, void*) {
        check(systole_exp(results, x[0]));
        return systole_fail("my reason");
      }));
  EXPECT_TRUE(fails_under_jit(77, "returned the status 77",
                              [](auto, size_t, auto, size_t, void*) { return 77; }));
  EXPECT_TRUE(fails_under_jit(
      SYSTOLE_INVALID_CALL, "stored no array in `results[1]`",
      [](auto results, size_t, auto x, size_t, void*) { return systole_exp(results, x[0]); }));
  EXPECT_TRUE(fails_under_jit(
      SYSTOLE_FAILED, "is being traced by jit",
      [](auto, size_t, auto x, size_t count, void*) { return systole_wait(x, count); }));
  EXPECT_TRUE(
      fails_under_jit(SYSTOLE_FAILED, "a callback threw",
                      [](auto, size_t, auto, size_t, void*) -> systole_status { throw 5; }));
  EXPECT_TRUE(fails_under_jit(
      SYSTOLE_OUT_OF_HOST_MEMORY, "out of memory",
      [](auto, size_t, auto, size_t, void*) -> systole_status { throw std::bad_alloc(); }));
  EXPECT_TRUE(is(call(systole_square, scalar(3)), "f32[]", {9}));
}

TEST_F(CFunctions, WrongPositionsAreRefused) {
  const Function f = weighted_squares();
  const std::array<int32_t, 3> positions{0, 0, -1};
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "holds 0 twice", systole_value_and_grad, f.get(),
                    positions.data(), 2));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "holds -1", systole_jit, f.get(), &positions[2], 1));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "is empty", systole_vmap, f.get(), nullptr, 0));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "has no result", systole_value_and_grad,
                    function(0, {}).get(), positions.data(), 1));
  const std::vector arguments{vector({1}), integers({1})};
  EXPECT_TRUE(call_fails(transformed(systole_value_and_grad, f, {2}), arguments, SYSTOLE_FAILED,
                         "none at position 2"));
  EXPECT_TRUE(call_fails(transformed(systole_vmap, f, {2}), arguments, SYSTOLE_FAILED,
                         "none at position 2"));
  EXPECT_TRUE(call_fails(transformed(systole_jit, f, {2}), arguments, SYSTOLE_FAILED,
                         "cannot donate argument 2"));
  EXPECT_TRUE(call_fails(transformed(systole_value_and_grad, f, {1}), arguments, SYSTOLE_FAILED,
                         "argument 1 is i32[1]"));
}

TEST_F(CFunctions, APayloadIsDestroyedOnceAfterItsLastUser) {
  int destroyed = 0;
  const systole_destructor count = [](void* payload) { ++*static_cast<int*>(payload); };
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "`body` is NULL", systole_function_new, 0, nullptr,
                    &destroyed, count));
  EXPECT_EQ(destroyed, 1);

  const systole_function_body nothing = [](auto, size_t, auto, size_t, void*) { return 0; };
  Function f = own(call(systole_function_new, 0, nothing, &destroyed, count));
  f = transformed(systole_jit, f, {});
  f = own(call(systole_function_retain, f.get()));
  EXPECT_TRUE(run(f, {}).empty());
  EXPECT_EQ(destroyed, 1);
  f = nullptr;
  EXPECT_EQ(destroyed, 2);
}

}  // namespace
}  // namespace systole::testing::c
