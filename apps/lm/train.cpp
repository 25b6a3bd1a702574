// `train`: the host's side of a run.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>

#include "lm/extension.hpp"
#include "lm/interruption.hpp"
#include "lm/journal.hpp"
#include "lm/progress.hpp"
#include "lm/run_folder.hpp"
#include "lm/start.hpp"
#include "lm/team.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

using Clock = std::chrono::steady_clock;

/// Long enough that launching costs nothing, and short enough for a live bar and a prompt Ctrl-C.
constexpr double kSecondsPerLaunch = 0.5;
/// A large model is saved less often, so that saving takes a small share of the time.
constexpr double kSecondsPerCheckpoint = 15, kSavesPerCheckpoint = 20;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string introduction(const Checkpoint& run, const Corpus& corpus) {
  return fmt::format("Training {} ({} weights) on {}: {} characters, {} distinct{}",
                     describe(run.settings), run.latest.weight_count(), corpus.name(),
                     corpus.text.size(), run.tokenizer.size(),
                     run.tokenizer.pairs() ? " tokens in its vocabulary" : "");
}

void require_nothing_to_lose(const std::filesystem::path& folder) {
  std::error_code ignored;
  const auto refuse = [&](std::string_view what) {
    throw sy::Error(fmt::format(
        "{} already holds {} replace it with --overwrite, or choose another folder with --out",
        quote(folder), what));
  };
  if (exists(checkpoint_path(folder), ignored)) refuse("a run; go on with --resume,");
  for (const char* name : {kHistoryFile, kMetricsFile, kReportFile}) {
    if (is_regular_file(folder / name, ignored)) refuse(fmt::format("a {};", name));
  }
  for (const char* name : kAdapterFiles) {
    if (is_regular_file(folder / name, ignored)) refuse(fmt::format("an {};", name));
  }
}

/// Trains until the last step or a signal, which it returns. Either way the run is saved, unless
/// this throws.
int train(const Team& team, Checkpoint& run, const Trainer& trainer,
          const std::filesystem::path& folder, Progress& progress, Journal& journal) {
  const Settings& settings = run.settings;
  const std::int64_t steps_per_sample = std::max<std::int64_t>(settings.steps / 8, 100);
  std::int64_t step = run.latest.step();
  std::int64_t steps_per_launch = 1;
  auto saved_at = Clock::now();
  double patience = kSecondsPerCheckpoint;
  const auto require_finite = [&](bool finite) {
    if (finite) return;
    journal.write(RunState::diverged);
    throw sy::Error(fmt::format(
        "training diverged to NaN or infinity by step {}, and {} keeps the last good checkpoint; "
        "train again with a lower --learning-rate",
        step, quote(folder)));
  };

  const auto examine_if_due = [&] {
    if (step % steps_per_sample == 0 || step == settings.steps) journal.examine();
  };

  // This also compiles the check, which must not delay the save after a signal.
  require_finite(run.latest.is_finite());
  examine_if_due();
  while (step < settings.steps) {
    if (step == settings.cooldown_start()) run.before_cooldown = run.latest.copy();
    const std::int64_t phase_end =
        step < settings.cooldown_start() ? settings.cooldown_start() : settings.steps;
    const std::int64_t count =
        std::min({steps_per_launch, phase_end - step, steps_per_sample - step % steps_per_sample});
    const auto launched_at = Clock::now();
    const double loss = trainer.advance(run.latest, count);
    interruption::mark_unsaved();
    const double seconds = seconds_since(launched_at);
    // What depends on clocks and signals must come out the same in all processes.
    const std::vector<std::int64_t> agreed = team.greatest(
        {std::llround(kSecondsPerLaunch * static_cast<double>(count) / seconds),
         interruption::noted(), team.leads() && seconds_since(saved_at) > patience ? 1 : 0});
    steps_per_launch = std::max<std::int64_t>(agreed[0], 1);
    step += count;
    require_finite(std::isfinite(loss));
    progress.update(step, loss);
    journal.add_steps(step, count, seconds, loss);

    const bool stops = agreed[1] != 0 && step < settings.steps;
    if (stops || agreed[2] != 0 || step % steps_per_sample == 0 || step == settings.steps) {
      require_finite(run.latest.is_finite());
      const auto start = Clock::now();
      team.save(folder, run);
      patience = std::max(kSecondsPerCheckpoint, kSavesPerCheckpoint * seconds_since(start));
      saved_at = Clock::now();
      journal.write(stops ? RunState::stopped : RunState::running);
      // A process that left sooner would take the leader with it.
      team.wait_for_all();
      if (stops) return static_cast<int>(agreed[1]);
      interruption::mark_saved();
      examine_if_due();
    }
  }
  return 0;
}

}  // namespace

