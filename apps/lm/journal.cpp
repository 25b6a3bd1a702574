#include "lm/journal.hpp"

#include <cstring>
#include <fstream>
#include <sstream>

#include "lm/inference.hpp"
#include "lm/markov.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

constexpr std::int64_t kMostPoints = 1000;

/// A reader finds the old file or the new one.
void replace_file(const std::filesystem::path& path, const std::string& content) {
  const std::filesystem::path partial = path.native() + ".partial";
  std::error_code error;
  remove(partial, error);
  std::ofstream file(partial, std::ios::binary);
  file << content;
  file.close();
  if (file) rename(partial, path, error);
  if (file && !error) return;
  const std::string cause = file ? error.message() : std::strerror(errno);
  remove(partial, error);
  throw sy::Error(fmt::format("cannot write {}: {}", quote(path), cause));
}

std::string describe_device(const Team& team, const Training& training) {
  const sy::Device device = sy::devices()[0];
  const std::string more = team.describe(training);
  return fmt::format("{}{}{}", device.platform,
                     device.kind == device.platform ? "" : ", " + device.kind,
                     more.empty() ? "" : ". " + more);
}

}  // namespace

Journal::Journal(std::filesystem::path folder, const Team& team, const Checkpoint& run,
                 const Corpus& corpus, double token_length, Progress& progress)
    : folder_(std::move(folder)),
      team_(team),
      run_(run),
      corpus_(corpus),
      token_length_(token_length),
      progress_(progress) {
  const std::size_t held_out = corpus.text.size() - corpus.first_held_out();
  // Scoring the probe should take a small share of the time.
  const std::size_t probe = run.tokenizer.pairs() ? 4000 : 50'000;
  // The page may be shared, so it does not tell the file's name.
  facts_ = {run.settings,
            corpus.source.file ? "a text file" : corpus.name(),
            describe_device(team, run.latest),
            run.latest.weight_count(),
            run.latest.step(),
            corpus.text.size(),
            held_out,
            std::min(held_out, probe)};
}

void Journal::resume(const std::filesystem::path& from) {
  const std::filesystem::path path = from / kHistoryFile;
  std::error_code error;
  if (!team_.leads() || !is_regular_file(path, error)) return;
  try {
    history_ = history_from_json((std::ostringstream() << std::ifstream(path).rdbuf()).str());
    history_.go_back_to(run_.latest.step());
  } catch (const sy::Error& cause) {
    const std::filesystem::path aside = path.native() + ".unread";
    rename(path, aside, error);
    progress_.print(fmt::format("The report begins at this step, since {} cannot be read: {}",
                                quote(error ? path : aside), cause.what()));
  }
}

void Journal::add_steps(std::int64_t step, std::int64_t count, double seconds, double loss) {
  facts_.step = step;
  stretch_ = {stretch_.count + count, stretch_.seconds + seconds,
              stretch_.total_loss + loss * static_cast<double>(count)};
  if (!is_compiled_ || stretch_.count >= facts_.settings.steps / kMostPoints) close_stretch();
}

void Journal::close_stretch() {
  if (stretch_.count == 0) return;
  const Stretch ended = std::exchange(stretch_, {});
  const auto count = static_cast<double>(ended.count);
  const double characters =
      count * static_cast<double>(facts_.settings.batch * facts_.settings.context) * token_length_;
  const double before = history_.points.empty() ? 0 : history_.points.back().seconds;
  history_.points.push_back(
      {facts_.step, before + ended.seconds, ended.total_loss / count / token_length_,
       is_compiled_ ? std::optional(characters / ended.seconds) : std::nullopt});
  is_compiled_ = true;
}

std::u32string_view Journal::text_through_probe() const {
  return std::u32string_view(corpus_.text).substr(0, corpus_.first_held_out() + facts_.probe_size);
}

void Journal::examine() {
  const Model model = joined(sy::unshard(run_.latest.model), run_.frozen);
  const std::int64_t step = run_.latest.step();
  const bool is_new = !history_.points.empty() && history_.points.back().step == step &&
                      !history_.points.back().validation_loss;
  if (!team_.leads() || !is_new) return;
  const Sampling sampling{.length = run_.tokenizer.pairs() ? 50 : 200,
                          .draws = {.temperature = 0.8, .seed = static_cast<std::uint64_t>(step)}};
  const std::string text = printable(sample(model, run_.tokenizer, sampling));
  progress_.print(fmt::format("--- Sample at step {} ---\n{}\n---", step, text));
  history_.samples.push_back({step, text});
  history_.points.back().validation_loss = loss_on(model, run_.tokenizer, facts_.settings.context,
                                                   text_through_probe(), corpus_.first_held_out())
                                               .per_character();
  score_markov();
  write(RunState::running);
}

void Journal::score_markov() {
  if (history_.markov_loss) return;
  const Vocabulary vocabulary(corpus_.text);
  const std::vector<std::int32_t> tokens = vocabulary.encode(corpus_.text, "the text");
  const std::size_t first = corpus_.first_held_out();
  const Markov markov{std::span(tokens).first(first), vocabulary.size()};
  history_.markov_probe_loss =
      markov.loss(std::span(tokens).first(text_through_probe().size()), first);
  history_.markov_loss = markov.loss(tokens, first);
}

std::optional<double> Journal::conclude() {
  const Model model = joined(sy::unshard(run_.latest.model), run_.frozen);
  if (!team_.leads()) return std::nullopt;
  score_markov();
  history_.final_loss = loss_on(model, run_.tokenizer, facts_.settings.context, corpus_.text,
                                corpus_.first_held_out())
                            .per_character();
  write(RunState::finished);
  return history_.final_loss;
}

void Journal::write(RunState state) try {
  if (!team_.leads()) return;
  close_stretch();
  replace_file(folder_ / kHistoryFile, to_json(history_));
  replace_file(folder_ / kMetricsFile, to_csv(history_));
  replace_file(folder_ / kReportFile, html_report(facts_, history_, state));
} catch (const sy::Error& error) {
  if (!std::exchange(has_warned_, true))
    progress_.print(fmt::format("The report is out of date: {}", error.what()));
}

}  // namespace lm
