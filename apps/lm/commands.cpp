// `sample`, `eval` and `text`.
#include "lm/commands.hpp"

#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lm/markov.hpp"
#include "lm/progress.hpp"
#include "lm/text.hpp"

namespace lm {
namespace {

void print_text(std::string_view text) {
  fmt::print("{}", isatty(STDOUT_FILENO) != 0 ? printable(text) : text);
}

}  // namespace

void run_sample(const ModelSource& from, const Sampling& sampling) {
  const Trained trained = open_model(from);
  std::string unshown = sampling.chat ? "" : to_utf8(sampling.prompt);
  sample(trained.model, trained.tokenizer, sampling, [&](const std::string& piece) {
    print_text(std::exchange(unshown, "") + piece);
    if (trained.tokenizer.pairs()) std::fflush(stdout);
  });
  print_text("\n");
}

void run_text(const Source& source) { print_text(to_utf8(Corpus::read(source).text)); }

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
  const Loss loss =
      loss_on(trained.model, trained.tokenizer, trained.settings.context, corpus.text, first);
  const double model_loss = loss.per_character(), perplexity = std::exp(loss.per_token());
  if (!std::isfinite(model_loss))
    throw sy::Error(fmt::format("the model's loss is {}, so its weights are damaged", model_loss));

  const Vocabulary vocabulary(corpus.text);
  const std::vector<std::int32_t> tokens = vocabulary.encode(corpus.text, "the text");
  const Markov markov{std::span(tokens).first(first), vocabulary.size()};
  const double markov_loss = markov.loss(tokens, first);
  if (json) {
    nlohmann::ordered_json report{{"model_loss", model_loss},
                                  {"markov_loss", markov_loss},
                                  {"characters", tokens.size() - first},
                                  {"step", trained.step}};
    if (trained.tokenizer.pairs()) report["perplexity"] = perplexity;
    fmt::print("{}\n", report.dump());
    return;
  }

  constexpr std::int64_t kCharacters = 500;
  const Sampling sampling{.length = trained.tokenizer.pairs() ? kCharacters / 4 : kCharacters};
  fmt::print("--- The Markov chain writes ---\n");
  print_text(
      to_utf8(vocabulary.decode(markov.sample(Tokenizer{vocabulary}.opening({}), kCharacters,
                                              sampling.draws.temperature, sampling.draws.seed))));
  fmt::print("\n\n--- The model writes ---\n");
  print_text(sample(trained.model, trained.tokenizer, sampling) + '\n');
  fmt::print(
      "\nNats per character on the last 10% of {} (lower is better):\n"
      "  Markov chain  {:.4f}  (7-grams, Kneser-Ney)\n"
      "  Model         {:.4f}  ({}, {} steps)\n",
      corpus.name(), markov_loss, model_loss, describe(trained.settings), trained.step);
  if (trained.tokenizer.pairs())
    fmt::print("The model's perplexity per token is {:.2f}.\n", perplexity);
}

}  // namespace lm