int run_train(const TrainOptions& asked) {
  const Team team(asked.layout);
  TrainOptions options = asked;
  options.layout = team.layout();
  const std::filesystem::path& folder = options.folder;
  // A resumed run is locked before it is read; a new one leaves no folder behind if it is refused.
  std::optional<RunFolder> lock;
  const auto claim_folder = [&](bool create) {
    std::error_code ignored;
    if (!team.leads() || !(create || is_directory(folder, ignored))) return;
    if (!lock) lock.emplace(folder);
    if (!options.resume && !options.overwrite) require_nothing_to_lose(folder);
  };
  claim_folder(false);
  team.wait_for_all();
  const std::filesystem::path origin = options.resume ? resumable_in(folder) : folder;
  std::optional<Checkpoint> stored = options.resume ? std::optional(load(origin)) : std::nullopt;
  const std::int64_t stored_steps = stored ? stored->settings.steps : 0;
  const bool was_finished = stored && stored->latest.step() == stored_steps;
  // Without its link, only a new checkpoint can say that such a run is not on the plays.
  const bool lacks_record = stored && stored->text.origin == TextRecord::Origin::unrecorded;
  const Corpus corpus = stored ? Corpus::read_for_run(options.source, folder, stored->text)
                               : Corpus::read(options.source);
  Checkpoint run =
      stored ? start_resumed(*std::move(stored), options, corpus) : start_new(options, corpus);
  team.take_up(run);
  claim_folder(true);

  // A closed pipe or a limit on file size must not kill a run before it has saved, or said why not.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const Settings& settings = run.settings;
  const bool is_extension = origin != folder || (was_finished && settings.steps != stored_steps);
  const std::filesystem::path work = is_extension ? extension_of(folder) : folder;
  const std::vector<std::int32_t> tokens = training_tokens(run.tokenizer, corpus);
  Progress progress(team.leads() ? stdout : nullptr, run.latest.step(), settings.steps,
                    settings.batch * settings.context *
                        static_cast<std::int64_t>(corpus.first_held_out()) / std::ssize(tokens));
  Journal journal(work, team, run, corpus,
                  static_cast<double>(corpus.first_held_out()) / static_cast<double>(tokens.size()),
                  progress);
  if (options.resume) journal.resume(origin);

  corpus.remember_for(folder);
  if (team.leads() && !options.resume) discard_extension(folder);
  if (team.leads()) create_directories(work);
  if (settings.steps != stored_steps || lacks_record) {
    team.save(work, run);
    // Those of a run that this one has replaced.
    for (const char* name : kAdapterFiles) {
      if (team.leads() && options.overwrite && !run.frozen) remove(folder / name);
    }
    journal.write(RunState::running);
  }
  team.wait_for_all();
  interruption::begin(
      team.leads()
          ? fmt::format("\nStopped; go on from the checkpoint in {} with --resume\n", quote(work))
          : "");
  progress.print(introduction(run, corpus));
  if (const std::string where = team.describe(run.latest); !where.empty()) progress.print(where);
  if (options.resume)
    progress.print(fmt::format("Resuming from step {} of {}", run.latest.step(), settings.steps));
  const int signal =
      train(team, run, Trainer(settings, team.layout(), run.frozen, tokens, team.apart()), work,
            progress, journal);
  progress.finish();

  if (signal != 0) {
    progress.print(fmt::format("Stopped at step {} and saved in {}; go on with --resume",
                               run.latest.step(), quote(work)));
    return signal;
  }
  if (is_extension && team.leads()) {
    journal.move_to(folder);
    journal.write(RunState::running);
    adopt_extension(folder);
  }
  // An earlier process may have died between its last checkpoint and its adapters.
  if (options.resume) team.export_adapters(folder, run);
  if (const std::optional<double> loss = journal.conclude()) {
    progress.print(
        fmt::format("Validation loss {:.4f} nats per character; saved in {}, with report.html",
                    *loss, quote(folder)));
  }
  return 0;
}

}  // namespace lm
