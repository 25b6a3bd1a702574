// Two image classifiers with batch norm, as a user would write them.
#include "worker.hpp"

namespace bench {
namespace {

/// The running averages of each batch norm, in the order of their use.
using Averages = std::vector<sy::nn::BatchNorm::State>;

/// A convolution with no bias, and a batch norm.
struct NormedConv {
  sy::nn::Conv conv;
  sy::nn::BatchNorm norm;
  SYSTOLE_FIELDS(conv, norm)

  Array operator()(const Array& x, Averages::iterator& averages) const {
    Array y;
    std::tie(*averages, y) = norm(*averages, conv(x));
    ++averages;
    return y;
  }
};

struct Classifier {
  std::vector<NormedConv> layers;
  sy::nn::Linear output{{}, Array()};
  SYSTOLE_FIELDS(layers, output)
};

/// Each block has two layers, and a third on its shortcut if it halves the image.
Array residual_features(const Classifier& model, const Array& images, Averages::iterator averages) {
  Array x = sy::nn::relu(model.layers[0](images, averages));
  for (auto layer = model.layers.begin() + 1; layer != model.layers.end();) {
    const bool halves = layer->conv.options.stride[0] > 1;
    Array y = sy::nn::relu((*layer++)(x, averages));
    y = (*layer++)(y, averages);
    x = sy::nn::relu(y + (halves ? (*layer++)(x, averages) : x));
  }
  return x;
}

Array plain_features(const Classifier& model, const Array& images, Averages::iterator averages) {
  Array x = images;
  for (const NormedConv& layer : model.layers) x = sy::nn::relu(layer(x, averages));
  return x;
}

Classifier read_classifier(const Job& job) {
  Classifier like;
  const std::vector<int> geometry = job.read("geometry").to_vector<int>();
  like.layers.resize(geometry.size() / 3);
  for (std::size_t i = 0; i < like.layers.size(); ++i) {
    const int* own = &geometry[3 * i];
    like.layers[i].conv.options = {.stride = {own[0]}, .padding = own[1], .groups = own[2]};
  }
  return job.problem.load(like, "model");
}

void train_classifier(const Job& job,
                      Array (*features)(const Classifier&, const Array&, Averages::iterator)) {
  const Classifier start = read_classifier(job);
  Averages initial;
  initial.reserve(start.layers.size());
  for (const NormedConv& layer : start.layers) initial.push_back(layer.norm.initial_state());
  const auto loss = [&](const Classifier& model, Averages averages, const Array& records) {
    const auto classify = [&](const Classifier& weights, const Array& images) {
      return weights.output(sy::mean(features(weights, images, averages.begin()), {1, 2}));
    };
    const Array bytes = sy::slice_in_dim(records, 1, records.shape(1), 1);
    const Array images = sy::reshape(sy::astype(bytes, sy::f32) / 128 - 1, {-1, 32, 32, 3});
    const Array logits =
        job.wants("mixed") ? sy::mixed_precision(classify)(model, images) : classify(model, images);
    const Array labels = sy::astype(sy::ravel(sy::slice_in_dim(records, 0, 1, 1)), sy::i32);
    return std::pair(sy::mean(sy::nn::cross_entropy(logits, labels)), averages);
  };
  train(job, loss, start, initial, sy::optim::SGD{.learning_rate = 0.01, .momentum = 0.9});
}

}  // namespace

void resnet(const Job& job) { train_classifier(job, residual_features); }
void depthwise(const Job& job) { train_classifier(job, plain_features); }

}  // namespace bench
