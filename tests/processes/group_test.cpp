#include "support/process.hpp"

namespace systole::testing {
namespace {

using Variables = std::map<std::string, std::string>;

::testing::AssertionResult has(const std::string& text, const std::string& part) {
  return (text.find(part) != std::string::npos ? ::testing::AssertionSuccess()
                                               : ::testing::AssertionFailure())
         << text;
}

Outcome act(const std::string& scene, int processes, Variables variables = {}) {
  variables.emplace("SYSTOLE_PLATFORM", "cpu");
  return Process({"systole_group_member", scene},
                 {.environment = variables, .processes = processes})
      .finish();
}

TEST(ProcessGroup, WithoutALauncherItIsOneProcess) {
  EXPECT_EQ(act("exchange", 0).out,
            "0 sum i32[2] 1 10 bf16[2] 1 10 i32[2] 0 1 f32[0] c64[] 1001\n0 mean f32[2] 1 10\n"
            "0 broadcast i32[2] 1 10\n0 gather i32[1,2] 1 10\n0 large f64[] 1\n");
  EXPECT_TRUE(refused(act("", 0, {{"SYSTOLE_PROCESS_TIMEOUT", "soon"}}),
                      "SYSTOLE_PROCESS_TIMEOUT must be"));
}

class Launched : public ::testing::Test {
  void SetUp() override {
    if (kMpiLauncher.empty()) GTEST_SKIP() << "needs MPI";
  }

 protected:
  const Variables impatient_{{"SYSTOLE_PROCESS_TIMEOUT", "2"}};
};

TEST_F(Launched, EveryProcessGetsTheResults) {
  const Outcome outcome = act("exchange", 3);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const std::string process : {"0 ", "1 ", "2 "}) {
    for (const char* line :
         {"sum i32[2] 6 60 bf16[2] 6 60 i32[2] 2 3 f32[0] c64[] 6003\n", "mean f32[2] 2 20\n",
          "broadcast i32[2] 3 30\n", "gather i32[3,2] 1 10 2 20 3 30\n", "large f64[] 6\n"})
      EXPECT_TRUE(has(outcome.out, process + line));
  }
}

TEST_F(Launched, APluginGetsAStoreThatAllProcessesShare) {
  const Outcome outcome = act("devices", 2, {{"SYSTOLE_PLATFORM", SYSTOLE_STAND_IN_PLUGIN}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(
      has(outcome.err, "process 0 got 100000 bytes of 1, and codes 5 and 4 for an absent key\n"));
  EXPECT_TRUE(
      has(outcome.err, "process 1 got 100000 bytes of 0, and codes 5 and 4 for an absent key\n"));
}

TEST_F(Launched, TreesThatDifferAreNamed) {
  EXPECT_TRUE(has(act("mismatch", 2).err, "has the tree's field `bias` as f32["));
}

TEST_F(Launched, NobodyWaitsForAProcessThatHasEnded) {
  EXPECT_TRUE(has(act("early", 2).err, "ProcessGroup::barrier: process 1 ended without it"));
}

TEST_F(Launched, ASilentProcessIsLostAndABusyOneIsNot) {
  EXPECT_TRUE(has(act("freeze", 3, impatient_).err,
                  "barrier: process 2 has given no sign of life for 2 s"));
  EXPECT_EQ(act("busy", 2, impatient_).status, 0);
}

TEST_F(Launched, AProgramThatCannotNoticeALossIsCalledBack) {
  EXPECT_TRUE(has(act("stuck", 2, impatient_).err, "on_loss: process 1 has given no sign of life"));
}

}  // namespace
}  // namespace systole::testing
