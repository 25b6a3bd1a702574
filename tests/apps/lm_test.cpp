#include <cstring>

#include "apps/lm_fixture.hpp"
#include "lm/checkpoint.hpp"

namespace systole::testing {
namespace {

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST_F(Lm, LearnsATextDownToItsEntropyAndWritesMoreOfIt) {
  const Outcome trained = train("run", {{"--steps", "600"}, {"--learning-rate", "0.02"}});
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_NE(trained.out.find("step 600/600"), std::string::npos);
  EXPECT_NE(trained.out.find("--- Sample at step 100 ---"), std::string::npos);
  EXPECT_EQ(trained.out.find_first_of("\r\x1b"), std::string::npos);

  const auto report = nlohmann::json::parse(use("eval", "run", {"--data", text_, "--json"}).out);
  const double entropy = 3 * std::log(4) / 12;
  EXPECT_NEAR(report["model_loss"], entropy, 0.02);
  EXPECT_GT(report["markov_loss"], entropy - 0.01);
  EXPECT_EQ(report["characters"], 1200);

  // The prompt has a whole line, as the text has no shorter ones.
  EXPECT_EQ(
      use("sample", "run", {"--prompt", "cat cat cat\n猫", "--length", "3", "--temperature", "0"})
          .out,
      "cat cat cat\n猫と犬 \n");
  const std::string drawn = use("sample", "run", {"--length", "120", "--seed", "1"}).out;
  EXPECT_EQ(lm::from_utf8(drawn).size(), 121);
  EXPECT_EQ(use("sample", "run", {"--length", "120", "--seed", "1"}).out, drawn);
  EXPECT_NE(use("sample", "run", {"--length", "120", "--seed", "2"}).out, drawn);
  // Hot enough to be uniform, but held to the four characters that can start a word.
  const std::string hot =
      use("sample", "run",
          {"--prompt", "cat\n", "--length", "1", "--temperature", "100", "--top-k", "4"})
          .out;
  EXPECT_NE(std::u32string(U"cп猫🐈").find(lm::from_utf8(hot).at(4)), std::u32string::npos) << hot;
}

TEST_F(Lm, Utf16WithCrlfGivesTheSameCheckpoint) {
  std::string saved = "\xff\xfe";
  const auto put = [&](char32_t unit) {
    saved.append({static_cast<char>(unit), static_cast<char>(unit >> 8)});
  };
  for (const char32_t c : lines(1000)) {
    if (c == U'\n') put(U'\r');
    if (c > 0xffff) put(0xd800 + ((c - 0x10000) >> 10));
    put(c > 0xffff ? 0xdc00 + (c & 0x3ff) : c);
  }
  train("clean");
  train("windows", {{"--data", folder_.write("windows.txt", saved)}});
  EXPECT_TRUE(weights("clean") == weights("windows"));
}

TEST_F(Lm, ARunRemembersItsEncodingForItsOwnText) {
  const std::string czech = folder_.write("czech.txt", repeated("dobr\xfd ve\xe8"
                                                                "er\n",
                                                                100));
  EXPECT_TRUE(refused(train("run", {{"--data", czech}}), "byte 0xfd at offset 4"));
  ASSERT_EQ(train("run", {{"--data", czech}, {"--encoding", "windows-1250"}}).status, 0);
  EXPECT_EQ(train("run", {{"--data", czech}, {"--steps", "9"}}, {"--resume"}).err, "");
  EXPECT_EQ(resume("run").err, "");
  EXPECT_EQ(use("sample", "run", {"--prompt", "večer", "--length", "1"}).out.substr(0, 6), "večer");
  const Outcome own = use("eval", "run", {"--json"});
  EXPECT_EQ(own.status, 0) << own.err;
  EXPECT_EQ(use("eval", "run",
                {"--json", "--data", folder_.write("utf8.txt", repeated("dobrý večer\n", 100))})
                .out,
            own.out);
  EXPECT_EQ(
      use("eval", "run", {"--data", folder_.write("other.txt", repeated("večer ", 9)), "--json"})
          .err,
      "");
}

// Release 0.1 trained it for 10 steps on this text, without --encoding, and gave this loss.
TEST_F(Lm, ARunWhoseEncodingWasGuessedGoesOn) {
  std::filesystem::copy(SYSTOLE_GOLDENS "/checkpoint-2-guessed", at("run"));
  const std::string text = folder_.write("cafe.txt", repeated("un caf\xe9 au lait\n", 100));
  std::filesystem::create_symlink(text, at("run/training-text.link"));
  EXPECT_NEAR(nlohmann::json::parse(use("eval", "run", {"--json"}).out)["model_loss"], 2.059307,
              1e-5);
  setenv("XDG_STATE_HOME", text_.c_str(), 1);  // Nothing can be written there.
  EXPECT_EQ(resume("run").status, 0);
  EXPECT_TRUE(std::filesystem::is_symlink(at("run/training-text.link")));
  setenv("XDG_STATE_HOME", at("state").c_str(), 1);
  std::filesystem::create_directory(at("shared"));
  std::filesystem::copy(at("run/checkpoint.safetensors"), at("shared"));
  EXPECT_TRUE(refused(use("eval", "shared"), "cannot find the text of the run"));
  const Outcome longer =
      Process({"systole-lm", "train", "--out", at("run"), "--resume", "--steps", "20"}).finish();
  EXPECT_NE(longer.out.find("cafe.txt\" in \"WINDOWS-1252\""), std::string::npos) << longer.err;
  EXPECT_EQ(nlohmann::json::parse(use("eval", "run", {"--json"}).out)["step"], 20);
  EXPECT_FALSE(std::filesystem::is_symlink(at("run/training-text.link")));
}

TEST_F(Lm, AStoppedOrKilledRunResumesToTheSameWeights) {
  const std::map<std::string, std::string> flags{{"--steps", "3000"}};
  train("unbroken", flags);
  const auto samples = [&](const std::string& run) {
    return nlohmann::json::parse(read_file(at(run + "/history.json")))["samples"];
  };
  for (const int signal : {SIGINT, SIGKILL}) {
    const std::string run = std::to_string(signal);
    Process process(training(run, flags));
    ASSERT_TRUE(process.wait_for_output("Sample at step"));
    EXPECT_EQ(process.finish(signal).status, signal == SIGINT ? 130 : -SIGKILL);
    EXPECT_FALSE(weights(run) == weights("unbroken"));
    EXPECT_EQ(resume(run).status, 0);
    EXPECT_TRUE(weights(run) == weights("unbroken"));
    if (signal == SIGINT) {
      EXPECT_EQ(samples(run), samples("unbroken"));
    }
  }
}

TEST_F(Lm, AFinishedRunMadeLongerEqualsOneThatWasLongFromTheStart) {
  train("long", {{"--steps", "50"}});
  train("extended", {{"--steps", "20"}});
  EXPECT_EQ(train("extended", {{"--steps", "50"}}, {"--resume"}).status, 0);
  EXPECT_TRUE(weights("extended") == weights("long"));
}

TEST_F(Lm, AFinishedRunStaysUntilItsExtensionEnds) {
  train("long", {{"--steps", "3000"}});
  for (const int signal : {SIGINT, SIGKILL}) {
    const std::string run = std::to_string(signal);
    train(run, {{"--steps", "20"}});
    const std::string finished = weights(run), report = read_file(at(run + "/report.html"));
    Process process(training(run, {{"--steps", "3000"}}, {"--resume"}));
    ASSERT_TRUE(process.wait_for_output("Sample at step"));
    process.finish(signal);
    EXPECT_TRUE(weights(run) == finished);
    EXPECT_TRUE(read_file(at(run + "/report.html")) == report);
    EXPECT_EQ(resume(run).status, 0);
    EXPECT_TRUE(weights(run) == weights("long"));
    EXPECT_NE(read_file(at(run + "/report.html")).find("<h3>Step 375</h3>"), std::string::npos);
    EXPECT_FALSE(std::filesystem::exists(at(run + "/unfinished-extension")));
  }
}

TEST_F(Lm, ANewRunDoesNotInheritAnExtension) {
  train("run");
  Process process(training("run", {{"--steps", "100000000"}}, {"--resume"}));
  ASSERT_TRUE(process.wait_for_output("loss"));
  process.finish(SIGINT);
  ASSERT_EQ(train("run", {{"--steps", "5"}}, {"--overwrite"}).status, 0);
  EXPECT_FALSE(std::filesystem::exists(at("run/unfinished-extension")));
}

TEST_F(Lm, ARunsFolderHoldsNothingOfItsFileButTheRunFindsIt) {
  namespace fs = std::filesystem;
  const std::string diary = at("diary.txt");
  fs::copy(text_, diary);
  fs::create_directory(at("run"));
  fs::create_symlink(diary, at("run/training-text.link"));
  ASSERT_EQ(train("run", {{"--data", diary}}).status, 0);
  std::set<std::string> names;
  for (const fs::path& file : fs::directory_iterator(at("run"))) {
    names.insert(file.filename());
    for (const std::string& secret :
         Words{"diary", folder_.path().filename(), lm::to_utf8(lines(3))})
      EXPECT_EQ(read_file(file).find(secret), std::string::npos) << file << " holds " << secret;
  }
  EXPECT_EQ(names, (std::set<std::string>{"checkpoint.safetensors", "history.json", "metrics.csv",
                                          "report.html"}));

  fs::rename(at("run"), at("moved"));
  EXPECT_EQ(resume("moved").err, "");
  folder_.write("diary.txt", "cat cat cat cat");
  EXPECT_TRUE(refused(use("eval", "moved"), "diary.txt\" is another now); name it with --data"));
  fs::remove_all(at("state"));
  EXPECT_TRUE(refused(resume("moved"), "cannot find the text of the run"));
  EXPECT_EQ(train("moved", {}, {"--resume"}).err, "");
  EXPECT_EQ(use("eval", "moved", {"--json"}).err, "");
}

TEST_F(Lm, AUsersOwnFileIsNotReplacedByTheReport) {
  std::filesystem::create_directory(folder_.path() / "mine");
  folder_.write("mine/metrics.csv", "a,b");
  EXPECT_TRUE(refused(train("mine"), "already holds a metrics.csv"));
}

TEST_F(Lm, AnOldRunIsReplacedOnlyOnRequest) {
  train("run");
  const std::string before = weights("run");
  EXPECT_TRUE(refused(train("run", {{"--seed", "1"}}), "already holds a run"));
  EXPECT_TRUE(refused(train("run", {{"--hidden", "8"}}, {"--resume"}), "has --hidden 24, not 8"));
  EXPECT_TRUE(
      refused(train("run", {{"--preset", "nanogpt"}}, {"--resume"}), "has --model lstm, not gpt"));
  EXPECT_TRUE(refused(train("run", {{"--steps", "1"}}, {"--resume"}), "has gone too far"));
  EXPECT_TRUE(refused(
      train("run", {{"--data", folder_.write("other.txt", lm::to_utf8(lines(99)))}}, {"--resume"}),
      "was not trained on"));
  EXPECT_TRUE(weights("run") == before);
  EXPECT_EQ(train("run", {{"--seed", "1"}}, {"--overwrite"}).status, 0);
  EXPECT_FALSE(weights("run") == before);
}

TEST_F(Lm, TwoRunsCannotShareAFolder) {
  const Process first(training("run", {{"--steps", "100000000"}}));
  ASSERT_TRUE(first.wait_for_output("Training"));
  EXPECT_TRUE(refused(resume("run"), "another run is training"));
}

TEST_F(Lm, AFullDiskLeavesTheLastCheckpoint) {
  train("run");
  const std::string before = weights("run");
  Process process(training("run", {{"--steps", "9"}}, {"--resume"}),
                  {.file_size_limit = before.size() / 4});
  EXPECT_TRUE(refused(process.finish(), "File too large"));
  EXPECT_TRUE(weights("run") == before);
}

TEST_F(Lm, ADivergedRunKeepsFiniteWeights) {
  EXPECT_TRUE(refused(train("run", {{"--steps", "50"}, {"--learning-rate", "1e12"}}), "diverged"));
  for (const auto& [name, tensor] : io::load_safetensors(at("run/checkpoint.safetensors"))) {
    for (const double value : tensor.to_vector<double>()) ASSERT_TRUE(std::isfinite(value)) << name;
  }
}

TEST_F(Lm, ABadFileIsOneLineAndLeavesNoFolder) {
  EXPECT_TRUE(refused(train("run", {{"--data", at("gone.txt")}}), "gone.txt"));
  EXPECT_TRUE(refused(train("run", {{"--data", folder_.write("a", "")}}), "empty"));
  EXPECT_TRUE(refused(train("run", {{"--data", SYSTOLE_NOT_A_PLUGIN}}), "not UTF-8 text"));
  EXPECT_TRUE(refused(train("run", {{"--data", folder_.write("b", "To be.")}}), "too short"));
  EXPECT_FALSE(std::filesystem::exists(at("run")));
}

TEST_F(Lm, ASenselessFlagIsOneLine) {
  for (const char* value : {"0", "-1", "1.5", "ten", "0x10", "99999999999999999999"}) {
    EXPECT_TRUE(
        refused(train("run", {{"--steps", value}}), "--steps must be a whole number from 1 to"));
  }
  EXPECT_TRUE(refused(train("run", {{"--layers", "64"}, {"--hidden", "65536"}}), "GiB of memory"));
  EXPECT_TRUE(refused(train("run", {{"--out", text_}}), "as the run's folder"));
  EXPECT_TRUE(refused(train("run", {}, {"--fast"}), "--fast"));
  EXPECT_TRUE(
      refused(use("sample", "run", {"--temperature", "nan"}), "--temperature must be a number"));
  EXPECT_TRUE(refused(use("sample", "run"), "there is no checkpoint"));
}

TEST_F(Lm, UnknownCharactersAreNamed) {
  train("run");
  EXPECT_TRUE(refused(use("sample", "run", {"--prompt", "café"}), "U+00E9"));
  EXPECT_TRUE(
      refused(use("eval", "run", {"--data", folder_.write("other.txt", "cat cat cat Z")}), "'Z'"));
}

TEST_F(Lm, ACheckpointOfAnotherVersionOrCutShortIsRefused) {
  train("run");
  const std::string path = at("run/checkpoint.safetensors");
  const io::SafetensorsFile file(path);
  io::Metadata metadata = file.metadata();
  metadata["version"] = "6";
  io::save_safetensors(path, file.load(), metadata);
  EXPECT_TRUE(refused(use("sample", "run"), "format version \"6\""));
  std::filesystem::resize_file(path, file_size(std::filesystem::path(path)) - 1);
  EXPECT_TRUE(refused(use("sample", "run"), "checkpoint.safetensors"));
}

TEST_F(Lm, OneFlippedBitInACheckpointIsRefused) {
  train("run");
  const std::string whole = weights("run");
  const auto flip = [&](std::size_t place, int bit) {
    std::string bytes = whole;
    bytes.at(place) = static_cast<char>(bytes.at(place) ^ 1 << bit);
    folder_.write("run/checkpoint.safetensors", bytes);
  };
  const auto value_of = [&](const std::string& key) {
    return whole.find('"' + key + "\":\"") + key.size() + 4;
  };
  // The version becomes 2, which needs no checksums.
  for (const std::size_t place :
       {value_of("version"), value_of("seed"), whole.size() / 2, whole.size() - 4}) {
    flip(place, 0);
    EXPECT_TRUE(refused(use("eval", "run", {"--json"}), "checksum")) << place;
  }
  for (std::size_t place = 0; place < whole.size(); place += place < 100 ? 1 : 997) {
    flip(place, static_cast<int>(place % 8));
    EXPECT_ERROR("damaged", lm::load(at("run"))) << place;
  }
}

TEST_F(Lm, AnEarlierCheckpointWithAWildWeightGivesNoFigure) {
  const std::string text = folder_.write("abc.txt", "abcabcabcabcabcabcabcabcabcabc");
  const std::string whole = read_file(SYSTOLE_GOLDENS "/checkpoint-2/checkpoint.safetensors");
  std::uint64_t length = 0;
  std::memcpy(&length, whole.data(), sizeof length);
  const std::size_t offset = nlohmann::json::parse(
      whole.substr(8, length))["latest.model.embedding.weight"]["data_offsets"][0];
  std::filesystem::create_directory(at("run"));
  const auto with = [&](float weight) {
    std::string bytes = whole;
    std::memcpy(&bytes[8 + length + offset], &weight, sizeof weight);
    folder_.write("run/checkpoint.safetensors", bytes);
    return use("eval", "run", {"--data", text, "--json"});
  };
  EXPECT_TRUE(refused(with(NAN), "is damaged: it holds NaN"));
  EXPECT_TRUE(refused(with(3e38F), "its weights are damaged"));
}

TEST_F(Lm, AMissingExtraOrMisshapenTensorIsNamed) {
  train("run");
  const std::string path = at("run/checkpoint.safetensors"), name = "latest.model.output.bias";
  const io::SafetensorsFile file(path);
  const auto with = [&](const std::string& key, const std::optional<Array>& value) {
    auto tensors = file.load();
    tensors.erase(key);
    if (value) tensors[key] = *value;
    io::save_safetensors(path, tensors, file.metadata());
    return resume("run");
  };
  EXPECT_TRUE(refused(with(name, std::nullopt), "has no tensor \"" + name));
  EXPECT_TRUE(refused(with(name, zeros({3})), name + "\" as f32[3]"));
  EXPECT_TRUE(refused(with("stray", zeros({3})), "has a tensor \"stray\""));
}

TEST_F(Lm, ACheckpointOfEachVersionStillOpens) {
  for (const std::string version : {"1", "2", "3", "4", "5"}) {
    std::filesystem::copy(SYSTOLE_GOLDENS "/checkpoint-" + version, at(version));
    const Outcome outcome =
        use("sample", version, {"--prompt", "ab", "--length", "6", "--temperature", "0"});
    EXPECT_EQ(outcome.out, "abcabcab\n") << outcome.err;
  }
}

TEST_F(Lm, ProductsAreAsCoarseAsJaxsUnlessTheRunAsksForF32) {
  // The precisions of the products in the programs that update the weights.
  const auto precisions = [&](const std::string& run, const Words& words) {
    const Outcome outcome =
        Process(words, {.environment = {{"SYSTOLE_DUMP_DIR", at(run + "-dump")},
                                        {"SYSTOLE_PLATFORM", SYSTOLE_STAND_IN_PLUGIN}}})
            .finish();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::string found;
    for (const auto& program : std::filesystem::directory_iterator(at(run + "-dump"))) {
      const std::string module = read_file(program.path() / "module.mlir");
      if (module.find("tf.aliasing_output") == module.npos) continue;
      for (const char* precision : {"precision DEFAULT", "precision HIGHEST"})
        found += module.find(precision) == module.npos ? "" : precision;
    }
    return found;
  };
  EXPECT_EQ(precisions("default", training("default")), "precision DEFAULT");
  EXPECT_EQ(precisions("f32", training("f32", {{"--precision", "f32"}})), "precision HIGHEST");
  EXPECT_EQ(precisions("resumed", training("f32", {{"--steps", "9"}}, {"--resume"})),
            "precision HIGHEST");
}

TEST_F(Lm, APresetDoesNotChangeThePrecisionOfARunThatResumes) {
  train("run", {{"--preset", "xla-jl"}, {"--precision", "f32"}});
  EXPECT_EQ(train("run", {{"--preset", "xla-jl"}, {"--steps", "6"}}, {"--resume"}).err, "");
}

TEST_F(Lm, AGruAndATransformerLearnTheText) {
  for (const std::string model : {"gru", "gpt"}) {
    const Outcome trained =
        train(model, {{"--model", model}, {"--steps", "800"}, {"--learning-rate", "0.01"}});
    ASSERT_EQ(trained.status, 0) << trained.err;
    // A window of the transformer starts with no knowledge of its place in a line.
    EXPECT_NEAR(nlohmann::json::parse(use("eval", model, {"--json"}).out)["model_loss"],
                3 * std::log(4) / 12, model == "gpt" ? 0.1 : 0.03);
    // That is several times the transformer's reach.
    const std::u32string text = lm::from_utf8(
        use("sample", model, {"--prompt", "猫", "--length", "47", "--temperature", "0"}).out);
    ASSERT_EQ(text.size(), 49);
    for (std::size_t i = 0; i < 48; i += 4)
      EXPECT_NE(lines(30).find(text.substr(i, 3)), std::u32string::npos);
  }
}

TEST_F(Lm, ThePresetOfXlaJlHasItsWeights) {
  std::u32string text;
  for (int i = 0; i < 680; ++i) text += static_cast<char32_t>(U'0' + i % 68);
  const Process process({"systole-lm", "train", "--preset", "xla-jl", "--batch", "1", "--out",
                         at("run"), "--data", folder_.write("68.txt", lm::to_utf8(text))});
  EXPECT_TRUE(process.wait_for_output("a 2 x 512 LSTM (3323972 weights)"));
}

TEST_F(Lm, FlagsThatDoNotSuitTheModelAreRefused) {
  EXPECT_TRUE(refused(train("run", {{"--model", "rnn"}}), "--model must be one of lstm, gru, gpt"));
  EXPECT_TRUE(refused(train("run", {{"--heads", "2"}}), "--heads is for --model gpt"));
  EXPECT_TRUE(refused(train("run", {{"--model", "gpt"}, {"--heads", "5"}}),
                      "does not divide into --heads 5"));
  EXPECT_TRUE(refused(train("run", {{"--accumulate", "3"}}),
                      "the batch of 8 does not divide over 3 parts"));
  EXPECT_FALSE(std::filesystem::exists(at("run")));
}

}  // namespace
}  // namespace systole::testing
