#include "lm/start.hpp"

#include <unistd.h>

#include "lm/extension.hpp"
#include "lm/pretrained.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

/// Linux would grant the memory, and kill the process once it was used. An accelerator would refuse
/// it, but only after a long compile.
void require_memory(const Settings& settings, const Layout& layout, std::int64_t tokens) {
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double hidden = real(settings.hidden), layers = real(settings.layers);
  const double inputs = real(settings.embedding > 0 ? settings.embedding : tokens);
  const bool is_gpt = settings.model == Kind::gpt;
  const double weights =
      is_gpt ? hidden * (12 * layers * hidden + real(tokens))
             : 4 * hidden * (inputs + (2 * layers - 1) * hidden) + real(tokens) * (inputs + hidden);
  const double per_layer =
      is_gpt ? 24 * hidden + real(2 * settings.heads * settings.context) : 8 * hidden;
  // The weights, their gradients and two moments, the same before the cooldown, and packed copies.
  const double copies = (settings.lora > 0                         ? 1
                         : settings.schedule == Schedule::cooldown ? 9
                                                                   : 6) *
                        real(layout.parallel == Parallel::data ? layout.devices : 1);
  const double floats = copies * weights + real(settings.batch * settings.context) /
                                               real(layout.accumulate) *
                                               (layers * per_layer + real(3 * tokens));
  const double needed = 4 * floats / 0x1p30;
  // Only a process's own devices tell their memory.
  const sy::Device device = std::ranges::max(sy::devices(), {}, &sy::Device::memory);
  const bool is_cpu = device.platform == "cpu";
  const std::int64_t host = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const double available =
      real(device.memory.value_or(host)) * real(is_cpu ? 1 : layout.devices) / 0x1p30;
  // The estimate is for the CPU's kernels. Elsewhere the device judges all that is not far beyond
  // it.
  if (needed > (is_cpu ? available : 4 * std::max(available, real(host) / 0x1p30))) {
    throw sy::Error(fmt::format(
        "this run needs about {:.0f} GiB of memory, and the machine has {:.0f}; lower --hidden, "
        "--layers, --batch or --context, or raise --accumulate",
        needed, available));
  }
}

Checkpoint start_with(const Settings& settings, Tokenizer tokenizer, std::optional<Model> model,
                      const Layout& layout, const Corpus& corpus) {
  const std::int64_t size = std::ssize(training_tokens(tokenizer, corpus));
  if (size <= settings.batch * settings.context) {
    throw sy::Error(fmt::format(
        "{} is too short: its first 90% has {} tokens, and a batch of {} x {} needs more than {}; "
        "use more text, or a smaller --batch or --context",
        corpus.name(), size, settings.batch, settings.context, settings.batch * settings.context));
  }
  require_memory(settings, layout, tokenizer.size());
  if (!model) model = init_model(settings, tokenizer.size());
  const auto [weights, frozen] = parted(settings, *model);
  return {settings, std::move(tokenizer), corpus.record(), frozen,
          Training::init(settings, weights, frozen, size)};
}

}  // namespace

std::vector<std::int32_t> training_tokens(const Tokenizer& tokenizer, const Corpus& corpus) {
  return tokenizer.encode(std::u32string_view(corpus.text).substr(0, corpus.first_held_out()),
                          "the text");
}

Checkpoint start_new(const TrainOptions& options, const Corpus& corpus) {
  const Flags& flags = options.flags;
  if (!options.pretrained) {
    const Settings base =
        options.preset ? settings_of(*options.preset) : defaults_for(flags.values.model);
    return start_with(flags.applied_to(base), {Vocabulary(corpus.text)}, std::nullopt,
                      options.layout, corpus);
  }
  Pretrained base = read_pretrained(*options.pretrained);
  const Settings settings = flags.applied_to(base.settings);
  base.model.dropout = settings.dropout;
  return start_with(settings, std::move(base.tokenizer), base.model, options.layout, corpus);
}

Checkpoint start_resumed(Checkpoint checkpoint, const TrainOptions& options, const Corpus& corpus) {
  const std::string run = "the run in " + quote(options.folder);
  const Flags& flags = options.flags;
  if (corpus.hash() != checkpoint.text.hash) {
    throw sy::Error(
        fmt::format("{} was not trained on {}; resume it with the same --data and --encoding", run,
                    corpus.name()));
  }
  checkpoint.text = corpus.record();
  Settings& settings = checkpoint.settings;
  if (options.pretrained && !settings.base)
    throw sy::Error(run +
                    " did not begin with --pretrained; leave the flag out, or start a new run");
  if (flags.given.contains("steps") && flags.values.steps != settings.steps) {
    if (settings.schedule == Schedule::cosine) {
      throw sy::Error(
          fmt::format("{} follows a cosine to step {}, so its length is fixed; leave --steps out",
                      run, settings.steps));
    }
    if (auto earlier = std::exchange(checkpoint.before_cooldown, std::nullopt))
      checkpoint.latest = *std::move(earlier);
    settings.steps = flags.values.steps;
    if (checkpoint.latest.step() > settings.cooldown_start()) {
      throw sy::Error(
          fmt::format("{} has gone too far to end at step {}; raise --steps, or leave it out{}",
                      run, settings.steps,
                      resumable_in(options.folder) == options.folder
                          ? ""
                          : fmt::format(". To give up its extension, delete {}",
                                        quote(extension_of(options.folder)))));
    }
  }
  Settings wanted = options.preset ? flags.applied_to(settings_of(*options.preset)) : flags.values;
  wanted.steps = settings.steps;
  // A preset says nothing of the precision, and the default has not always been the same.
  if (!flags.given.contains("precision")) wanted.precision = settings.precision;
  for_each_setting(
      [&](const auto& quantity, auto own, auto asked) {
        if (own == asked || !(options.preset || flags.given.contains(quantity.name))) return;
        throw sy::Error(
            fmt::format("{} has --{} {}, not {}; leave the flag out, or start a new run", run,
                        quantity.name, quantity.show(own), quantity.show(asked)));
      },
      settings, wanted);
  require_memory(settings, options.layout, checkpoint.tokenizer.size());
  return checkpoint;
}

}  // namespace lm
