// systole-lm with a model of Llama's family.
#include "apps/lm_fixture.hpp"
#include "lm/checkpoint.hpp"

namespace systole::testing {
namespace {

class LmPretrained : public Lm {
 protected:
  Outcome tune(const std::string& run, Words flags) const {
    flags.insert(flags.begin(), {"systole-lm", "train", "--pretrained", tiny_, "--data", text_,
                                 "--out", at(run), "--context", "32"});
    return Process(flags).finish();
  }
  Outcome use_base(const std::string& command, Words flags) const {
    flags.insert(flags.begin(), {"systole-lm", command, "--pretrained", tiny_});
    return Process(flags).finish();
  }
  static double loss_of(const Outcome& outcome) {
    return nlohmann::json::parse(outcome.out)["model_loss"];
  }

  const std::string tiny_ = SYSTOLE_GOLDENS "/tiny-llama";
};

TEST_F(LmPretrained, AChatGetsTheReplyOfTransformers) {
  const auto expected = nlohmann::json::parse(read_file(tiny_ + ".json"));
  const Outcome outcome =
      use_base("sample", {"--chat", "--prompt", expected["chats"][0]["messages"][0]["content"],
                          "--length", "20", "--temperature", "0", "--precision", "f32"});
  EXPECT_EQ(outcome.out,
            models::load_tokenizer(tiny_).decode(expected["reply"].get<models::Tokens>()) + '\n')
      << outcome.err;
}

TEST_F(LmPretrained, EachPrecisionGivesNearlyTheSameLoss) {
  const auto loss = [&](const char* precision) {
    return loss_of(use_base("eval", {"--data", text_, "--json", "--precision", precision}));
  };
  const double exact = loss("f32");
  for (const char* precision : {"bf16", "int8"}) {
    const double own = loss(precision);
    EXPECT_NE(own, exact);
    EXPECT_NEAR(own, exact, 0.01 * exact);
  }
}

TEST_F(LmPretrained, LoraLearnsAndLeavesAdaptersBesideItsCheckpoint) {
  const double before = loss_of(use_base("eval", {"--data", text_, "--json"}));
  const models::Transformer base = models::load(tiny_).model;
  for (const std::string precision : {"native", "int8"}) {
    const Outcome trained = tune(precision, {"--lora", "4", "--steps", "100", "--learning-rate",
                                             "0.02", "--precision", precision});
    ASSERT_EQ(trained.status, 0) << trained.err;
    EXPECT_LT(loss_of(use("eval", precision, {"--json"})), before / 2);
    const lm::Checkpoint run = lm::load(at(precision));
    EXPECT_TRUE(agree(run.frozen, std::optional(base)));
    EXPECT_TRUE(agree(models::load_adapters(at(precision), base),
                      std::get<nn::Adapters>(run.latest.model)));
    for (const auto& file : std::filesystem::directory_iterator(at(precision)))
      EXPECT_EQ(read_file(file).find(SYSTOLE_GOLDENS), std::string::npos) << file;
  }
  EXPECT_EQ(use("sample", "native", {"--chat", "--length", "3"}).status, 0);
  std::filesystem::remove(at("int8/checkpoint.safetensors"));
  for (const char* name : {"history.json", "metrics.csv", "report.html"})
    std::filesystem::remove(at("int8/") + name);
  EXPECT_TRUE(refused(train("int8"), "already holds an adapter_config.json"));
  ASSERT_EQ(train("native", {}, {"--overwrite"}).status, 0);
  EXPECT_FALSE(std::filesystem::exists(at("native/adapter_model.safetensors")));
}

TEST_F(LmPretrained, ALoraRunMadeLongerEqualsOneThatWasLongFromTheStart) {
  tune("whole", {"--lora", "2", "--schedule", "cooldown", "--steps", "20"});
  tune("parts", {"--lora", "2", "--schedule", "cooldown", "--steps", "10"});
  EXPECT_EQ(tune("parts", {"--resume", "--steps", "20"}).err, "");
  // As if it had been killed before it wrote them.
  std::filesystem::remove(at("whole/adapter_model.safetensors"));
  resume("whole");
  for (const std::string file : {"/checkpoint.safetensors", "/adapter_model.safetensors"})
    EXPECT_TRUE(read_file(at("parts" + file)) == read_file(at("whole" + file))) << file;
  EXPECT_FALSE(std::filesystem::exists(at("parts/unfinished-extension")));
}

TEST_F(LmPretrained, AllItsWeightsCanBeTunedOnSeveralDevices) {
  if (devices()[0].platform != "cpu" || !plugin_info().tuned_kernels)
    GTEST_SKIP() << "it makes CPU devices";
  for (const std::string rank : {"0", "2"}) {
    const Words flags{"--lora", rank, "--steps", "5", "--precision", "f32"};
    tune(rank, flags);
    for (const std::string parallel : {"sharded", "tensor"}) {
      Words spread = flags;
      spread.insert(spread.end(), {"--devices", "2", "--parallel", parallel});
      const Outcome outcome = tune(rank + parallel, spread);
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_TRUE(agree(lm::load(at(rank + parallel)).latest.optimiser.mean,
                        lm::load(at(rank)).latest.optimiser.mean, 1e-3));
    }
  }
}

TEST_F(LmPretrained, FlagsThatDoNotApplyAreRefused) {
  EXPECT_TRUE(refused(train("run", {{"--lora", "4"}}), "--lora is for a --pretrained model"));
  EXPECT_TRUE(refused(tune("run", {"--precision", "int8"}), "--precision int8 is for --lora"));
  std::filesystem::copy(SYSTOLE_GOLDENS "/checkpoint-4", at("run"));
  EXPECT_TRUE(refused(use("sample", "run", {"--precision", "int8"}), "runs only in f32"));
  EXPECT_TRUE(refused(use("sample", "run", {"--chat"}), "no chat template"));
}

}  // namespace
}  // namespace systole::testing
