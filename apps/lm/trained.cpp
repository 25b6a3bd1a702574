#include "lm/trained.hpp"

#include "lm/checkpoint.hpp"
#include "lm/pretrained.hpp"

namespace lm {
namespace {

Trained open_as_stored(const ModelSource& from) {
  if (std::error_code ignored; from.folder && (exists(checkpoint_path(*from.folder), ignored) ||
                                               !is_pretrained(*from.folder))) {
    Checkpoint run = load(*from.folder);
    return {run.settings, std::move(run.tokenizer), joined(run.latest.model, run.frozen), run.text,
            run.latest.step()};
  }
  if (!from.folder && !from.pretrained)
    throw sy::Error("name a run's folder, or a model with --pretrained");
  Pretrained own = read_pretrained(from.folder ? *from.folder : from.pretrained.value_or(""));
  return {own.settings, std::move(own.tokenizer), own.model};
}

}  // namespace

Trained open_model(const ModelSource& from) {
  Trained trained = open_as_stored(from);
  if (auto* transformer = std::get_if<Transformer>(&trained.model)) {
    *transformer = in_precision(std::move(*transformer), from.precision);
  } else if (from.precision != Precision::native && from.precision != Precision::f32) {
    throw sy::Error("an LSTM or a GRU runs only in f32; leave --precision out");
  }
  return trained;
}

}  // namespace lm
