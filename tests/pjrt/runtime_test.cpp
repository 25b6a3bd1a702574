// The real plugin, driven with StableHLO that was written by hand.
#include <cmath>

#include "compile/backend.hpp"
#include "pjrt/lru_cache.hpp"
#include "support/errors.hpp"

namespace systole::detail::pjrt {
namespace {

ir::Type vector_type() { return {f32, {2}}; }

std::shared_ptr<const Buffer> upload(std::array<float, 2> values) {
  return std::make_shared<const Buffer>(client(), vector_type(), values.data());
}

std::array<float, 2> download(const Buffer& buffer) {
  std::array<float, 2> values{};
  buffer.copy_to_host(vector_type(), values.data());
  return values;
}

std::uintptr_t address(const Buffer& buffer) {
  buffer.wait();
  return client()
      .plugin()
      .call("", &PJRT_Api::PJRT_Buffer_UnsafePointer, {.buffer = buffer.handle()})
      .buffer_pointer;
}

constexpr const char* kMaximum = R"(
  func.func @main(%a: tensor<2xf32> {tf.aliasing_output = 0 : i32}, %b: tensor<2xf32>) -> tensor<2xf32> {
    %c = stablehlo.maximum %a, %b : tensor<2xf32>
    return %c : tensor<2xf32>
  })";

TEST(Runtime, MaximumKeepsNaN) {
  const auto result =
      download(*compiler::compile_module(kMaximum)->run({upload({NAN, 1}), upload({1, NAN})})[0]);
  EXPECT_TRUE(std::isnan(result[0]) && std::isnan(result[1]));
}

TEST(Runtime, DonatedMemoryBecomesTheResult) {
  if (client().platform() != Platform::cpu) GTEST_SKIP() << "only the CPU shows its addresses";
  const auto donated = upload({1, 4});
  const std::uintptr_t before = address(*donated);
  const auto result = compile(kMaximum)->run({donated, upload({2, 3})})[0];
  EXPECT_EQ(address(*result), before);
  EXPECT_EQ(download(*result), (std::array<float, 2>{2, 4}));
}

TEST(Runtime, AKeptArgumentSurvivesItsAlias) {
  const auto kept = upload({1, 4});
  EXPECT_EQ(download(*compile(kMaximum)->run({kept, upload({2, 3})}, {0})[0]),
            (std::array<float, 2>{2, 4}));
  EXPECT_EQ(download(*kept), (std::array<float, 2>{1, 4}));
}

TEST(Runtime, EqualTextIsCompiledOnce) { EXPECT_EQ(compile(kMaximum), compile(kMaximum)); }

TEST(Runtime, BadTextIsAnError) {
  EXPECT_ERROR("compiling a program", compile("func.func @main("));
}

TEST(LruCache, ForgetsTheEntryUnusedTheLongest) {
  LruCache<int> cache(2);
  int made = 0;
  const auto get = [&](const char* key) {
    return *cache.find_or_make(key, [&] { return std::make_shared<const int>(++made); });
  };
  const std::vector<int> seen{get("a"), get("b"), get("a"), get("c"), get("a"), get("b")};
  EXPECT_EQ(seen, (std::vector{1, 2, 1, 3, 1, 4}));
}

}  // namespace
}  // namespace systole::detail::pjrt
