// `sample`, `eval` and `text`.
#include "lm/commands.hpp"

#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lm/checkpoint.hpp"
#include "lm/markov.hpp"
#include "lm/pretrained.hpp"
#include "lm/progress.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

void print_text(std::u32string_view text, std::string_view end = "\n") {
  const std::string utf8 = to_utf8(text);
  fmt::print("{}{}", isatty(STDOUT_FILENO) != 0 ? printable(utf8) : utf8, end);
}

struct Trained {
  Settings settings;
  Tokenizer tokenizer;
  Model model;
  /// These two are a run's.
  std::optional<TextRecord> text = {};
  std::int64_t step = 0;
};

Trained open_model(const ModelSource& from) {
  if (std::error_code ignored; from.folder && (exists(checkpoint_path(*from.folder), ignored) ||
                                               !is_pretrained(*from.folder))) {
    Checkpoint run = load(*from.folder);
    return {run.settings, std::move(run.tokenizer), run.latest.model, run.text, run.latest.step()};
  }
  if (!from.folder && !from.pretrained)
    throw sy::Error("name a run's folder, or a model with --pretrained");
  Pretrained gpt2 =
      read_pretrained(from.folder ? *from.folder : find_pretrained(from.pretrained.value_or("")));
  return {gpt2.settings, std::move(gpt2.tokenizer), gpt2.model};
}

}  // namespace

void run_sample(const ModelSource& from, const Sampling& sampling) {
  const Trained trained = open_model(from);
  print_text(sampling.prompt + sample(trained.model, trained.tokenizer, sampling));
}

void run_text(const Source& source) { print_text(Corpus::read(source).text, ""); }

void run_eval(const ModelSource& from, const Source& source, bool json) {
  const Trained trained = open_model(from);
  const Corpus corpus = trained.text && from.folder
                            ? Corpus::read_for_run(source, *from.folder, *trained.text)
                            : Corpus::read(source);
  if (!source.file && trained.text && corpus.hash() != trained.text->hash) {
    throw sy::Error(
        fmt::format("the model was not trained on {}; name the text with --data", corpus.name()));
  }
  if (corpus.text.size() < 10) {
    throw sy::Error(
        fmt::format("{} is too short: holding out a tenth needs 10 characters, and it has {}",
                    corpus.name(), corpus.text.size()));
  }
  const std::size_t first = corpus.first_held_out();
  const double model_loss =
      mean_loss(trained.model, trained.tokenizer, trained.settings.context, corpus.text, first);
  if (!std::isfinite(model_loss))
    throw sy::Error(fmt::format("the model's loss is {}, so its weights are damaged", model_loss));

  const Vocabulary vocabulary(corpus.text);
  const std::vector<std::int32_t> tokens = vocabulary.encode(corpus.text, "the text");
  const Markov markov{std::span(tokens).first(first), vocabulary.size()};
  const double markov_loss = markov.loss(tokens, first);
  if (json) {
    const nlohmann::ordered_json report{{"model_loss", model_loss},
                                        {"markov_loss", markov_loss},
                                        {"characters", tokens.size() - first},
                                        {"step", trained.step}};
    fmt::print("{}\n", report.dump());
    return;
  }

  constexpr std::int64_t kCharacters = 500;
  const Sampling sampling{.length = trained.tokenizer.pairs() ? kCharacters / 4 : kCharacters};
  fmt::print("--- The Markov chain writes ---\n");
  print_text(vocabulary.decode(markov.sample(Tokenizer{vocabulary}.opening({}), kCharacters,
                                             sampling.temperature, sampling.seed)));
  fmt::print("\n--- The model writes ---\n");
  print_text(sample(trained.model, trained.tokenizer, sampling));
  fmt::print(
      "\nNats per character on the last 10% of {} (lower is better):\n"
      "  Markov chain  {:.4f}  (7-grams, Kneser-Ney)\n"
      "  Model         {:.4f}  ({}, {} steps)\n",
      corpus.name(), markov_loss, model_loss, describe(trained.settings), trained.step);
}

}  // namespace lm
