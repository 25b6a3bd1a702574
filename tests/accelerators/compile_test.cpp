// The vendors' compilers, on our programs. `make accelerators` runs these tests, and no other does.
#include <set>

#include "array/structure.hpp"
#include "array/trace.hpp"
#include "lm/training.hpp"
#include "support/files.hpp"
#include "support/function_table.hpp"
#include "support/target.hpp"

namespace systole::testing {
namespace {

bool is_inexact(const Array& x) {
  return isdtype(x.dtype(), "real floating") || isdtype(x.dtype(), "complex floating");
}

Arrays arguments(const Function& row, bool narrow) {
  Arrays all;
  for (const auto& [shape, dtype] : row.inputs)
    all.push_back(zeros(shape, narrow && dtype == f64    ? f32
                               : narrow && dtype == c128 ? c64
                                                         : dtype));
  return all;
}

/// The row's results, and a gradient by each of its floats, for a batch.
Arrays with_gradients(const Function& row, V all) {
  const auto loss = [&](V floats) {
    Arrays given = all;
    auto next = floats.begin();
    for (Array& x : given) x = is_inexact(x) ? *next++ : x;
    const Arrays results = row.f(given);
    Array total = array(0.0f);
    for (const Array& y : results) total += is_inexact(y) ? real(sum(y * y)) : array(0.0f);
    return std::pair(total, results);
  };
  Arrays floats;
  std::ranges::copy_if(all, std::back_inserter(floats), is_inexact);
  return floats.empty() ? row.f(all) : tree::leaves(grad(loss)(floats));
}

Arrays alone_and_batched(const Function& row, V all) {
  const auto f = [&](V some) { return with_gradients(row, some); };
  if (all.empty()) return f(all);
  const auto twice = [](const Array& x) { return stack({x, flip(x)}); };
  return tree::leaves(std::pair(f(all), vmap(f)(tree::map(twice, all))));
}

TEST(Accelerators, TheRowsReachEveryPrimitiveThatIsLowered) {
  using detail::ir::Op;
  std::set<Op> missing;
  for (int op = 0; op <= static_cast<int>(Op::check); ++op) missing.insert(static_cast<Op>(op));
  // These are for the CPU alone, or are gone before a graph is emitted.
  for (const Op op : {Op::pullback, Op::fused, Op::outline, Op::watch, Op::check})
    missing.erase(op);
  for (const Function& row : all_rows()) {
    const auto traced =
        detail::trace("test", detail::types_of(detail::flatten(arguments(row, false))),
                      [&](V all) { return detail::flatten(alone_and_batched(row, all)); },
                      {.bake_literals = true, .tuned_kernels = false});
    std::erase_if(missing, [&](Op op) { return contains(*traced.graph, op); });
  }
  for (const Op op : missing) ADD_FAILURE() << to_string(op);
}

TEST_P(Functions, CompileForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const auto f = [&](V all) { return alone_and_batched(GetParam(), all); };
  EXPECT_NO_THROW(compile(f, {test_target()}, arguments(GetParam(), true)));
}

TEST_P(Functions, CompileIn64BitsForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const auto f = [&](V all) { return with_gradients(GetParam(), all); };
  EXPECT_NO_THROW(compile(f, {test_target()}, arguments(GetParam(), false)));
}

TEST(Accelerators, TrainingStepCompilesForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const lm::Settings settings;
  constexpr std::int64_t kCharacters = 65, kText = 1 << 20;
  const Executable step =
      compile(lm::training_steps(settings), {test_target(), {0}},
              lm::Training::init(settings, lm::init_model(settings, kCharacters), kText),
              zeros({kText}, i32), array(1));
  // The weights are updated in place.
  EXPECT_GT(step.memory().reused, 3 * 4 * 4 * settings.hidden * settings.hidden);

  const TemporaryFolder folder;
  step.save(folder.path() / "step.bin");
  EXPECT_EQ(load_executable(folder.path() / "step.bin").parameters(), step.parameters());
}

TEST(Accelerators, JaxsExportCompilesForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const Executable model =
      load_executable(SYSTOLE_GOLDENS "/jax-export/model.mlirbc", {test_target()});
  EXPECT_EQ(model.results(), (std::vector<ArrayType>{{f32, {}}, {i32, {3, 2}}, {f32, {4, 4}}}));
}

}  // namespace
}  // namespace systole::testing
