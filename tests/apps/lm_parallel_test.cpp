// However a run is divided, it follows that of one device.
#include "apps/lm_fixture.hpp"

namespace systole::testing {
namespace {

using Flags = std::map<std::string, std::string>;

class LmInParallel : public Lm {
 protected:
  void SetUp() override {
    if (devices()[0].platform != "cpu" || !plugin_info().tuned_kernels)
      GTEST_SKIP() << "it makes CPU devices";
  }

  /// Adam's moments and the weights hold every gradient of the run, so they bound its losses too.
  ::testing::AssertionResult ends_as(const std::string& run, const std::string& other,
                                     double tolerance = 1e-4) const {
    const auto tensors = [&](const std::string& name) {
      return io::load_safetensors(at(name + "/checkpoint.safetensors"));
    };
    return agree(tensors(run), tensors(other), tolerance) << " of " << run;
  }

  Outcome launch(const Words& words) const { return Process(words, {.processes = 2}).finish(); }
};

Flags with(Flags flags, Flags more) {
  more.merge(flags);
  return more;
}

TEST_F(LmInParallel, EightDevicesAndAccumulationFollowOneDevice) {
  for (const std::string model : {"lstm", "gpt"}) {
    const Flags flags{{"--model", model},
                      {"--steps", "30"},
                      {"--warmup", "5"},
                      {"--dropout", "0.1"},
                      {"--batch", "16"}};
    train(model, flags);
    for (const std::string parallel : {"data", "sharded", "tensor"}) {
      const Outcome outcome =
          train(model + parallel, with(flags, {{"--devices", "8"},
                                               {"--parallel", parallel},
                                               {"--accumulate", parallel == "data" ? "2" : "1"}}));
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_TRUE(ends_as(model + parallel, model));
      // 12 x 24 x 24 in the block, 14 + 12 embeddings and 3 norms of 24; three times; and the step.
      if (model == "gpt" && parallel != "tensor") {
        EXPECT_NE(
            outcome.out.find(parallel == "data" ? "each with 89.2 KiB" : "each with 11.1 KiB"),
            std::string::npos)
            << outcome.out;
      }
    }
  }
}

TEST_F(LmInParallel, ARunMovesBetweenDevicesAndProcesses) {
  if (kMpiLauncher.empty()) GTEST_SKIP() << "needs MPI";
  const Flags flags{{"--schedule", "constant"}, {"--warmup", "5"}};
  train("alone", with(flags, {{"--steps", "40"}}));
  const Outcome first = launch(training("moved", with(flags, {{"--steps", "10"}})));
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_EQ(first.out.find("Validation"), first.out.rfind("Validation"));
  EXPECT_EQ(train("moved", {{"--steps", "20"}, {"--devices", "8"}, {"--parallel", "sharded"}},
                  {"--resume"})
                .err,
            "");
  EXPECT_EQ(launch(training("moved", {{"--steps", "30"}, {"--devices", "2"}}, {"--resume"})).status,
            0);
  EXPECT_EQ(train("moved", {{"--steps", "40"}}, {"--resume"}).err, "");
  EXPECT_TRUE(ends_as("moved", "alone"));
}

TEST_F(LmInParallel, WhenAProcessDiesOrFreezesTheOthersStopAndTheRunResumes) {
  if (kMpiLauncher.empty()) GTEST_SKIP() << "needs MPI";
  for (const int signal : {SIGKILL, SIGSTOP}) {
    const std::string run = std::to_string(signal);
    // Open MPI is told to leave the survivor alone, as srun does.
    Process job(training(run, {{"--steps", "100000"}, {"--schedule", "constant"}}),
                {.environment = {{"SYSTOLE_PROCESS_TIMEOUT", "2"},
                                 {"OMPI_MCA_orte_enable_recovery", signal == SIGKILL ? "1" : "0"}},
                 .processes = 2});
    ASSERT_TRUE(job.wait_for_output("loss"));
    kill(job.children().at(1), signal);
    EXPECT_NE(job.finish().err.find("has given no sign of life"), std::string::npos);
    const Process resumed({"systole-lm", "train", "--out", at(run), "--resume"});
    EXPECT_TRUE(resumed.wait_for_output("loss"));
  }
}

TEST_F(LmInParallel, Bf16StaysNearF32) {
  const auto loss = [&](const std::string& precision) -> double {
    train(precision, {{"--model", "gpt"}, {"--steps", "200"}, {"--precision", precision}});
    return nlohmann::json::parse(use("eval", precision, {"--json"}).out)["model_loss"];
  };
  const double narrow = loss("bf16"), wide = loss("f32");
  EXPECT_NE(narrow, wide);
  EXPECT_NEAR(narrow, wide, 0.01);
}

TEST_F(LmInParallel, WhatDoesNotDivideIsNamed) {
  EXPECT_TRUE(
      refused(train("run", {{"--devices", "3"}}), "the batch of 8 does not divide over 3 devices"));
  EXPECT_TRUE(refused(train("run", {{"--devices", "5"}, {"--parallel", "tensor"}}),
                      "`layers.0.input_weight`"));
  EXPECT_TRUE(refused(Process(training("run", {{"--devices", "4"}}),
                              {.environment = {{"SYSTOLE_CPU_DEVICES", "2"}}})
                          .finish(),
                      "--devices must be at most 2"));
  EXPECT_FALSE(std::filesystem::exists(at("run")));
}

}  // namespace
}  // namespace systole::testing
