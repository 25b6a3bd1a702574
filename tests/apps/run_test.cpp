// `systole compile` and `systole run`, and the cache that they share with every program.
#include "support/arrays.hpp"
#include "support/process.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;

std::string exported(const std::string& name) { return SYSTOLE_GOLDENS "/jax-export/" + name; }

Outcome run_module(const std::string& program, const std::vector<std::string>& more,
                   const ProcessOptions& options = {}) {
  std::vector<std::string> command{"systole", "run", program};
  for (const std::string name : {"table", "weight", "kernel", "tokens"})
    command.push_back(exported(name + ".npy"));
  command.insert(command.end(), more.begin(), more.end());
  return Process(command, options).finish();
}

void expect_jaxs_results(const fs::path& folder) {
  for (const std::string name : {"0.npy", "1.npy", "2.npy"}) {
    const Array expected = io::load_npy(exported(name));
    EXPECT_TRUE(is(io::load_npy(folder / name), type_name(expected), numbers(expected), kRounding));
  }
}

TEST(RunCommand, RunsWhatCompileWrote) {
  const TemporaryFolder folder;
  const std::string program = folder.path() / "model.bin";
  const auto compile = [&] {
    return Process({"systole", "compile", exported("model.mlirbc"), "-o", program}).finish();
  };
  // The second finds the code in the cache.
  compile();
  const Outcome compiled = compile();
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  EXPECT_NE(compiled.out.find("argument 3  i32[3,5]"), std::string::npos) << compiled.out;
  EXPECT_NE(compiled.out.find("memory  "), std::string::npos) << compiled.out;

  const Outcome ran = run_module(program, {"-o", folder.path() / "a/b", "--repeat", "3"});
  ASSERT_EQ(ran.status, 0) << ran.err;
  EXPECT_NE(ran.out.find("3 more runs: median"), std::string::npos) << ran.out;
  expect_jaxs_results(folder.path() / "a/b");
}

TEST(RunCommand, BadInputIsOneLineAndWritesNothing) {
  const TemporaryFolder folder;
  const std::string out = folder.path() / "out";
  const std::string model = exported("model.mlir");
  EXPECT_TRUE(refused(run_module(model, {exported("0.npy"), "-o", out}), "must be 4 (f32[7,4]"));
  EXPECT_TRUE(refused(run_module(model, {"missing.npy", "-o", out}), "missing.npy"));
  EXPECT_TRUE(refused(run_module(exported("0.npy"), {"-o", out}), "not StableHLO"));
  EXPECT_TRUE(
      refused(run_module(folder.write("f.mlir", "func.func @main("), {"-o", out}), "line 1"));
  EXPECT_TRUE(refused(Process({"systole", "compile", model, "-t", "tpu", "-o", out}).finish(),
                      "tpu:v5e:2x2"));
  EXPECT_FALSE(fs::exists(out));
}

TEST(CompileCache, ServesTheNextProcessAndMendsItself) {
  const TemporaryFolder folder;
  const fs::path profile = folder.path() / "profile.json";
  const auto compiles = [&](const std::string& megabytes) {
    const Outcome outcome = run_module(exported("model.mlir"), {"-o", folder.path()},
                                       {{{"SYSTOLE_CACHE_DIR", folder.path()},
                                         {"SYSTOLE_COMPILE_CACHE_MB", megabytes},
                                         {"SYSTOLE_PROFILE", profile}}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    expect_jaxs_results(folder.path());
    return read_file(profile).find(R"("name":"compile")") != std::string::npos;
  };
  EXPECT_TRUE(compiles("0"));
  EXPECT_FALSE(fs::exists(folder.path() / "compiled"));
  EXPECT_TRUE(compiles("10"));
  EXPECT_FALSE(compiles("10"));
  for (const auto& entry : fs::directory_iterator(folder.path() / "compiled"))
    fs::resize_file(entry, entry.file_size() / 2);
  EXPECT_TRUE(compiles("10"));
  EXPECT_FALSE(compiles("10"));
}

TEST(CompileCache, ItsSizeMustBeANumber) {
  EXPECT_TRUE(
      refused(run_module(exported("model.mlir"), {}, {{{"SYSTOLE_COMPILE_CACHE_MB", "1G"}}}),
              "whole number of megabytes"));
}

}  // namespace
}  // namespace systole::testing
