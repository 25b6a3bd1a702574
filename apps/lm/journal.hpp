#pragma once

#include "lm/checkpoint.hpp"
#include "lm/corpus.hpp"
#include "lm/progress.hpp"
#include "lm/report.hpp"
#include "lm/team.hpp"

namespace lm {

constexpr const char* kHistoryFile = "history.json";
constexpr const char* kMetricsFile = "metrics.csv";
constexpr const char* kReportFile = "report.html";

/// Keeps a run's history, and writes it into the folder as a report, a table and a file to resume
/// from. Trouble with those is told once, and never ends the run.
class Journal {
 public:
  /// All of these must outlive it. A token is on average so many characters.
  Journal(std::filesystem::path folder, const Team& team, const Checkpoint& run,
          const Corpus& corpus, double token_length, Progress& progress);

  /// Takes up the history in `from`, as far as the run's step.
  void resume(const std::filesystem::path& from);
  /// Where it writes from now on.
  void move_to(std::filesystem::path folder) { folder_ = std::move(folder); }

  /// `count` steps, which took so long and had this mean loss for a token, ended at `step`.
  void add_steps(std::int64_t step, std::int64_t count, double seconds, double loss);
  /// Shows a sample and scores the probe, unless the step that was written last has those already.
  /// All processes must call these two.
  void examine();
  /// Scores all the held-out text.
  std::optional<double> conclude();

  void write(RunState state);

 private:
  /// The steps since the last point.
  struct Stretch {
    std::int64_t count = 0;
    double seconds = 0, total_loss = 0;
  };

  void close_stretch();
  std::u32string_view text_through_probe() const;
  void score_markov();

  std::filesystem::path folder_;
  const Team& team_;
  const Checkpoint& run_;
  const Corpus& corpus_;
  double token_length_;
  Progress& progress_;
  RunFacts facts_;
  History history_;
  Stretch stretch_;
  bool is_compiled_ = false, has_warned_ = false;
};

}  // namespace lm
