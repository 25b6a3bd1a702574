#include <fmt/core.h>

#include "cpu/kernels/threads.hpp"
#include "executable/contents.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDifference = R"(
  func.func @main(%a: tensor<2xf32> {tf.aliasing_output = 0 : i32}, %b: tensor<2xf32>) -> tensor<2xf32> {
    %c = stablehlo.subtract %a, %b : tensor<2xf32>
    return %c : tensor<2xf32>
  })";

Array pair_of(float first, float second) { return array({first, second}); }

/// The same file, after a change to its contents.
template <class Change>
Executable rewritten(const fs::path& path, const Change& change) {
  detail::Contents contents = detail::read_contents(read_file(path));
  change(contents);
  detail::write_contents(path, contents, contents.code);
  return load_executable(path);
}

TEST(Executable, TakesTheLeavesOfTreesAndKeepsWhatItCaptured) {
  const Array offsets = arange(100);
  const auto f = [&](const std::pair<Array, Array>& p) {
    return std::pair(p.first * p.second, sum(offsets * p.second));
  };
  const Executable made = compile(f, {}, std::pair(zeros({2}), zeros({}, i32)));
  EXPECT_EQ(made.parameters(), (std::vector<ArrayType>{{f32, {2}}, {i32, {}}}));
  EXPECT_EQ(made.results(), (std::vector<ArrayType>{{f32, {2}}, {i64, {}}}));

  const TemporaryFolder folder;
  made.save(folder.path() / "f.bin");
  EXPECT_ERROR("it is compiled already", load_executable(folder.path() / "f.bin", {.donate = {0}}));
  for (const Executable& each : {made, load_executable(folder.path() / "f.bin")}) {
    const auto results = each(std::pair(pair_of(1, 2), array(3)));
    EXPECT_TRUE(is(results[0], "f32[2]", {3, 6}));
    EXPECT_TRUE(is(results[1], "i64[]", {3 * 4950}));
  }
}

TEST(Executable, ASavedOneRunsWithoutItsModule) {
  const TemporaryFolder folder;
  compile_stablehlo(kDifference).save(folder.path() / "f.bin");
  const Executable loaded =
      rewritten(folder.path() / "f.bin", [](auto& contents) { contents.module = "nonsense"; });
  EXPECT_TRUE(is(loaded(pair_of(5, 7), pair_of(1, 2))[0], "f32[2]", {4, 5}));
}

TEST(Executable, AnotherProcessorKeepsTheKernelsAndAnotherReleaseDoesWithout) {
  const auto layer = nn::LSTM::init(random::key(0), 3, 4);
  const auto slopes = [&](const Array& x) {
    return grad([&](const Array& v) { return sum(layer(layer.zero_state(2), v).second); })(x);
  };
  const Array x = noise({5, 2, 3}, 1, f32);
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "f.bin";
  compile(slopes, {}, x).save(path);
  const std::vector<double> expected = numbers(jit(slopes, {.tuned_kernels = false})(x));
  EXPECT_TRUE(is(load_executable(path)(x)[0], "f32[5,2,3]", expected, kRounding));
  const auto as_from_elsewhere = [&](bool is_this_release) {
    compile(slopes, {}, x).save(path);
    return rewritten(path, [&](auto& contents) {
      EXPECT_EQ(contents.module.find("custom_call"), std::string::npos);
      contents.compiler = "another";
      contents.code = "nonsense";
      if (!contents.tuned) return;
      (is_this_release ? contents.module : contents.tuned->module) = "nonsense";
      if (!is_this_release) contents.tuned->software = "another";
    });
  };
  for (const bool is_this_release : {plugin_info().tuned_kernels, false})
    EXPECT_TRUE(is(as_from_elsewhere(is_this_release)(x)[0], "f32[5,2,3]", expected, kRounding));
}

TEST(Executable, KeepsAKernelThatHasNoDefinitionEvenForAnotherRelease) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const Array triangle = array({{2.0, 5.0}, {0.0, 3.0}});
  const TemporaryFolder folder;
  compile([](const Array& a) { return sort(real(linalg::eigvals(a))); }, {}, triangle)
      .save(folder.path() / "f.bin");
  const Executable foreign = rewritten(folder.path() / "f.bin", [](auto& contents) {
    contents.compiler = "another";
    if (contents.tuned) contents.tuned->software = "another";
  });
  EXPECT_TRUE(is(foreign(triangle)[0], "f64[2]", {2, 3}, 1e-15));
}

