// The tests named Gpu* run through the emulator, or on a real GPU. The expected values come from
// plain C++, from the reference interpreter, or from the same program without kernels.
#include "differential/program.hpp"
#include "executable/contents.hpp"
#include "ir/lists.hpp"
#include "support/files.hpp"
#include "support/function_table.hpp"
#include "support/loops.hpp"
#include "support/ptx.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t found = 0;
  for (std::size_t i = text.find(part); i != std::string::npos; i = text.find(part, i + 1)) ++found;
  return found;
}

/// "2 kernels, 0 loops"
template <class F, class... Args>
std::string parts_of(const F& f, const Args&... args) {
  const std::string module = jit(f).stablehlo(args...);
  return std::to_string(occurrences(module, "__gpu$xla.gpu.ptx")) + " kernels, " +
         std::to_string(occurrences(module, "stablehlo.while")) + " loops";
}

template <class F, class... Args>
::testing::AssertionResult agrees_without_kernels(const F& f, const Args&... args) {
  return agree(jit(f)(args...), jit(f, {.tuned_kernels = false})(args...), 1e-12);
}

Array flight(X angle, X drag) {
  const auto step = [&](V s) -> Arrays {
    const Array friction = drag * hypot(s[2], s[3]);
    const Array u = s[2] - 0.01 * friction * s[2], v = s[3] - 0.01 * (9.81 + friction * s[3]);
    return {s[0] + 0.01 * u, s[1] + 0.01 * v, u, v};
  };
  const Arrays last = while_loop([](V s) { return s[1] >= 0; }, step,
                                 Arrays{array(0.0), array(0.0), 20 * cos(angle), 20 * sin(angle)});
  return last[0] - last[1] * last[2] / last[3];
}

double native_flight(double angle, double drag) {
  double x = 0, y = 0, u = 20 * std::cos(angle), v = 20 * std::sin(angle);
  while (y >= 0) {
    const double friction = drag * std::hypot(u, v);
    u -= 0.01 * friction * u, v -= 0.01 * (9.81 + friction * v);
    x += 0.01 * u, y += 0.01 * v;
  }
  return x - y * u / v;
}

/// `f` in a loop that runs once, for each of two equal sets of arguments.
template <class F>
auto in_a_thread(F f) {
  return [f](V arguments) {
    const auto twice = [](X x) { return stack({x, x}); };
    return tree::map([](X y) { return y[1]; }, vmap(in_a_loop(f))(tree::map(twice, arguments)));
  };
}

class Gpu : public ::testing::Test {
 protected:
  void SetUp() override {
    if (devices()[0].platform != "cuda") GTEST_SKIP() << "it needs a GPU, or the emulator";
  }

  const Array angles_ = noise({70}, 1), drags_ = noise({70}, 2) / 10;
};

TEST_F(Gpu, ABatchedLoopAndItsGradientAreOneKernel) {
  ASSERT_TRUE(plugin_info().loop_kernels);
  const auto both = vmap(value_and_grad(flight));
  EXPECT_EQ(parts_of(both, angles_, drags_), "1 kernels, 0 loops");
  std::vector<double> values, slopes;
  const std::vector<double> angles = numbers(angles_), drags = numbers(drags_);
  for (std::size_t i = 0; i < angles.size(); ++i) {
    constexpr double kStep = 1e-7;
    values.push_back(native_flight(angles[i], drags[i]));
    slopes.push_back(
        (native_flight(angles[i] + kStep, drags[i]) - native_flight(angles[i] - kStep, drags[i])) /
        (2 * kStep));
  }
  const auto [value, slope] = jit(both)(angles_, drags_);
  EXPECT_TRUE(is(value, "f64[70]", values, 1e-13));
  EXPECT_TRUE(is(slope, "f64[70]", slopes, 1e-7));
}

