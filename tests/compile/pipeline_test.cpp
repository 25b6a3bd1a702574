#include "array/trace.hpp"
#include "compile/lowered.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing::pipeline {
namespace {

namespace compiler = detail::compiler;
using detail::pjrt::Platform;
using X = const Array&;

/// It has work for the CPU's kernels, and a loop for it to outline.
std::string module_for(Platform platform, compiler::Reliance reliance) {
  const auto f = [](X x) {
    const auto step = [](X /*i*/, X y) { return y * y - 0.3; };
    return fori_loop(0, 9, step, sum(matmul(x, x), 0));
  };
  const Array x = zeros({64, 64});
  const detail::Traced traced =
      detail::trace("test", {detail::type_of(x)}, detail::FlatCall(f, x),
                    {.bake_literals = true, .backend = &compiler::kPortable});
  return compiler::Lowered(traced.graph, {}, compiler::backend_for(platform), {reliance}).emit();
}

bool has(const std::string& module, std::string_view word) {
  return module.find(word) != module.npos;
}

TEST(Pipeline, GivesAnAcceleratorNothingOfTheCpus) {
  for (const Platform platform : {Platform::cuda, Platform::tpu, Platform::other}) {
    const std::string module = module_for(platform, compiler::Reliance::kernels);
    EXPECT_TRUE(has(module, "dot_general") && has(module, "optimization_barrier"));
    EXPECT_FALSE(has(module, "custom_call") || has(module, "xla_cpu") || has(module, "replica_id"));
  }
}

TEST(Pipeline, ReliesOnNoMoreThanTheJobAllows) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  using enum compiler::Reliance;
  for (const auto reliance : {nothing, plugin, kernels}) {
    const std::string module = module_for(Platform::cpu, reliance);
    EXPECT_EQ(has(module, "xla_cpu_small_call"), reliance != nothing);
    EXPECT_EQ(has(module, "systole_matmul"), reliance == kernels);
  }
}

class DumpDir : public ::testing::Test {
  void TearDown() override { unsetenv("SYSTOLE_DUMP_DIR"); }

 protected:
  TemporaryFolder folder;
};

TEST_F(DumpDir, KeepsWhatAnEarlierRunWrote) {
  const std::filesystem::path earlier = folder.path() / "program-0001";
  create_directory(earlier);
  setenv("SYSTOLE_DUMP_DIR", folder.path().c_str(), 1);
  const std::string module = to_stablehlo([](X x) { return -x; }, array(1.F));
  EXPECT_TRUE(is_empty(earlier));
  std::filesystem::remove(earlier);
  EXPECT_EQ(read_file(std::filesystem::directory_iterator(folder.path())->path() / "module.mlir"),
            module);
}

TEST_F(DumpDir, ThatCannotBeWrittenIsAnError) {
  setenv("SYSTOLE_DUMP_DIR", folder.write("a file", "").c_str(), 1);
  EXPECT_ERROR("SYSTOLE_DUMP_DIR: cannot create", to_stablehlo([](X x) { return -x; }, array(1.F)));
}

}  // namespace
}  // namespace systole::testing::pipeline