/// Enough work for each tile of a batch that several processors share the tiles.
auto decay(double rate) {
  return vmap([=](const Array& start) {
    const auto step = [=](const Array& /*i*/, Array x) {
      for (int i = 0; i < 40; ++i) x = x * rate;
      return x;
    };
    return fori_loop(0, 3, step, start);
  });
}

TEST(Executable, RunsTilesOnSeveralThreadsWithTheCodeThatItStores) {
  if (!plugin_info().tuned_kernels || detail::kernels::usable_cpus() < 2)
    GTEST_SKIP() << "needs kernels and two processors";
  const Array x = noise({65536}, 1);
  const TemporaryFolder folder;
  const fs::path slow = folder.path() / "slow.bin", fast = folder.path() / "fast.bin";
  compile(decay(0.99), {}, x).save(slow);
  compile(decay(0.9), {}, x).save(fast);
  EXPECT_TRUE(agree(load_executable(slow)(x)[0], x * std::pow(0.99, 120), 1e-13));
  // With the other one's code for its tiles, it gives the other one's results.
  const Executable mixed = rewritten(slow, [&](auto& contents) {
    const auto other = detail::read_contents(read_file(fast)).tuned;
    ASSERT_TRUE(contents.tuned && other);
    contents.tuned->parts.at(0).code = other->parts.at(0).code;
  });
  EXPECT_TRUE(agree(mixed(x)[0], x * std::pow(0.9, 120), 1e-13));
}

TEST(Executable, TheFirstFormatStillOpens) {
  const Executable old = load_executable(SYSTOLE_GOLDENS "/executable-1.bin");
  EXPECT_EQ(old.parameters(), (std::vector<ArrayType>{{f32, {2}}}));
  if (devices()[0].platform != "cpu") GTEST_SKIP() << "it was compiled for the CPU";
  // It adds the squares of 0 to 31 to twice its argument.
  EXPECT_TRUE(is(old(pair_of(1, 2))[0], "f32[2]", {10418, 10420}));
}

TEST(Executable, TheSecondFormatOpensWithItsCallOfEig) {
  const Executable old = load_executable(SYSTOLE_GOLDENS "/executable-2.bin");
  EXPECT_EQ(old.parameters(), (std::vector<ArrayType>{{f64, {2, 2}}}));
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "it calls a kernel of the CPU's";
  // It sorts the real parts of the eigenvalues.
  EXPECT_TRUE(is(old(array({{3.0, 5.0}, {0.0, 2.0}}))[0], "f64[2]", {2, 3}, 1e-15));
}

TEST(Executable, OneForAnotherTargetCanBeInspectedButNotCalled) {
  const TemporaryFolder folder;
  compile_stablehlo(kDifference).save(folder.path() / "f.bin");
  const Executable other =
      rewritten(folder.path() / "f.bin", [](auto& contents) { contents.target = "tpu:v2:2x2"; });
  EXPECT_EQ(other.results(), (std::vector<ArrayType>{{f32, {2}}}));
  EXPECT_ERROR("compiled for tpu:v2:2x2, but programs run on", other(zeros({2}), zeros({2})));
}

TEST(Executable, UsesUpOnlyWhatItIsToldTo) {
  const Array x = pair_of(5, 7) + 0;
  block_until_ready(x);
  EXPECT_TRUE(is(compile_stablehlo(kDifference)(x, pair_of(1, 2))[0], "f32[2]", {4, 5}));
  EXPECT_TRUE(is(x, "f32[2]", {5, 7}));
  const Executable greedy = compile_stablehlo(kDifference, {.donate = {0}});
  EXPECT_TRUE(is(greedy(x, pair_of(1, 2))[0], "f32[2]", {4, 5}));
  EXPECT_ERROR("donated", greedy(x, pair_of(1, 2)));
  EXPECT_ERROR("cannot donate argument 2", compile_stablehlo(kDifference, {.donate = {2}}));
}

TEST(Executable, CountsItsMemory) {
  const auto twice = [](const Array& x) { return x * 2; };
  const MemoryUse use = compile(twice, {.donate = {0}}, zeros({1024, 1024})).memory();
  EXPECT_EQ(use.arguments, 4 << 20);
  EXPECT_EQ(use.reused, 4 << 20);
  EXPECT_LT(use.total(), 5 << 20);
}