TEST_F(Gpu, TransformsOfABatchKeepItsKernel) {
  const auto flights = vmap(flight, {0, std::nullopt});
  const auto total = [&](V v) { return sum(square(flights(v[0], v[1]))); };
  const Arrays both{angles_, array(0.03)};
  EXPECT_EQ(parts_of(grad(total), both), "2 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(grad(total), both));

  const auto by_drag = [&](X drag) { return flights(angles_, drag); };
  EXPECT_EQ(parts_of(jacfwd(by_drag), both[1]), "1 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(jacfwd(by_drag), both[1]));
  EXPECT_TRUE(agrees_without_kernels(hessian([&](X drag) { return sum(by_drag(drag)); }), both[1]));
}

TEST_F(Gpu, NestedBatchesAreOneKernel) {
  const auto grid = vmap(vmap(flight, {0, std::nullopt}), {std::nullopt, 0});
  const auto total = [&](V v) { return sum(sin(grid(v[0], v[1]))); };
  const Arrays both{noise({5}, 1), noise({3}, 2) / 10};
  EXPECT_EQ(parts_of(grid, both[0], both[1]), "1 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(value_and_grad(total), both));
  const auto cube = vmap(grid, {0, std::nullopt});
  EXPECT_TRUE(agrees_without_kernels(cube, noise({2, 5}, 3), both[1]));
  EXPECT_EQ(type_name(jit(cube)(zeros({0, 5}, f64), both[1])), "f64[0,3,5]");
}

TEST_F(Gpu, ALoopWithNoBatchIsAKernelToo) {
  EXPECT_EQ(parts_of(flight, array(0.7), array(0.03)), "1 kernels, 0 loops");
  EXPECT_TRUE(is(jit(flight)(array(0.7), array(0.03)), "f64[]", {native_flight(0.7, 0.03)}, 1e-13));
}

TEST_F(Gpu, LargeOperationsStayWithXla) {
  const Array weights = noise({200, 200}, 1) / 200, inputs = noise({6, 200}, 2);
  const auto recurrence = [&](X x) {
    return fori_loop(0, 3, [&](X, X h) { return tanh(matmul(weights, h)); }, x);
  };
  EXPECT_EQ(parts_of(vmap(recurrence), inputs), "0 kernels, 1 loops");
  const auto then_flight = [&](X x) { return flight(max(recurrence(x)), array(0.03)); };
  EXPECT_EQ(parts_of(vmap(then_flight), inputs), "1 kernels, 1 loops");
  EXPECT_TRUE(agrees_without_kernels(vmap(grad(then_flight)), inputs));
}

TEST_F(Gpu, WhatAllElementsShareIsComputedOnce) {
  constexpr int kLength = 10'000;
  const auto look_up = [](X first, X rate) {
    const auto step = [&](X total, X) { return std::pair(total + rate, total); };
    const Array table = 2 * scan(step, array(0.0), zeros({kLength})).second;
    return fori_loop(0, 2, [&](X, X y) { return table[astype(y, i32)]; }, first);
  };
  const auto all = vmap(look_up, {0, std::nullopt});
  const Array firsts = astype(arange(500), f64), rate = array(1.5);
  EXPECT_LT(compile(all, {}, firsts, rate).memory().temporary, 8 * kLength * 8);
  EXPECT_EQ(parts_of(all, firsts, rate), "2 kernels, 0 loops");
  EXPECT_TRUE(agree(jit(all)(firsts, rate), 9 * firsts));
}

TEST_F(Gpu, ALargeSharedArgumentHasOneCotangent) {
  const auto total = [](X table, X firsts) {
    const auto step = [&](X, X y) { return table[astype(y, i32)] * y; };
    return sum(vmap([&](X x) { return fori_loop(0, 3, step, x); })(firsts));
  };
  const Array table = noise({3000}, 1), firsts = noise({1000}, 2);
  EXPECT_LT(compile(grad(total), {}, table, firsts).memory().temporary, 1 << 20);
  EXPECT_TRUE(agrees_without_kernels(grad(total), table, firsts));
}

TEST_F(Gpu, ADerivativeThatHasNoKernelIsVectorised) {
  const auto chain = [](X x) { return fori_loop(0, 3, [](X, X y) { return lgamma(y + 2.5); }, x); };
  const auto slopes = grad([&](X x) { return sum(vmap(chain)(x)); });
  EXPECT_EQ(parts_of(vmap(chain), angles_), "1 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(slopes, angles_));
}

TEST_F(Gpu, ABranchThatWasNotTakenPutsNoNanIntoAGradient) {
  const auto roots = [](X x) { return fori_loop(0, 2, [](X, X y) { return sqrt(y); }, x); };
  const auto total = [&](X x) { return sum(where(x > 0, vmap(roots)(x), 0)); };
  EXPECT_TRUE(is(jit(grad(total))(array({-1.0, 16.0})), "f64[2]", {0, 1.0 / 32}, 1e-15));
}

TEST_F(Gpu, ArraysThatALoopSwapsAndUpdatesKeepTheirValues) {
  const auto shuffle = [](X steps, X x) {
    const auto step = [&](X i, V s) -> Arrays {
      const Array changed = s[0].at(i % 50).set(s[1][(7 * i) % 50] + 1);
      const Array old = s[0][i % 50];
      const Arrays turned = cond(
          i % 3 == 0, [&] { return Arrays{s[2], flip(changed)}; },
          [&] { return Arrays{changed, s[2].at(3).add(old)}; });
      return {s[1], turned[0], turned[1]};
    };
    return fori_loop(0, steps, step, Arrays{x, x * x, zeros_like(x)});
  };
  EXPECT_EQ(parts_of(vmap(shuffle), arange(70), noise({70, 50}, 1)), "1 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(vmap(shuffle), arange(70), noise({70, 50}, 1)));
  const auto total = [&](X x, X steps) { return sum(sin(stack(shuffle(steps, x)))); };
  EXPECT_TRUE(agrees_without_kernels(vmap(grad(total)), noise({70, 50}, 1), arange(70)));
}

TEST_F(Gpu, ArraysOfDifferentWidthsShareNoScratchBetweenThreads) {
  const auto step = [](X, X y) {
    const Array mean = sum(sin(y)) / 40;
    return y + 0.01 * mean + astype(count_nonzero(y > mean), f64) / 4000;
  };
  const auto drift = vmap([&](X x) { return fori_loop(0, 3, step, x); });
  EXPECT_EQ(parts_of(drift, noise({64, 40}, 1)), "1 kernels, 0 loops");
  EXPECT_TRUE(agrees_without_kernels(drift, noise({64, 40}, 1)));
}

TEST_F(Gpu, AUsersRuleForASharedArgumentGetsTheWholeBatchsCotangent) {
  const auto clipped =
      custom_vjp([](X x) { return x; }, [](X, X, X dy) { return clip(dy, -1, 1); });
  const auto f = [&](X x, X p) {
    const Array q = clipped(p);
    return fori_loop(0, 2, [&](X, X y) { return y + q * x; }, x);
  };
  const auto total = [&](X p) {
    return sum(vmap(f, {0, std::nullopt})(array({1.0, 2.0, 3.0}), p));
  };
  EXPECT_TRUE(is(jit(grad(total))(array(0.5)), "f64[]", {1}));
}

// A copy in each of the 20,000 iterations would move 80 billion elements.
TEST_F(Gpu, ThreadsTakeTurnsWithTheScratchBufferAndUpdateItInPlace) {
  constexpr int kLength = 20'000, kBatch = 4'200;
  const auto last_of_table = [](X first) {
    const auto step = [](X i, X table) { return table.at(i).set(table[i - 1] + 1); };
    return fori_loop(1, kLength, step, zeros({kLength}, f64).at(0).set(first))[-1];
  };
  const Array firsts = astype(arange(kBatch), f64);
  EXPECT_LT(compile(vmap(last_of_table), {}, firsts).memory().temporary, kBatch * kLength * 8);
  EXPECT_TRUE(agree(jit(vmap(last_of_table))(firsts), firsts + (kLength - 1)));
}

TEST_F(Gpu, IntegersAndConversionsGiveWhatXlaGives) {
  for (const DType dtype : {i8, u16, i32, u32, i64, u64}) {
    const Array edges = concat({astype(array({0, 1, -1, 2, 7, 31, 64}), dtype),
                                astype(array({-kInfinity, kInfinity}), dtype)});
    const auto all = [&](V v) -> Arrays {
      const Array &x = v[0], &y = v[1];
      return {x + y,  x - y,  x * y,     floor_divide(x, y), x % y,         x << y,
              x >> y, abs(x), pow(x, y), maximum(x, y),      sign(x) ^ ~-y, astype(v[2], dtype)};
    };
    const Arrays operands{edges, flip(edges),
                          array({kNaN, -0.9, 0x1p7, -0x1p31, 0x1p32, 0x1p63, 0x1p64, -1e30, 2.5})};
    const auto pairs =
        vmap(vmap([&](X x, X y, X z) { return in_a_thread(all)({x, y, z}); }, {0, std::nullopt, 0}),
             {std::nullopt, 0, std::nullopt});
    const Arrays actual = jit(pairs)(operands[0], operands[1], operands[2]);
    const Arrays expected =
        jit(pairs, {.tuned_kernels = false})(operands[0], operands[1], operands[2]);
    for (std::size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(systole::all(actual[i] == expected[i]).item<bool>())
          << to_string(dtype) << ' ' << i;
  }
}

TEST_F(Gpu, ComplexArithmeticIsThatOfCpp) {
  using Complex = std::complex<double>;
  const auto newton = [](const auto& z) { return z - (z * z * z - 1.0) / (3.0 * z * z); };
  const auto steps =
      vmap([&](X z) { return fori_loop(0, 4, [&](X, X w) { return newton(w); }, z); });
  std::vector<Complex> points{{0.3, 2}, {-1.5, 0.2}, {1, 1}, {0, -3}, {1e100, 1e101}};
  const Array starts = array(points);
  EXPECT_EQ(parts_of(steps, starts), "1 kernels, 0 loops");
  const std::vector<Complex> actual = jit(steps)(starts).to_vector<Complex>();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Complex expected = newton(newton(newton(newton(points[i]))));
    EXPECT_LE(std::abs(actual[i] - expected), 1e-14 * std::abs(expected)) << points[i];
  }
}

TEST_F(Gpu, ProductsAreRoundedBeforeTheyAreAdded) {
  const auto gap = in_a_thread([](V v) { return Arrays{v[0] * v[0] - v[1] * v[1]}; });
  EXPECT_TRUE(is(jit(gap)(Arrays(2, array(0.1)))[0], "f64[]", {0}));
}

TEST_F(Gpu, AWatchedLoopStillShowsItsValues) {
  std::vector<double> seen;
  const auto count = [&](X x) {
    return fori_loop(
        0, 2,
        [&](X, X y) {
          debug::callback([&](X value) { seen.push_back(value.item<double>()); }, y);
          return y + 1;
        },
        x);
  };
  block_until_ready(jit(vmap(count))(array({10.0, 20.0})));
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (std::vector<double>{10, 11, 20, 21}));
}

TEST_F(Gpu, ANanIsTracedIntoALoop) {
  const auto roots = [](X x) { return fori_loop(0, 2, [](X, X y) { return log(y); }, x); };
  EXPECT_ERROR("first made by log",
               block_until_ready(debug::check_nans(vmap(roots))(array({9.0, 0.5}))));
}

TEST_F(Gpu, AStoredExecutableHasKernelsBesideItsPortableModule) {
  const TemporaryFolder folder;
  compile(vmap(flight), {}, angles_, drags_).save(folder.path() / "flight.bin");
  EXPECT_TRUE(agree(load_executable(folder.path() / "flight.bin")(angles_, drags_)[0],
                    jit(vmap(flight), {.tuned_kernels = false})(angles_, drags_), 1e-13));
  EXPECT_EQ(occurrences(to_stablehlo(vmap(flight), angles_, drags_), "custom_call"), 0);
}

TEST(BrokenGpu, RunsItsLoopsWithoutKernels) {
  if (std::getenv("EMULATED_GPU_FAULT") == nullptr) GTEST_SKIP() << "it needs the emulator";
  EXPECT_FALSE(plugin_info().loop_kernels);
  const Array angles = array({0.7, 0.2}), drags = array({0.03, 0.0});
  EXPECT_EQ(parts_of(vmap(flight), angles, drags), "0 kernels, 1 loops");
  EXPECT_TRUE(is(jit(vmap(flight))(angles, drags), "f64[2]",
                 {native_flight(0.7, 0.03), native_flight(0.2, 0)}, 1e-13));
}

TEST(BrokenGpu, CompilesAStoredProgramAgainIfItsCodeHasKernels) {
  if (std::getenv("EMULATED_GPU_FAULT") == nullptr) GTEST_SKIP() << "it needs the emulator";
  const TemporaryFolder folder;
  const auto path = folder.path() / "f.bin";
  const auto stored = [&](double factor) {
    compile([=](const Array& x) { return factor * x; }, {}, array(1.0)).save(path);
    return detail::read_contents(read_file(path));
  };
  // The module doubles and the code triples, which tells which of them runs.
  detail::Contents contents = stored(2);
  const std::string code = stored(3).code;
  for (const bool has_kernels : {false, true}) {
    contents.has_loop_kernels = has_kernels;
    detail::write_contents(path, contents, code);
    EXPECT_EQ(load_executable(path)(array(1.0))[0].item<double>(), has_kernels ? 2 : 3);
  }
}

class GpuShare : public Gpu, public ::testing::WithParamInterface<int> {
 public:
  static constexpr int kShares = 4;
};

TEST_P(GpuShare, RandomProgramsAgreeWithTheReference) {
  std::uint64_t first = 0, end = 200;
  if (const char* seeds = std::getenv("SYSTOLE_TEST_SEEDS")) {
    char dash = 0;
    ASSERT_TRUE(std::istringstream(seeds) >> first >> dash >> end);
  }
  std::size_t tried = 0;
  for (std::uint64_t seed = first + GetParam(); seed < end; seed += kShares) {
    const differential::Program program(seed);
    const Arrays arguments = detail::ir::map(program.arguments, differential::to_array);
    const auto f = in_a_thread([&](V v) { return program.body(v); });
    if (parts_of(f, arguments) != "1 kernels, 0 loops") continue;
    ++tried;
    EXPECT_EQ(differential::disagreement(jit(f)(arguments), program.body(program.arguments)), "")
        << "seed " << seed << '\n'
        << program.text();
  }
  EXPECT_GT(tried, (end - first) / kShares / 5);
}

/// A row's results, and the gradient of their squares' sum by its f64 arguments.
auto with_gradient(const Function& row) {
  return [&row](V all) {
    const auto loss = [&](V floats) {
      Arrays given = all;
      auto next = floats.begin();
      for (Array& x : given) x = x.dtype() == f64 ? *next++ : x;
      const Arrays results = row.f(given);
      Array total = array(0.0);
      for (X y : results) total += y.dtype() == f64 ? sum(y * y) : array(0.0);
      return std::pair(total, results);
    };
    Arrays floats;
    std::ranges::copy_if(all, std::back_inserter(floats), [](X x) { return x.dtype() == f64; });
    return floats.empty() ? row.f(all) : tree::leaves(grad(loss)(floats));
  };
}

Arrays sample_arguments(const Function& row) {
  Arrays all;
  for (const auto& [shape, dtype] : row.inputs) {
    const Array values = noise(shape, static_cast<int>(all.size()));
    all.push_back(astype(isdtype(dtype, "real floating") ? values : 4 * values, dtype));
    if (isdtype(dtype, "complex floating")) all.back() *= std::complex(0.2, 0.1);
  }
  return all;
}

TEST_P(GpuShare, FunctionsAndTheirGradientsAgreeWithXla) {
  std::size_t tried = 0;
  for (std::size_t k = GetParam(); k < all_rows().size(); k += kShares) {
    const Function& row = all_rows()[k];
    const Arrays arguments = sample_arguments(row);
    const auto f = with_gradient(row);
    if (arguments.empty() || parts_of(in_a_thread(f), arguments) != "1 kernels, 0 loops") continue;
    ++tried;
    const Arrays expected = jit(f, {.tuned_kernels = false})(arguments);
    const bool is_single =
        std::ranges::any_of(expected, [](X y) { return y.dtype() == f32 || y.dtype() == c64; });
    // A gradient whose terms cancel is all rounding.
    const auto beside_one = [](X y) {
      std::vector<double> elements = numbers(y);
      elements.push_back(1);
      return array(elements);
    };
    EXPECT_TRUE(agree(tree::map(beside_one, jit(in_a_thread(f))(arguments)),
                      tree::map(beside_one, expected), is_single ? kRounding : 1e-11))
        << row.name;
  }
  EXPECT_GT(tried, all_rows().size() / kShares / 2);
}

INSTANTIATE_TEST_SUITE_P(Gpu, GpuShare, ::testing::Range(0, GpuShare::kShares));

TEST_P(Functions, CompileAsKernelsForTheTarget) {
  const Arrays arguments = sample_arguments(GetParam());
  if (!targets_gpu() || arguments.empty() || std::string_view(GetParam().name) == "check_nans")
    GTEST_SKIP();
  EXPECT_TRUE(compiles_for_target(in_a_thread(with_gradient(GetParam())), arguments));
}

TEST(Accelerators, ABatchedLoopIsOneLaunch) {
  if (!targets_gpu()) GTEST_SKIP();
  const Array batch = zeros({100'000}, f64);
  const GpuWork work = gpu_work(vmap(grad(flight)), batch, batch);
  EXPECT_EQ(work.loops, 0);
  EXPECT_EQ(work.launches, 1);
  ASSERT_EQ(kernels_in(work).size(), 1);
  EXPECT_EQ(occurrences(kernels_in(work)[0], ".version 9.0\n"), 1);
  EXPECT_TRUE(kernels_assemble(work));
}

}  // namespace
}  // namespace systole::testing
