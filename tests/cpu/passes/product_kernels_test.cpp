// Products of narrow numbers, against the same products in f64.
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using Factors = std::vector<Array>;
using OfFactors = std::function<Array(const Factors&)>;

/// From -4 to 3, so that every dtype holds them and their sums are exact in f32.
Array whole_noise(const Shape& shape, int seed, DType dtype) {
  return astype(round(10 * noise(shape, seed) - 6), dtype);
}

/// Also requires that `kernel` ran, and that the module has no `absent` in it.
void expect_exact(const OfFactors& f, const Factors& factors, const std::string& absent = "?",
                  const std::string& kernel = "systole_coded_matmul") {
  const Array actual = jit(f)(factors);
  const DType wide = isdtype(actual.dtype(), "complex floating") ? c128 : f64;
  const Array expected = jit(f, {.tuned_kernels = false})(as(wide, factors));
  const bool wraps = isdtype(actual.dtype(), "integral");
  EXPECT_TRUE(agree(actual, astype(wraps ? astype(expected, i64) : expected, actual.dtype())));
  if (!plugin_info().tuned_kernels) return;
  const std::string text = jit(f).stablehlo(factors);
  EXPECT_NE(text.find(kernel), std::string::npos);
  EXPECT_EQ(text.find(absent), std::string::npos);
}

TEST(ProductKernels, ReadNarrowWeightsAsTheyAre) {
  for (const DType dtype : {bf16, f16, i8}) {
    for (const std::int64_t rows : {1, 40}) {
      const Factors v{whole_noise({rows, 150}, 1, f32), whole_noise({150, 150}, 2, dtype)};
      expect_exact([](const Factors& w) { return matmul(w[0], w[1]); }, v, "150x150xf32");
      expect_exact([](const Factors& w) { return matmul(w[0], transpose(w[1])); }, v,
                   "150x150xf32");
      expect_exact([](const Factors& w) { return matmul(w[1], w[0][0]); }, v, "150x150xf32");
    }
  }
}

TEST(ProductKernels, SumHalvesInF32AndRoundOnce) {
  for (const DType dtype : {bf16, f16}) {
    const auto expect = [&](const char* spec, const Shape& left, const Shape& right) {
      expect_exact([&](const Factors& v) { return einsum(spec, v[0], v[1]); },
                   {whole_noise(left, 1, dtype), whole_noise(right, 2, dtype)});
    };
    expect("ki,jk->ji", {401, 33}, {19, 401});
    expect("bqhd,bkhd->bhqk", {2, 31, 3, 20}, {2, 33, 3, 20});
    expect("ik,kj->ij", {300, 100}, {100, 3});
  }
}

TEST(ProductKernels, RoundAnOperandThatWasNarrowed) {
  const auto f = [](const Factors& v) {
    return matmul(astype(astype(v[0], bf16), v[1].dtype()), v[1]);
  };
  expect_exact(f, {whole_noise({40, 100}, 1, f32) * 1.001, whole_noise({100, 30}, 2, f32)});
}

TEST(ProductKernels, ApplyScalesHoweverTheyAreShared) {
  const auto f = [](const Factors& v) {
    return matmul(v[0], reshape(astype(v[1], v[2].dtype()) * v[2], {160, 120}));
  };
  const auto expect = [&](const Shape& codes, const Shape& scales, const std::string& absent) {
    expect_exact(
        f, {whole_noise({2, 160}, 1, f32), whole_noise(codes, 2, i8), whole_noise(scales, 3, f32)},
        absent, "matmul");
  };
  expect({160, 120}, {120}, "convert");
  expect({160, 120}, {160, 1}, "convert");
  expect({160, 120}, {}, "convert");
  expect({5, 32, 120}, {5, 1, 120}, "convert");
  expect({160, 3, 40}, {160, 3, 1}, "convert");
  // The kernel cannot apply these.
  expect({5, 32, 120}, {32, 1}, "?");
  expect({160, 3, 40}, {160, 1, 40}, "?");
}

TEST(ProductKernels, LeaveWeightsNarrowThatWereWidenedOutsideALoopOrABranch) {
  const auto f = [](const Factors& v) {
    const Array weight = astype(v[1], v[0].dtype());
    const auto turn = [&](const Array& h) { return sign(matmul(h, weight)); };
    const auto step = [&](const Array& h, const Array& x) {
      const Array next = cond(x > 0, turn, [](const Array& same) { return same; }, turn(h));
      return std::pair(next, next);
    };
    return scan(step, v[0], v[0][0]).second;
  };
  expect_exact(f, {whole_noise({2, 130}, 1, f32), whole_noise({130, 130}, 2, bf16)}, "130x130xf32");
}

TEST(ProductKernels, TakeBatchesOfSmallMatricesAndIntegers) {
  const auto expect = [](DType dtype, const char* spec, const Shape& left, const Shape& right) {
    expect_exact([&](const Factors& v) { return einsum(spec, v[0], v[1]); },
                 {whole_noise(left, 1, dtype), whole_noise(right, 2, dtype)}, "?",
                 "systole_small_matmul");
  };
  expect(f32, "bik,bkj->bij", {700, 3, 3}, {700, 3, 3});
  expect(f64, "bki,bjk->bij", {100, 5, 9}, {100, 7, 5});
  expect(bf16, "ik,ik->i", {500, 40}, {500, 40});
  expect(i64, "ik,kj->ij", {30, 40}, {40, 50});
  expect(i8, "ik,kj->ij", {30, 400}, {400, 50});
}

TEST(ProductKernels, MultiplyComplexMatricesByParts) {
  const auto both = [](const Shape& shape, int seed) {
    return whole_noise(shape, seed, c64) +
           whole_noise(shape, seed + 1, c64) * std::complex<float>(0, 1);
  };
  expect_exact([](const Factors& v) { return matmul(v[0], v[1]); },
               {both({30, 40}, 1), both({40, 50}, 3)}, "?", "systole_matmul");
}

}  // namespace
}  // namespace systole::testing