TEST(Executable, WrongArgumentsAreNamed) {
  const Executable f = compile_stablehlo(kDifference);
  EXPECT_ERROR("must be 2 (f32[2], f32[2]), got 1 (f32[2])", f(zeros({2})));
  EXPECT_ERROR("argument 1 must be f32[2], got f32[3]", f(zeros({2}), zeros({3})));
  EXPECT_ERROR("argument 0 must be f32[2], got f64[2]", f(zeros({2}, f64), zeros({2})));
  EXPECT_ERROR("argument 1", f(zeros({2}), Array()));
  EXPECT_ERROR("inside jit", jit([&](const Array& x) { return f(x, x); })(zeros({2})));
}

TEST(Executable, PrintingIsRefused) {
  const auto talks = [](const Array& x) {
    debug::print("{}", x);
    return x;
  };
  EXPECT_ERROR("only jit can do", compile(talks, {}, zeros({2})));
}

TEST(Executable, ADamagedFileIsRefused) {
  const TemporaryFolder folder;
  compile_stablehlo(kDifference).save(folder.path() / "f.bin");
  const std::string whole = read_file(folder.path() / "f.bin");
  for (std::size_t place = 0; place < whole.size(); place += place < 64 ? 1 : 101) {
    std::string changed = whole;
    changed[place] ^= 1;
    EXPECT_ERROR("bad.bin", load_executable(folder.write("bad.bin", changed)));
    EXPECT_ERROR("bad.bin", load_executable(folder.write("bad.bin", whole.substr(0, place))));
  }
  std::string newer = whole;
  newer[8] = 3;
  EXPECT_ERROR("use a newer Systole", load_executable(folder.write("new.bin", newer)));
}

TEST(Stablehlo, TextReadsAlikeHoweverItWasSaved) {
  std::string windows = "\xEF\xBB\xBF";
  std::string wide = "\xFF\xFE";
  for (const char letter : kDifference) {
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    wide += {letter, '\0'};
  }
  for (const std::string& text : {windows, wide})
    EXPECT_TRUE(is(compile_stablehlo(text)(pair_of(5, 7), pair_of(1, 2))[0], "f32[2]", {4, 5}));
}

TEST(Stablehlo, NeedsNoArgumentsAndNoResults) {
  EXPECT_TRUE(compile_stablehlo("func.func @main() { return }")().empty());
}

TEST(Stablehlo, WhatCannotRunIsRefused) {
  const auto identity = [](const std::string& type) {
    return compile_stablehlo(
        fmt::format("func.func @main(%a: {0}) -> {0} {{ return %a : {0} }}", type));
  };
  EXPECT_ERROR("not StableHLO", compile_stablehlo(""));
  EXPECT_ERROR("it is HLO", compile_stablehlo("HloModule f"));
  EXPECT_ERROR(
      "line 3",
      compile_stablehlo(
          std::string(kDifference).replace(kDifference.find("subtract"), 8, "subtrahend")));
  EXPECT_ERROR("main", compile_stablehlo("func.func @other() { return }"));
  EXPECT_ERROR("has no body", compile_stablehlo("func.func private @no_return(tensor<f32>)"));
  EXPECT_ERROR("overflow", identity("tensor<1000000000000x1000000000000xf32>"));
  EXPECT_ERROR("fixed shape", identity("tensor<?xf32>"));
  EXPECT_ERROR("dtype that Systole lacks", identity("tensor<2xf8E5M2>"));
  EXPECT_ERROR("is a token", identity("!stablehlo.token"));
}

class JaxExport : public ::testing::TestWithParam<const char*> {};

TEST_P(JaxExport, GivesJaxsResults) {
  const fs::path folder = SYSTOLE_GOLDENS "/jax-export";
  const auto stored = [&](const std::string& name) {
    return io::load_npy(folder / (name + ".npy"));
  };
  const auto results = load_executable(folder / GetParam())(stored("table"), stored("weight"),
                                                            stored("kernel"), stored("tokens"));
  ASSERT_EQ(results.size(), 3);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Array expected = stored(std::to_string(i));
    EXPECT_TRUE(is(results[i], type_name(expected), numbers(expected), kRounding));
  }
}

INSTANTIATE_TEST_SUITE_P(EachForm, JaxExport,
                         ::testing::Values("model.mlir", "model.mlirbc", "model.jax"));

}  // namespace
}  // namespace systole::testing
