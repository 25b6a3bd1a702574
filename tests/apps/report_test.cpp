#include <fmt/format.h>

#include <csignal>

#include "lm/history.hpp"
#include "lm_fixture.hpp"

namespace systole::testing {
namespace {

class Report : public Lm {
 protected:
  std::string page(const std::string& run) const { return read_file(at(run + "/report.html")); }
  Array metrics(const std::string& run, const Words& columns) const {
    return io::load_csv(at(run + "/metrics.csv"), {.dtype = f64, .columns = columns});
  }
};

TEST_F(Report, ShowsTheFiguresOfEvalAndTheUsersTextAsText) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "<i>&\"\n";
  const std::string file = folder_.write("angles.txt", text);
  ASSERT_EQ(
      train("run", {{"--data", file}, {"--steps", "150"}, {"--learning-rate", "0.03"}}).status, 0);
  const std::string html = page("run");
  const auto figures = nlohmann::json::parse(use("eval", "run", {"--json"}).out);
  for (const std::string& part :
       {fmt::format("loss</dt><dd>{:.4f}<", figures.at("model_loss").get<double>()),
        fmt::format("chain</dt><dd>{:.4f}<", figures.at("markov_loss").get<double>()),
        std::string("\n&#60;i&#62;&#38;&#34;\n"), std::string("<h3>Step 100</h3>"),
        std::string("Finished at step 150 of 150"),
        std::string("--learning-rate</code></th><td>0.03<")})
    EXPECT_NE(html.find(part), std::string::npos) << part;
  for (const std::string& part : Words{"<script", "<i>", "src=", "href=", folder_.path()})
    EXPECT_EQ(html.find(part), std::string::npos) << part;

  const Array rows = metrics("run", {"step", "training_loss", "validation_loss"});
  // An untrained model is about as good as a guess among the six characters.
  EXPECT_NEAR((rows[{0, 1}].item<double>()), std::log(6), 0.2);
  EXPECT_EQ((rows[{-1, 0}].item<int>()), 150);
  EXPECT_NEAR((rows[{-1, 2}].item<double>()), figures.at("model_loss").get<double>(), 1e-5);
}

TEST_F(Report, FollowsARunThatStopsGoesBackOrLosesItsHistory) {
  Process endless(training("stopped", {{"--steps", "100000000"}}));
  ASSERT_TRUE(endless.wait_for_output("step "));
  endless.finish(SIGINT);
  EXPECT_NE(page("stopped").find("Stopped at step"), std::string::npos);

  ASSERT_EQ(train("run", {{"--steps", "150"}}).status, 0);
  ASSERT_EQ(train("run", {{"--steps", "160"}}, {"--resume"}).status, 0);
  EXPECT_NE(page("run").find("<h3>Step 100</h3>"), std::string::npos);
  EXPECT_EQ(page("run").find("<h3>Step 150</h3>"), std::string::npos);
  EXPECT_TRUE(all(diff(metrics("run", {"step", "seconds"}), 1, 0) >= 0));

  std::filesystem::remove(at("run/history.json"));
  ASSERT_EQ(resume("run").status, 0);
  EXPECT_NE(page("run").find("Finished at step 160 of 160"), std::string::npos);

  folder_.write("run/history.json", "{\"version\": 1, \"poi");
  std::filesystem::remove(at("run/metrics.csv"));
  std::filesystem::create_directories(at("run/metrics.csv/in the way"));
  const Outcome outcome = resume("run");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_NE(outcome.out.find("history.json.unread\" cannot be read: it is damaged"),
            std::string::npos);
  EXPECT_NE(outcome.out.find("The report is out of date: cannot write"), std::string::npos);
}

TEST_F(Report, ReadsAHistoryOfVersion1) {
  const lm::History history = lm::history_from_json(read_file(SYSTOLE_GOLDENS "/history_v1.json"));
  EXPECT_EQ(lm::to_csv(history),
            "step,seconds,training_loss,validation_loss,characters_per_second\n"
            "1,0.500,4.25000,,\n100,2.000,2.50000,2.25000,6336\n");
  EXPECT_EQ(history.samples.at(0).text, "to bé\n");
  EXPECT_EQ(history.markov_probe_loss, 1.5);
  EXPECT_EQ(history.markov_loss, 1.75);
  EXPECT_EQ(history.final_loss, 2.125);
}

TEST_F(Lm, TextPrintsAFileAsTrainingReadsIt) {
  const std::string file = folder_.write("old.txt", "caf\xe9 au lait\r\n");
  EXPECT_EQ(Process({"systole-lm", "text", "--data", file, "--encoding", "latin1"}).finish().out,
            "café au lait\n");
}

}  // namespace
}  // namespace systole::testing
