#include "support/process.hpp"

namespace systole::testing {
namespace {

Outcome devices(std::map<std::string, std::string> environment) {
  environment.try_emplace("SYSTOLE_PLATFORM", "cpu");
  return Process({"systole", "devices"}, {environment}).finish();
}

TEST(SystoleProgram, ListsOneCpuThatRunsTheKernels) {
  const Outcome outcome = devices({});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(outcome.out.starts_with("cpu:0  cpu\nplugin: ")) << outcome.out;
  EXPECT_TRUE(outcome.out.ends_with("(PJRT 0.81)\ntuned kernels: yes\n")) << outcome.out;
  EXPECT_EQ(outcome.err, "");
}

TEST(SystoleProgram, SaysHowToGetAMissingPlugin) {
  const TemporaryFolder empty;
  EXPECT_TRUE(refused(devices({{"SYSTOLE_CPU_PLUGIN", ""}, {"SYSTOLE_CACHE_DIR", empty.path()}}),
                      "run `systole plugins install cpu`"));
  EXPECT_TRUE(refused(devices({{"SYSTOLE_CPU_PLUGIN", empty.path() / "gone.so"}}),
                      "gone.so, which does not exist"));
}

TEST(SystoleProgram, NamesWhatIsWrongWithACorruptPlugin) {
  const TemporaryFolder folder;
  std::string start(1 << 20, '\0');
  std::ifstream(SYSTOLE_CPU_PLUGIN_DIR "/xla_cpu_pjrt.so").read(start.data(), std::ssize(start));
  EXPECT_TRUE(
      refused(devices({{"SYSTOLE_CPU_PLUGIN", folder.write("cut.so", start)}}), "cut short"));
  EXPECT_TRUE(refused(devices({{"SYSTOLE_CPU_PLUGIN", folder.write("text.so", "<html>")}}),
                      "not a shared library"));
  EXPECT_TRUE(refused(devices({{"SYSTOLE_CPU_PLUGIN", SYSTOLE_NOT_A_PLUGIN}}),
                      "does not export GetPjrtApi"));
}

TEST(SystoleProgram, DoesNotFallBackFromAPlatformThatItCannotUse) {
  const TemporaryFolder empty;
  EXPECT_TRUE(refused(devices({{"SYSTOLE_PLATFORM", "cuda"},
                               {"SYSTOLE_CUDA_PLUGIN", ""},
                               {"SYSTOLE_CACHE_DIR", empty.path()}}),
                      "set SYSTOLE_CUDA_PLUGIN"));
  EXPECT_TRUE(
      refused(devices({{"SYSTOLE_PLATFORM", "abacus"}}), "path with a slash, got `abacus`"));
}

}  // namespace
}  // namespace systole::testing
