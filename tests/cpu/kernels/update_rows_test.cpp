#include "cpu/kernels/harness.hpp"
#include "support/arrays.hpp"

namespace systole::testing::row_updates {
namespace {

using X = const Array&;
using Method = Array (At::*)(const Operand&) const;

struct KindOfUpdate {
  Method method;
  double (*combine)(double, double);
};

constexpr std::array kKinds{
    KindOfUpdate{&At::set, [](double, double b) { return b; }},
    KindOfUpdate{&At::multiply, [](double a, double b) { return a * b; }},
    KindOfUpdate{&At::divide, [](double a, double b) { return a / b; }},
    KindOfUpdate{&At::add, [](double a, double b) { return a + b; }},
    KindOfUpdate{&At::subtract, [](double a, double b) { return a - b; }},
    KindOfUpdate{&At::min, [](double a, double b) { return std::min(a, b); }},
    KindOfUpdate{&At::max, [](double a, double b) { return std::max(a, b); }},
};

/// Small powers of two, whose sums and products are exact in bf16.
Array powers(const Shape& shape, int seed, DType dtype) {
  return astype(exp2(round(3 * (noise(shape, seed) - 0.55))), dtype);
}

/// Some repeat, some count from the end, and some are out of range.
Array places(const Shape& shape, std::int64_t rows) {
  return astype(floor((noise(shape, 5) - 0.55) * 3.2 * rows), i32);
}

TEST(UpdateKernel, MatchesALoopOverTheIndices) {
  for (const auto& [rows, count, width] : {std::array{400, 700, 1}, {50, 60, 23}}) {
    for (const DType dtype : {f32, f64, bf16}) {
      const Array x = powers({rows, width}, 1, dtype), values = powers({count, width}, 2, dtype);
      const Array ids = places({count}, rows);
      const auto all = jit([](X own, X where, X v) {
        std::vector<Array> results;
        results.reserve(kKinds.size());
        for (const KindOfUpdate& kind : kKinds) results.push_back((own.at(where).*kind.method)(v));
        return results;
      });
      EXPECT_EQ(all.stablehlo(x, ids, values).find("systole_update") != std::string::npos,
                plugin_info().tuned_kernels);
      const std::vector<int> list = ids.to_vector<int>();
      const std::vector<double> given = numbers(values);
      for (std::size_t k = 0; k < kKinds.size(); ++k) {
        std::vector<double> expected = numbers(x);
        for (int i = 0; i < count * width; ++i) {
          const int id = list[i / width], row = id < 0 ? id + rows : id;
          if (row < 0 || row >= rows) continue;
          double& element = expected[row * width + i % width];
          element = kKinds[k].combine(element, given[i]);
        }
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
          hwy::SetSupportedTargetsForTest(target);
          EXPECT_EQ(numbers(all(x, ids, values)[k]), expected) << k << hwy::TargetName(target);
        }
        hwy::SetSupportedTargetsForTest(0);
      }
    }
  }
}

TEST(UpdateKernel, HasTheDefinitionsDerivativesInAnyOrderOfTransforms) {
  const Array x = noise({3, 40, 9}, 1), ids = places({3, 50}, 40);
  for (const KindOfUpdate& kind : kKinds) {
    const Array values = where(noise({3, 50, 9}, 3) > (kind.method == &At::divide ? 1 : 0.89), 0,
                               noise({3, 50, 9}, 2));
    const auto all = [&](X own, X where, X v) {
      const auto loss = [&](const std::pair<Array, Array>& p, X at) {
        return sum(sin((p.first.at(at).*kind.method)(p.second)));
      };
      const auto total = [&](const std::pair<Array, Array>& p) {
        return sum(vmap(loss)(p, where));
      };
      const auto again = [&](const std::pair<Array, Array>& p) {
        return sum(square(grad(loss)(p, where[0]).second));
      };
      return std::tuple(vmap(grad(loss))(std::pair(own, v), where), grad(total)(std::pair(own, v)),
                        grad(again)(std::pair(own[0], v[0])));
    };
    EXPECT_TRUE(
        agree(jit(all)(x, ids, values), jit(all, {.tuned_kernels = false})(x, ids, values), 1e-11));
  }
}

TEST(UpdateKernel, TakesSeveralIndexedAxesAndRoundsEachStepAtAnySize) {
  const Array x = noise({6, 7, 2, 5}, 1), i = places({90}, 6), j = flip(places({90}, 7));
  const auto both = [&](X v) {
    const auto changed = [&](X own) { return x.at({i, j}).multiply(own); };
    return std::pair(changed(v), grad([&](X own) { return sum(changed(own)); })(v));
  };
  const auto slopes = [&](X v) { return jvp(both, v, v); };
  const Array values = noise({90, 2, 5}, 2);
  EXPECT_TRUE(agree(jit(both)(values), jit(both, {.tuned_kernels = false})(values), 1e-14));
  EXPECT_TRUE(agree(jit(slopes)(values), jit(slopes, {.tuned_kernels = false})(values), 1e-14));
  if (!plugin_info().tuned_kernels) return;
  // As in NumPy, 256 + 1 is 256 in bf16.
  for (const std::int64_t size : {4, 100'000})
    EXPECT_EQ(zeros({size}, bf16).at(zeros({1000}, i32)).add(1)[0].item<double>(), 256);
}

TEST(UpdateKernel, LeavesAFewRowsOfALargeArrayToBeChangedInPlace) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const auto changed = [](X x, X ids, X rows) { return x.at(ids).add(rows).at(ids + 1).set(rows); };
  const Array x = zeros({4096, 64});
  EXPECT_LT(compile(changed, {.donate = {0}}, x, arange(512), x[slice(0, 512)]).memory().temporary,
            x.size() * 2);
}

TEST(UpdateKernel, LetsANaNWinAnExtremum) {
  const Array numbers_only = ones({20, 23}),
              with_nans = where(expand_dims(arange(20), 1) == arange(23), kNaN, numbers_only);
  for (const Method method : {&At::min, &At::max}) {
    EXPECT_TRUE(agree((numbers_only.at(arange(20)).*method)(with_nans), with_nans));
    EXPECT_TRUE(agree((with_nans.at(arange(20)).*method)(numbers_only), with_nans));
  }
}

TEST(UpdateKernel, ServesInACustomDerivativeRule) {
  const Array ids = arange(300) % 100;
  const auto counted = [&](X v) { return zeros({100}).at(ids).add(v); };
  const auto f = custom_jvp(counted, [&](X, X, X change) { return 2 * counted(change); });
  EXPECT_EQ(numbers(grad([&](X v) { return sum(f(v)); })(ones({300}))),
            std::vector<double>(300, 2));
}

TEST(UpdateKernel, KeepsANaNThatWasOverwrittenOrUnusedOutOfTheGradient) {
  const Array ids = arange(600) % 300, values = where(arange(600) < 300, -1.0F, 4.0F);
  const auto overwritten = [&](X v) { return sum(zeros({300}).at(ids).set(sqrt(v))); };
  EXPECT_EQ(numbers(jit(grad(overwritten))(values)), numbers(where(values < 0, 0, 0.25)));
  const auto unused = [&](X v) {
    return sum(ones({600}).at(arange(600)).multiply(sqrt(v))[slice(300, 600)]);
  };
  EXPECT_EQ(numbers(jit(grad(unused))(values)), numbers(where(values < 0, 0, 0.25)));
}

TEST(EmbeddingKernel, KeepsTheNaNOfAnUnusedRowOutOfTheGradient) {
  const Array table = broadcast_to(expand_dims(arange(40, f32) - 20, 1), {40, 16});
  const auto total = [](X x) { return sum(nn::Embedding{sqrt(x)}(full({200}, 24, i32))); };
  EXPECT_EQ(numbers(jit(grad(total))(table)), numbers(where(table == 4, 50, 0)));
}

}  // namespace
}  // namespace systole::testing::row_updates
